/* Sends one request to a remote store, and tries again while that may help. */
#include <openssl/evp.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "store/base64.h"
#include "store/location.h"
#include "store/remote/remote.h"
#include "store/retry.h"

#define SHORT_REPLY_BYTES MIB
#define FIRST_BACKOFF_MS 25
#define LONGEST_BACKOFF_MS 1000
#define MOST_FAILED_CONNECTIONS 4 /* a store that is down is reported within a second */
#define MOST_STALLS 3
#define MOST_CORRECTIONS 2 /* of credentials or region */
#define BRIEF_MS 1000

char *remote_bucket(const char *path, struct error *err)
{
    AUTO(free) char *bucket = mem_printf("%.*s", SLICE_ARGS(location_bucket(path)));
    if (*bucket != '.' && text_is_made_of(bucket, LETTERS_AND_DIGITS "._-"))
        return TAKE(bucket);
    error_fill(err, EIO, "the bucket name is not valid");
    return NULL;
}

const char *remote_key(const char *path)
{
    struct slice bucket = location_bucket(path);
    const char *rest = bucket.data + bucket.size;
    return *rest ? rest + 1 : rest;
}

int remote_attempt_authorise(struct remote_attempt *attempt, struct keyring *keyring,
                             struct error *err)
{
    attempt->keyring = keyring;
    return keyring_get(keyring, &attempt->credentials, err);
}

/* S3 demands the checksum in a bucket with Object Lock. OpenSSL has no MD5 in FIPS mode. */
void remote_attempt_add_conditions(struct remote_attempt *attempt, const struct remote_call *call)
{
    if (call->etag)
        strings_add_owned(&attempt->headers, mem_printf("If-Match: %s", call->etag));
    if (call->if_absent)
        strings_add(&attempt->headers, "If-None-Match: *");
    unsigned char md5[EVP_MAX_MD_SIZE];
    unsigned size;
    if (text_equal(call->method, "PUT") &&
        EVP_Digest(call->body.data, call->body.size, md5, &size, EVP_md5(), NULL)) {
        AUTO(free) char *text = base64_encode((struct slice){(char *)md5, size});
        strings_add_owned(&attempt->headers, mem_printf("Content-MD5: %s", text));
    }
}

static void attempt_free(struct remote_attempt *attempt)
{
    credentials_free(&attempt->credentials);
    strings_free(&attempt->headers);
    free(attempt->url);
    free(attempt->region);
    free(attempt->sigv4);
}

static int prepare(struct remote_store *remote, const struct remote_call *call,
                   struct remote_attempt *attempt, struct error *err)
{
    /* A large body may still sit in the socket's buffer when the wait for the reply begins. */
    int64_t stall_ms = remote->limits.stall_ms + 1000 * ((int64_t)call->body.size / MIB);
    attempt->http = (struct http_request){
        .method = call->method,
        .headers = &attempt->headers,
        .body = call->body,
        .ca_file = remote->ca_file,
        .proxy = remote->proxy,
        .stall_ms = call->brief ? BRIEF_MS : stall_ms,
        .connect_ms = remote->limits.connect_ms,
        .body_limit = MAX(call->body_limit, SHORT_REPLY_BYTES),
    };
    if (call->header)
        strings_add(&attempt->headers, call->header);
    if (remote->ops->prepare(remote, call, attempt, err) < 0)
        return -1;
    attempt->http.url = attempt->url;
    return 0;
}

/* What a call has used up. */
struct effort {
    int attempts, failures, failed_connections, stalls, corrections;
    int64_t deadline_ms; /* for throttling */
};

static void count_attempt(const char *store, const struct remote_call *call, bool succeeded)
{
    long status = call->response.status;
    store_count_request(store, call->kind,
                        !(succeeded || call->unmet || status == 404 || status == 416));
    store_count_bytes(store, "read", call->response.body.size);
    store_count_bytes(store, "written", call->response.maybe_sent ? call->body.size : 0);
}

/* True if it succeeded; else sets the remedy. */
static bool try_once(struct remote_store *remote, struct remote_call *call, struct effort *effort,
                     enum remedy *remedy, struct error *err)
{
    SCOPED(attempt_free) struct remote_attempt attempt = {0};
    struct http_response *response = &call->response;
    strings_free(&response->headers);
    *response = (struct http_response){.body = {response->body.data, 0, response->body.capacity}};
    *call->code = '\0';
    *remedy = REMEDY_NONE;
    if (prepare(remote, call, &attempt, err) < 0)
        return false;

    bool whole = http_send(&attempt.http, response, err) == 0;
    bool succeeded =
        whole && (call->succeeded ? call->succeeded(response) : response->status / 100 == 2);
    call->maybe_applied |=
        whole ? response->resent || response->status >= 500 : response->maybe_sent;
    call->unmet = whole && response->status == 412;
    if (!whole) {
        response->status = 0;
        effort->failed_connections += !response->maybe_sent;
        effort->stalls += response->timed_out;
        if (err->code == EIO && !response->hopeless)
            *remedy = REMEDY_TRY_AGAIN;
    } else if (!succeeded) {
        *remedy = remote->ops->explain(remote, call, &attempt, err);
    }
    count_attempt(remote->ops->name, call, succeeded);
    if (*remedy == REMEDY_RENEW && attempt.keyring)
        keyring_reject(attempt.keyring, &attempt.credentials);
    return succeeded;
}

/* 1 after a pause, 0 if the call should fail as it stands, -1 if it was cancelled. */
static int pause_before_retry(struct remote_store *remote, const struct remote_call *call,
                              enum remedy remedy, struct effort *effort, struct error *err)
{
    const struct request_limits *limits = &remote->limits;
    if (remedy == REMEDY_NONE || call->brief ||
        (++effort->attempts >= limits->attempts && limits->attempts_given))
        return 0;
    if (remedy == REMEDY_WAIT) {
        int waited = retry_wait_out(&call->response, effort->attempts, effort->deadline_ms, err);
        if (waited)
            return waited;
        if (!call->follows_up)
            remote->impatient_until_ms = clock_monotonic_ms() + retry_patience_ms();
        /* However short the patience, there are the usual attempts, unless a time was named. */
        if (retry_after_ms(&call->response) > 0 || effort->attempts >= limits->attempts)
            return 0;
    }
    effort->corrections += remedy == REMEDY_RENEW || remedy == REMEDY_REDIRECT;
    if (++effort->failures >= limits->attempts || effort->stalls >= MOST_STALLS ||
        effort->failed_connections >= MOST_FAILED_CONNECTIONS ||
        effort->corrections > MOST_CORRECTIONS)
        return 0;
    return cancel_backoff(effort->failures, FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS, err) < 0 ? -1 : 1;
}

int remote_call_run(struct remote_store *remote, struct remote_call *call, struct error *err)
{
    if (!text_starts_with(call->path, remote->ops->scheme))
        return error_set(err, EIO, "%s does not start with %s", call->path, remote->ops->scheme);
    /* Without a key, the request would be one about the bucket. */
    if (!call->on_bucket && !*remote_key(call->path))
        return error_set(err, ENOENT, "%s is a bucket, not an object", call->path);
    int64_t now_ms = clock_monotonic_ms();
    bool patient = !call->follows_up || now_ms >= remote->impatient_until_ms;
    struct effort effort = {.deadline_ms = now_ms + (patient ? retry_patience_ms() : 0)};
    enum remedy remedy;
    while (!try_once(remote, call, &effort, &remedy, err)) {
        if (pause_before_retry(remote, call, remedy, &effort, err) <= 0)
            return error_wrap(err, "%s", call->path);
        metrics_add("bergfs_store_retries_total", 1);
    }
    return 0;
}

void remote_call_free(struct remote_call *call)
{
    http_response_free(&call->response);
}

void remote_clean_up(struct remote_store *remote, const char *path, const char *query)
{
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "delete", .method = "DELETE", .path = path, .query = query, .brief = true};
    struct error ignored;
    struct cancel_token *token = cancel_enter(NULL);
    remote_call_run(remote, &call, &ignored);
    cancel_enter(token);
}
