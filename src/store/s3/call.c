/* Sends one S3 request: builds its URL, signs it, and tries again while that may help. */
#include "base/cancel.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/metrics.h"
#include "store/location.h"
#include "store/s3/s3.h"

#define SHORT_REPLY_BYTES MIB
#define FIRST_BACKOFF_MS 25
#define LONGEST_BACKOFF_MS 1000
#define MOST_FAILED_CONNECTIONS 4 /* a store that is down is reported within a second */
#define MOST_STALLS 3
#define MOST_CORRECTIONS 2 /* of credentials or region */
#define CLEAN_UP_MS 1000

char *s3_identity(const struct store *store, struct slice path)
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

static void learn_region(struct s3_store *s3, const char *bucket, const char *region)
{
    HOLD(&s3->lock);
    json_set_string(s3->regions, bucket, region);
}

#define HOST_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static bool made_of(const char *text, const char *letters)
{
    return *text && !text[strspn(text, letters)];
}

/* A wildcard certificate does not cover a bucket with a dot in its name. */
static bool bucket_is_in_host(const struct s3_config *config, const char *bucket)
{
    if (config->addressing == ADDRESS_AUTO)
        return !config->endpoint && made_of(bucket, HOST_LETTERS);
    return config->addressing == ADDRESS_VIRTUAL && made_of(bucket, HOST_LETTERS ".");
}

static char *url_of(const struct s3_config *config, const struct s3_call *call, const char *bucket,
                    const char *region)
{
    AUTO(free)
    char *endpoint = config->endpoint ? mem_strdup(config->endpoint)
                                      : mem_printf("https://s3.%s.%s", region, aws_domain(region));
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

static int send_once(const struct s3_config *config, struct s3_call *call, const char *bucket,
                     const char *region, const struct credentials *credentials, struct error *err)
{
    SCOPED(strings_free) struct strings headers = {0};
    for (size_t i = 0; i < COUNT_OF(call->headers); i++)
        if (call->headers[i])
            strings_add(&headers, call->headers[i]);
    AUTO(free) char *url = url_of(config, call, bucket, region);
    AUTO(free) char *sigv4 = mem_printf("aws:amz:%s:s3", region);
    /* A large body may still sit in the socket's buffer when the wait for the reply begins. */
    int64_t stall_ms = config->stall_ms + 1000 * ((int64_t)call->body.size / MIB);
    struct http_request request = {
        .method = call->method,
        .url = url,
        .headers = &headers,
        .body = call->body,
        .ca_file = config->ca_file,
        .stall_ms = call->clean_up ? CLEAN_UP_MS : stall_ms,
        .connect_ms = config->connect_ms,
        .body_limit = MAX(call->body_limit, SHORT_REPLY_BYTES),
    };
    credentials_apply(credentials, sigv4, &request, &headers);
    return http_send(&request, &call->response, err);
}

static bool succeeded(const struct s3_call *call)
{
    const struct buffer *body = &call->response.body;
    return call->response.status / 100 == 2 &&
           !(call->late_errors && body->size && memmem(body->data, body->size, "<Error>", 7));
}

/* What a call has used up. */
struct effort {
    int attempts, failed_connections, corrections;
    int64_t deadline_ms;
};

static void count_attempt(const struct s3_call *call, bool whole)
{
    long status = call->response.status;
    bool expected = whole && (succeeded(call) || status == 404 || status == 412 || status == 416);
    store_count_request("s3", call->kind, !expected);
    store_count_bytes("s3", "read", call->response.body.size);
    store_count_bytes("s3", "written", call->response.maybe_sent ? call->body.size : 0);
}

enum attempt_end { ATTEMPT_DONE, ATTEMPT_FAILED, ATTEMPT_AGAIN };

static enum attempt_end attempt(struct s3_store *s3, struct s3_call *call, const char *bucket,
                                struct effort *effort, struct error *err)
{
    SCOPED(credentials_free) struct credentials credentials = {0};
    struct http_response *response = &call->response;
    strings_free(&response->headers);
    *response = (struct http_response){.body = {response->body.data, 0, response->body.capacity}};
    *call->code = '\0';
    if (keyring_get(s3->keyring, &credentials, err) < 0)
        return ATTEMPT_FAILED;
    AUTO(free) char *region = region_of(s3, bucket);
    bool whole = send_once(&s3->config, call, bucket, region, &credentials, err) == 0;
    count_attempt(call, whole);
    call->maybe_applied |=
        whole ? response->resent || response->status >= 500 : response->maybe_sent;
    if (!whole) {
        response->status = 0;
        effort->failed_connections += !response->maybe_sent;
        return err->code == EIO && !response->hopeless ? ATTEMPT_AGAIN : ATTEMPT_FAILED;
    }
    if (succeeded(call))
        return ATTEMPT_DONE;

    struct s3_refusal refusal = s3_explain(&s3->config, call, &credentials, region, err);
    if (refusal.remedy == S3_RENEW)
        keyring_reject(s3->keyring, &credentials);
    if (refusal.remedy == S3_USE_REGION)
        learn_region(s3, bucket, refusal.region);
    effort->corrections += refusal.remedy == S3_RENEW || refusal.remedy == S3_USE_REGION;
    return refusal.remedy == S3_GIVE_UP ? ATTEMPT_FAILED : ATTEMPT_AGAIN;
}

static int run_attempts(struct s3_store *s3, struct s3_call *call, const char *bucket,
                        struct error *err)
{
    const struct s3_config *config = &s3->config;
    struct effort effort = {.deadline_ms = clock_monotonic_ms() + MOST_STALLS * config->stall_ms};
    for (;;) {
        enum attempt_end end = attempt(s3, call, bucket, &effort, err);
        if (end != ATTEMPT_AGAIN)
            return end == ATTEMPT_DONE ? 0 : -1;
        if (call->clean_up || ++effort.attempts >= config->attempts ||
            effort.failed_connections >= MOST_FAILED_CONNECTIONS ||
            effort.corrections > MOST_CORRECTIONS || clock_monotonic_ms() >= effort.deadline_ms)
            return -1;
        metrics_add("bergfs_store_retries_total", 1);
        if (cancel_backoff(effort.attempts, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS, err) < 0)
            return -1;
    }
}

int s3_call_run(struct s3_store *s3, struct s3_call *call, struct error *err)
{
    if (!text_starts_with(call->path, "s3://"))
        return error_set(err, EIO, "%s is not an S3 path", call->path);
    struct slice name = location_bucket(call->path);
    AUTO(free) char *bucket = mem_strndup(name.data, name.size);
    if (!made_of(bucket, HOST_LETTERS "._ABCDEFGHIJKLMNOPQRSTUVWXYZ") || *bucket == '.')
        return error_set(err, EIO, "%s: the bucket name is not valid", call->path);
    /* Without a key, the request would be one about the bucket. */
    if (!call->on_bucket && strlen(name.data + name.size) < 2)
        return error_set(err, ENOENT, "%s is a bucket, not an object", call->path);
    return run_attempts(s3, call, bucket, err) < 0 ? error_wrap(err, "%s", call->path) : 0;
}

void s3_call_free(struct s3_call *call)
{
    http_response_free(&call->response);
}

void s3_clean_up(struct store *store, const char *path, const char *query)
{
    SCOPED(s3_call_free)
    struct s3_call call = {
        .kind = "delete", .method = "DELETE", .path = path, .query = query, .clean_up = true};
    struct error ignored;
    struct cancel_token *token = cancel_enter(NULL);
    s3_call_run((struct s3_store *)store, &call, &ignored);
    cancel_enter(token);
}
