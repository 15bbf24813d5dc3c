/* The S3 store: where a request goes, how it is signed, and its table of functions. */
#include "store/s3/s3.h"

#include "base/limits.h"
#include "base/lock.h"
#include "store/location.h"
#include "store/remote/token_service.h"
#include "store/s3/reply.h"

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"
#define SMALLEST_PART_BYTES (5 * MIB)

static const struct setting REQUESTER_PAYS = {{"s3.requester-pays", "s3.requester-pays-enabled"},
                                              {"AWS_REQUEST_PAYER"},
                                              NULL},
                            PART_SIZE = {
                                {"s3.multipart.part-size-bytes"}, {"BERGFS_S3_PART_BYTES"}, NULL};

static char *s3_identity(const struct store *store, struct slice path)
{
    const struct s3_store *s3 = (const struct s3_store *)store;
    return mem_printf("%s %.*s", s3->config.endpoint ? s3->config.endpoint : "aws",
                      SLICE_ARGS(path));
}

static char *region_of(struct s3_store *s3, const char *bucket)
{
    HOLD(&s3->lock);
    const char *learnt = json_string(json_get(s3->regions, bucket));
    return mem_strdup(learnt ? learnt : s3_config_region(&s3->config));
}

/* A wildcard certificate does not cover a bucket with a dot in its name; an address has no room. */
static bool bucket_is_in_host(const struct s3_config *config, const char *bucket)
{
    struct http_url url;
    if (config->endpoint && http_url_split(config->endpoint, &url) &&
        (*url.host.data == '[' || strspn(url.host.data, "0123456789.:") >= url.host.size))
        return false;
    if (config->addressing == ADDRESS_AUTO)
        return !config->endpoint && text_is_made_of(bucket, HOST_LETTERS);
    return config->addressing == ADDRESS_VIRTUAL &&
           text_is_made_of(bucket, config->endpoint ? HOST_LETTERS "." : HOST_LETTERS);
}

static char *url_of(const struct s3_config *config, const struct remote_call *call,
                    const char *bucket, const char *region, struct error *err)
{
    AUTO(free) char *endpoint = aws_endpoint(config, "s3", region, err);
    if (!endpoint)
        return NULL;
    const char *key = call->on_bucket ? "" : call->path + strlen("s3://") + strlen(bucket);
    struct buffer url = {0};
    if (bucket_is_in_host(config, bucket)) {
        int scheme = (int)(strcspn(endpoint, ":") + strlen("://"));
        buffer_printf(&url, "%.*s%s.%s%s", scheme, endpoint, bucket, endpoint + scheme,
                      *key ? "" : "/");
    } else {
        buffer_printf(&url, "%s/%s", endpoint, bucket);
    }
    http_escape(&url, key, true);
    if (call->query)
        buffer_printf(&url, "?%s", call->query);
    return buffer_take(&url);
}

static int s3_prepare(struct remote_store *remote, const struct remote_call *call,
                      struct remote_attempt *attempt, struct error *err)
{
    struct s3_store *s3 = (struct s3_store *)remote;
    AUTO(free) char *bucket = remote_bucket(call->path, err);
    if (!bucket)
        return -1;
    attempt->region = region_of(s3, bucket);
    if (!(attempt->url = url_of(&s3->config, call, bucket, attempt->region, err)))
        return -1;
    remote_attempt_add_conditions(attempt, call);
    if (call->creates)
        strings_add_all(&attempt->headers, &s3->object_headers);
    if (s3->requester_pays)
        strings_add(&attempt->headers, "x-amz-request-payer: requester");

    if (!s3->keyring) {
        attempt->credentials.source = "the catalog's signer";
        strings_add(&attempt->headers, "x-amz-content-sha256: UNSIGNED-PAYLOAD");
        return remote->options.sign(remote->options.context, attempt->region, call->method,
                                    &attempt->url, &attempt->headers, err);
    }
    if (remote_attempt_authorise(attempt, s3->keyring, err) < 0)
        return -1;
    attempt->sigv4 = mem_printf("aws:amz:%s:s3", attempt->region);
    credentials_apply(&attempt->credentials, attempt->sigv4, &attempt->http, &attempt->headers);
    return 0;
}

static enum remedy explain_and_learn(struct remote_store *remote, struct remote_call *call,
                                     const struct remote_attempt *attempt, struct error *err)
{
    struct s3_store *s3 = (struct s3_store *)remote;
    AUTO(free) char *region = NULL;
    enum remedy remedy = s3_explain(call, attempt, &region, err);
    if (region) {
        AUTO(free) char *bucket = mem_printf("%.*s", SLICE_ARGS(location_bucket(call->path)));
        HOLD(&s3->lock);
        json_set_string(s3->regions, bucket, region);
    }
    return remedy;
}

static int s3_stat(struct remote_store *remote, const char *path, struct object_status *out,
                   struct error *err)
{
    SCOPED(remote_call_free) struct remote_call call = {0};
    return remote_head(remote, path, &call, out, err);
}

static void s3_list_query(struct buffer *query, const char *prefix, enum store_depth depth,
                          const char *token)
{
    buffer_add_text(query, "list-type=2&encoding-type=url");
    form_add(query, "prefix", prefix);
    form_add(query, "delimiter", depth == STORE_CHILDREN ? "/" : NULL);
    form_add(query, "continuation-token", token);
}

static void s3_free(struct remote_store *remote)
{
    struct s3_store *s3 = (struct s3_store *)remote;
    keyring_free(s3->keyring);
    strings_free(&s3->object_headers);
    json_free(s3->regions);
    pthread_mutex_destroy(&s3->lock);
    s3_config_free(&s3->config);
}

static const struct remote_ops s3_ops = {
    .name = "s3",
    .scheme = "s3://",
    .condition = "If-None-Match",
    .etag_header = "ETag",
    .identity = s3_identity,
    .prepare = s3_prepare,
    .explain = explain_and_learn,
    .stat = s3_stat,
    .head = remote_get_version,
    .get_range = remote_get_range,
    .list_query = s3_list_query,
    .list_parse = s3_list_page_parse,
    .begin_parts = s3_begin_parts,
    .put_part = s3_put_part,
    .join_parts = s3_join_parts,
    .can_abandon_parts = true,
    .free = s3_free,
};

static int choose_signer(struct s3_store *s3, struct error *err)
{
    const struct store_options *options = &s3->remote.options;
    const char *signer = setting_text(options->settings, "s3.signer");
    if (!s3_wants_remote_signing(options->settings))
        s3->keyring = keyring_new(&s3->config, options);
    else if (signer && !text_equal(signer, "S3V4RestSigner"))
        return error_set(err, ENOTSUP, "s3.signer=%.60s is not supported: use S3V4RestSigner",
                         signer);
    else if (!options->sign)
        return error_set(err, EINVAL, "%s needs a REST catalog",
                         signer ? "s3.signer" : "s3.remote-signing-enabled");
    return 0;
}

static int configure(struct s3_store *s3, struct error *err)
{
    struct remote_store *remote = &s3->remote;
    const struct json *settings = remote->options.settings;
    struct setting_value part_size = setting_find(&PART_SIZE, settings, NULL);
    if (s3_config_load(&s3->config, settings, err) < 0 ||
        s3_object_headers(settings, &s3->object_headers, err) < 0 ||
        setting_to_number(part_size, 1, &remote->part_bytes, err) < 0)
        return -1;
    if (remote->part_bytes < SMALLEST_PART_BYTES)
        return error_set(err, EINVAL, "%s must be at least 5 MiB, in bytes", part_size.name);
    const char *payer = setting_find(&REQUESTER_PAYS, settings, NULL).text;
    s3->requester_pays = setting_is_true(payer) || text_equal(payer, "requester");
    remote->limits = s3->config.limits;
    remote->ca_file = s3->config.ca_file;
    remote->proxy = setting_text(settings, "s3.proxy-uri");
    return choose_signer(s3, err);
}

struct store *store_open_s3(const struct store_options *options, struct error *err)
{
    struct s3_store *s3 = NEW(struct s3_store);
    remote_init(&s3->remote, &s3_ops, options);
    s3->regions = json_new_object();
    pthread_mutex_init(&s3->lock, NULL);
    if (configure(s3, err) == 0)
        return &s3->remote.store;
    store_unref(&s3->remote.store);
    return NULL;
}
