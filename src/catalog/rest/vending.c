/* Gives a table the store that its catalog describes, and renews vended credentials. */
#include "catalog/rest/rest.h"

#include "catalog/rest/signer.h"
#include "store/location.h"
#include "store/s3/s3.h"

struct lease {
    struct rest_catalog *rest;
    struct strings name;
    char *root;
    char *signer_url;      /* NULL unless the catalog signs requests */
    struct json *settings; /* the first ones, which a renewal overlays */
};

static void lease_release(void *context)
{
    struct lease *lease = context;
    strings_free(&lease->name);
    json_free(lease->settings);
    free(lease->signer_url);
    free(lease->root);
    free(lease);
}

static struct json *lease_renew(void *context, struct error *err)
{
    struct lease *lease = context;
    struct rest_client *client = &lease->rest->client;
    bool direct = strings_contain(&client->endpoints, "GET " TABLE_ENDPOINT "/credentials");
    AUTO(free)
    char *url = rest_table_url(client, &lease->name, direct ? "/credentials" : "?snapshots=refs");
    struct rest_request request = {.method = "GET", .kind = "credentials", .url = url};
    SCOPED(http_response_free) struct http_response response = {0};
    if (rest_send(client, &request, &response, err) < 0)
        return NULL;
    /* The table's first transaction may outlast the credentials that staging gave. */
    if (response.status == 404 && !lease->rest->catalog.read_only_reason &&
        !lease->rest->cannot_stage) {
        http_response_free(&response);
        response = (struct http_response){0};
        if (rest_send_stage(lease->rest, &lease->name, &response, err) < 0)
            return NULL;
    }
    SCOPED(table_reply_free) struct table_reply reply = {0};
    if ((rest_succeeded(&response) ? table_reply_parse(&reply, buffer_slice(&response.body), err)
                                   : rest_refusal(client, &request, &response, err)) < 0)
        return NULL;
    struct json *settings = table_reply_settings(&reply, lease->settings, lease->root);
    return settings ? settings : json_copy(lease->settings);
}

static int lease_sign(void *context, const char *region, const char *method, char **url,
                      struct strings *headers, struct error *err)
{
    struct lease *lease = context;
    return rest_sign(&lease->rest->client, lease->signer_url, region, method, url, headers, err);
}

struct store *rest_open_store(struct rest_catalog *rest, const struct strings *name,
                              const char *location, const struct table_reply *reply,
                              struct error *err)
{
    const struct json *shared = rest->client.settings.values;
    AUTO(free) char *root = location_normalise(location);
    struct json *settings =
        reply && store_knows_remote(root) ? table_reply_settings(reply, shared, root) : NULL;
    bool signs =
        text_starts_with(root, "s3://") && s3_wants_remote_signing(settings ? settings : shared);
    if (signs && !settings)
        settings = json_copy(shared);
    if (!settings) {
        struct store *store = stores_get(&rest->stores, root, shared, err);
        return store ? store_ref(store) : NULL;
    }
    struct lease *lease = NEW(struct lease);
    *lease = (struct lease){.rest = rest, .root = TAKE(root), .settings = settings};
    strings_add_all(&lease->name, name);
    if (signs && !(lease->signer_url = rest_signer_url(&rest->client, name, settings, err))) {
        lease_release(lease);
        return NULL;
    }
    struct store_options options = {settings, lease_renew, lease_release, lease,
                                    signs ? lease_sign : NULL};
    return store_open_for(lease->root, &options, err);
}
