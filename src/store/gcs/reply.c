/* Reads what Google Cloud Storage answers. */
#include "base/moment.h"
#include "store/gcs/gcs.h"
#include "store/remote/refusal.h"

/* Orphans are removed by age, so an object whose time cannot be read is an error. */
static int read_object(const struct json *object, struct object_status *out, struct error *err)
{
    const char *size = setting_text(object, "size"), *updated = setting_text(object, "updated");
    const char *generation = setting_text(object, "generation");
    *out = (struct object_status){0};
    if (!size || !slice_to_int64(slice_of(size), &out->version.size) || out->version.size < 0 ||
        !updated || time_parse(slice_of(updated), 0, &out->modified_ms, err) < 0)
        return error_set(err, EIO, "the store describes an object with no valid size or time");
    object_version_set_etag(&out->version, generation);
    return 0;
}

int gcs_object_parse(struct slice text, struct object_status *out, struct error *err)
{
    AUTO(json_free) struct json *object = json_parse(text, err);
    return read_object(object, out, err);
}

static int add_entry(struct list_page *page, const char *name, struct store_entry entry,
                     struct error *err)
{
    if (!name)
        return error_set(err, EIO, "the listing has an entry with no name");
    entry.name = arena_strdup(&page->arena, name);
    VECTOR_PUSH(&page->entries, entry);
    return 0;
}

int gcs_list_page_parse(struct slice text, struct list_page *page, struct error *err)
{
    AUTO(json_free) struct json *root = json_parse(text, err);
    if (!text_equal(setting_text(root, "kind"), "storage#objects"))
        return error_set(err, EIO, "the reply is not a GCS listing; check the endpoint URL");
    JSON_EACH (item, json_get(root, "items")) {
        struct object_status status;
        if (read_object(item, &status, err) < 0)
            return -1;
        struct store_entry entry = {.size = status.version.size, .modified_ms = status.modified_ms};
        if (add_entry(page, setting_text(item, "name"), entry, err) < 0)
            return -1;
    }
    JSON_EACH (prefix, json_get(root, "prefixes"))
        if (add_entry(page, json_string(prefix), (struct store_entry){.is_directory = true}, err) <
            0)
            return -1;
    page->next_token = arena_strdup(&page->arena, setting_text(root, "nextPageToken"));
    return 0;
}

/* The first two are our own names for the two meanings of "notFound". */
static const struct known_error known_errors[] = {
    {"noSuchObject", ENOENT, REMEDY_NONE, false, "there is no such object"},
    {"noSuchBucket", EIO, REMEDY_NONE, false, "the bucket does not exist"},
    {"authError", EACCES, REMEDY_RENEW, true, "the store does not accept the token"},
    {"rateLimitExceeded", EIO, REMEDY_WAIT, false, "the store is overloaded"},
    {"userRateLimitExceeded", EIO, REMEDY_WAIT, false, "the store is overloaded"},
    {"quotaExceeded", ENOSPC, REMEDY_NONE, false, "the quota is used up"},
    {0},
};

static const struct error_dialect dialect = {
    known_errors,
    "the server does not answer as GCS does; check the endpoint URL",
    "set GOOGLE_APPLICATION_CREDENTIALS, or on Google Cloud GCE_METADATA_HOST",
};

enum remedy gcs_explain(struct remote_store *remote, struct remote_call *call,
                        const struct remote_attempt *attempt, struct error *err)
{
    (void)remote;
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&call->response.body), err);
    const struct json *error = json_get(reply, "error");
    const char *code = setting_text(json_first(json_get(error, "errors")), "reason");
    /* A download is refused in plain text. */
    const char *message =
        error ? setting_text(error, "message") : buffer_text(&call->response.body);
    if (call->response.status == 404) {
        bool needs_object = !call->on_bucket && !call->creates;
        if (needs_object && !(message && strstr(message, "bucket does not exist")))
            code = "noSuchObject";
        else if (needs_object || error)
            code = "noSuchBucket";
    }
    return refusal_explain(&dialect, call, code, message, &attempt->credentials, err);
}
