#include "catalog/rest/table_reply.h"

#include "catalog/settings.h"
#include "store/location.h"
#include "store/open/open.h"

#define SAS_PREFIX "adls.sas-token."

static int read_member(struct table_reply *reply, struct json_scan *scan, struct slice key,
                       struct error *err)
{
    struct json **slot = slice_is(key, "metadata-location")     ? &reply->metadata_location
                         : slice_is(key, "config")              ? &reply->config
                         : slice_is(key, "storage-credentials") ? &reply->storage_credentials
                                                                : NULL;
    if (!slot)
        return json_scan_skip(scan, slice_is(key, "metadata") ? &reply->metadata : NULL, err);
    json_free(*slot);
    return (*slot = json_read(scan, err)) ? 0 : -1;
}

int table_reply_parse(struct table_reply *reply, struct slice text, struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(text);
    struct slice key;
    int more = json_scan_enter(&scan, JSON_OBJECT, err);
    while (more >= 0 && (more = json_scan_member(&scan, &key, err)) > 0)
        more = read_member(reply, &scan, key, err);
    if (more == 0 && json_scan_end(&scan, err) == 0)
        return 0;
    /* The parser's own message could quote a credential. */
    return error_set(err, EIO, "the REST catalog's answer about the table is not a JSON object");
}

void table_reply_free(struct table_reply *reply)
{
    json_free(reply->metadata_location);
    json_free(reply->config);
    json_free(reply->storage_credentials);
}

static const struct json *best_credentials(const struct table_reply *reply, const char *root)
{
    const struct json *best = NULL;
    size_t best_length = 0;
    JSON_EACH (credential, reply->storage_credentials) {
        const char *recorded = json_string(json_get(credential, "prefix"));
        if (!recorded)
            continue;
        AUTO(free) char *prefix = location_normalise(recorded);
        if (text_starts_with(root, prefix) && (!best || strlen(prefix) > best_length)) {
            best = json_get(credential, "config");
            best_length = strlen(prefix);
        }
    }
    return best;
}

/* What came with the old credentials must not be taken for part of the new. */
static void drop_leftovers(struct json *settings, const char *key)
{
    static const char *const companions[][2] = {
        {"s3.access-key-id", "s3.session-token"},
        {"s3.access-key-id", "client.session-token"},
        {"s3.access-key-id", "s3.session-token-expires-at-ms"},
        {"gcs.oauth2.token", "gcs.oauth2.token-expires-at"},
    };
    for (size_t i = 0; i < COUNT_OF(companions); i++)
        if (text_equal(key, companions[i][0]))
            json_remove(settings, companions[i][1]);
    if (text_starts_with(key, SAS_PREFIX)) {
        AUTO(free)
        char *expiry = mem_printf("adls.sas-token-expires-at-ms.%s", key + strlen(SAS_PREFIX));
        json_remove(settings, expiry);
    }
}

/* Returns whether `more` says anything about the store of `root`. */
static bool overlay(struct json *settings, const struct json *more, const char *root)
{
    if (json_kind(more) != JSON_OBJECT)
        return false;
    JSON_EACH (member, more)
        drop_leftovers(settings, json_key(member));
    settings_merge(settings, more);
    return store_is_mentioned(root, more) || json_get(more, "signer.endpoint");
}

struct json *table_reply_settings(const struct table_reply *reply, const struct json *settings,
                                  const char *root)
{
    AUTO(json_free) struct json *merged = json_copy(settings);
    bool relevant = overlay(merged, reply->config, root);
    relevant |= overlay(merged, best_credentials(reply, root), root);
    return relevant ? TAKE(merged) : NULL;
}
