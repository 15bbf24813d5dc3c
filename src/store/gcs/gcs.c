/* The GCS store: its settings, where a request goes, and its table of functions. */
#include "store/gcs/gcs.h"

#include "store/gcs/credentials.h"
#include "store/remote/token_service.h"

#define USUAL_ENDPOINT "https://storage.googleapis.com"
#define OBJECT_FIELDS "name,size,updated,generation"

struct gcs_store {
    struct remote_store remote;
    struct arena arena;
    const char *endpoint;
    const char *user_project, *kms_key; /* each may be NULL */
    struct google_config google;
    struct keyring *keyring;
};

static const struct setting ENDPOINT = {{"gcs.service.host", "gcs.endpoint"},
                                        {"BERGFS_GCS_ENDPOINT"},
                                        NULL},
                            USER_PROJECT = {{"gcs.user-project"},
                                            {"BERGFS_GCS_USER_PROJECT"},
                                            NULL},
                            KMS_KEY = {{"gcs.kms-key-name"}, {"BERGFS_GCS_KMS_KEY"}, NULL};

static const struct setting LIMITS[] = {
    {{NULL}, {"BERGFS_GCS_CONNECT_TIMEOUT"}, NULL},
    {{NULL}, {"BERGFS_GCS_REQUEST_TIMEOUT"}, NULL},
    {{NULL}, {"BERGFS_GCS_MAX_ATTEMPTS"}, NULL},
};

static const char *const unsupported[] = {"gcs.encryption-key", "gcs.decryption-key",
                                          "gcs.impersonate.", NULL};

static char *gcs_identity(const struct store *store, struct slice path)
{
    return mem_printf("%s %.*s", ((const struct gcs_store *)store)->endpoint, SLICE_ARGS(path));
}

/* Uploads, downloads and all else each have a root of their own. */
static int gcs_prepare(struct remote_store *remote, const struct remote_call *call,
                       struct remote_attempt *attempt, struct error *err)
{
    const struct gcs_store *gcs = (const struct gcs_store *)remote;
    AUTO(free) char *bucket = remote_bucket(call->path, err);
    if (!bucket || remote_attempt_authorise(attempt, gcs->keyring, err) < 0)
        return -1;
    credentials_add_bearer(&attempt->credentials, &attempt->headers);
    bool upload = call->creates || (call->query && text_starts_with(call->query, "uploadType="));
    bool download = !call->query && text_equal(call->method, "GET");

    SCOPED(buffer_free) struct buffer query = {0};
    if (call->query)
        buffer_add_text(&query, call->query);
    if (upload && !call->query) {
        attempt->http.method = "POST";
        form_add(&query, "uploadType", "media");
        strings_add(&attempt->headers, "Content-Type: application/octet-stream");
    }
    form_add(&query, "name", upload ? remote_key(call->path) : NULL);
    form_add(&query, "alt", download ? "media" : NULL);
    form_add(&query, "ifGenerationMatch", call->if_absent ? "0" : call->etag);
    form_add(&query, "kmsKeyName", call->creates ? gcs->kms_key : NULL);
    form_add(&query, "userProject", gcs->user_project);

    struct buffer url = {0};
    const char *root = upload ? "/upload" : download ? "/download" : "";
    buffer_printf(&url, "%s%s/storage/v1/b/%s/o", gcs->endpoint, root, bucket);
    if (!upload && !call->on_bucket) {
        buffer_add_char(&url, '/');
        http_escape(&url, remote_key(call->path), false);
    }
    if (query.size)
        buffer_printf(&url, "?%s", buffer_text(&query));
    attempt->url = buffer_take(&url);
    return 0;
}

static int gcs_stat(struct remote_store *remote, const char *path, struct object_status *out,
                    struct error *err)
{
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "stat", .method = "GET", .path = path, .query = "fields=" OBJECT_FIELDS};
    if (remote_call_run(remote, &call, err) < 0)
        return -1;
    if (gcs_object_parse(buffer_slice(&call.response.body), out, err) < 0)
        return error_wrap(err, "%s", path);
    return 0;
}

static void gcs_written_version(const struct http_response *response,
                                struct object_version *version)
{
    struct object_status status;
    if (gcs_object_parse(buffer_slice(&response->body), &status, &(struct error){0}) == 0)
        object_version_set_etag(version, status.version.etag);
}

static void gcs_list_query(struct buffer *query, const char *prefix, enum store_depth depth,
                           const char *token)
{
    form_add(query, "fields", "kind,nextPageToken,prefixes,items(" OBJECT_FIELDS ")");
    form_add(query, "prettyPrint", "false");
    form_add(query, "maxResults", "1000");
    form_add(query, "prefix", prefix);
    form_add(query, "delimiter", depth == STORE_CHILDREN ? "/" : NULL);
    form_add(query, "pageToken", token);
}

static void gcs_free(struct remote_store *remote)
{
    struct gcs_store *gcs = (struct gcs_store *)remote;
    keyring_free(gcs->keyring);
    arena_free(&gcs->arena);
}

static const struct remote_ops gcs_ops = {
    .name = "gcs",
    .scheme = "gs://",
    .condition = "ifGenerationMatch",
    .etag_header = "x-goog-generation",
    .parts_in_order = true,
    .identity = gcs_identity,
    .prepare = gcs_prepare,
    .explain = gcs_explain,
    .stat = gcs_stat,
    .head = remote_get_version,
    .get_range = remote_get_range,
    .list_query = gcs_list_query,
    .list_parse = gcs_list_page_parse,
    .written_version = gcs_written_version,
    .begin_parts = gcs_begin_parts,
    .put_part = gcs_put_part,
    .join_parts = gcs_join_parts,
    .can_abandon_parts = true,
    .free = gcs_free,
};

static int load_endpoint(struct gcs_store *gcs, const struct json *settings, struct error *err)
{
    gcs->endpoint = USUAL_ENDPOINT;
    struct setting_value endpoint = setting_find(&ENDPOINT, settings, NULL);
    const char *emulator = environment_text("STORAGE_EMULATOR_HOST");
    gcs->google.emulated = emulator && !endpoint.text;
    if (!gcs->google.emulated)
        return setting_to_url(endpoint, &gcs->arena, &gcs->endpoint, err);
    AUTO(free) char *url = mem_printf("%s%s", strstr(emulator, "://") ? "" : "http://", emulator);
    return setting_to_url((struct setting_value){url, "STORAGE_EMULATOR_HOST"}, &gcs->arena,
                          &gcs->endpoint, err);
}

static int configure(struct gcs_store *gcs, struct error *err)
{
    const struct json *settings = gcs->remote.options.settings;
    google_config_load(&gcs->google, &gcs->arena, NULL, NULL);
    gcs->remote.ca_file = gcs->google.ca_file;
    gcs->keyring = google_keyring_new(&gcs->google, &gcs->remote.options);
    gcs->kms_key = arena_strdup(&gcs->arena, setting_find(&KMS_KEY, settings, NULL).text);
    gcs->user_project = arena_strdup(&gcs->arena, setting_find(&USER_PROJECT, settings, NULL).text);
    if (!gcs->user_project && setting_is_true(setting_text(settings, "gcs.requester-pays")) &&
        !(gcs->user_project = setting_text(settings, "gcs.project-id")))
        return error_set(err, EINVAL, "gcs.requester-pays needs gcs.project-id");
    if (settings_refuse(settings, unsupported, err) < 0 || load_endpoint(gcs, settings, err) < 0)
        return -1;
    return request_limits_load(&gcs->remote.limits, LIMITS, settings, NULL, err);
}

struct store *store_open_gcs(const struct store_options *options, struct error *err)
{
    struct gcs_store *gcs = NEW(struct gcs_store);
    remote_init(&gcs->remote, &gcs_ops, options);
    if (configure(gcs, err) == 0)
        return &gcs->remote.store;
    store_unref(&gcs->remote.store);
    return NULL;
}
