#include "catalog/glue/client.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "store/retry.h"

#define PREFIX "glue."

/* A `glue.` key takes the place of its `client.` twin. The `s3.` keys are for the tables' files. */
static struct json *aws_settings(const struct settings *settings)
{
    struct json *aws = json_new_object();
    JSON_EACH (setting, settings->values)
        if (text_starts_with(json_key(setting), "client."))
            json_set(aws, json_key(setting), json_copy(setting));
    if (settings_get(settings, PREFIX "access-key-id"))
        json_remove(aws, "client.session-token");
    JSON_EACH (setting, settings->values) {
        if (!text_starts_with(json_key(setting), PREFIX))
            continue;
        AUTO(free) char *key = mem_printf("client.%s", json_key(setting) + strlen(PREFIX));
        json_set(aws, key, json_copy(setting));
    }
    return aws;
}

int glue_client_open(struct glue_client *client, const struct settings *settings, struct error *err)
{
    AUTO(json_free) struct json *aws = aws_settings(settings);
    const char *given = NULL;
    struct setting_value endpoint = {settings_get(settings, PREFIX "endpoint"), PREFIX "endpoint"};
    if (s3_config_load(&client->aws, aws, err) < 0 ||
        setting_to_url(endpoint, &client->aws.arena, &given, err) < 0)
        return -1;
    /* Each region has a catalog of its own, so a guess would show the wrong tables. */
    const char *region = client->aws.region;
    if (!region)
        return error_set(err, EINVAL, "Glue needs a region: set AWS_REGION, or glue.region");
    AUTO(free)
    char *url = given ? mem_strdup(given) : aws_endpoint(&client->aws, "glue", region, err);
    if (!url)
        return -1;
    client->url = mem_printf("%s/", url);
    client->sigv4 = mem_printf("aws:amz:%s:glue", region);
    client->catalog_id = settings_get(settings, PREFIX "id");
    client->keyring = keyring_new(&client->aws, &(struct store_options){.settings = aws});
    return 0;
}

void glue_client_free(struct glue_client *client)
{
    keyring_free(client->keyring);
    s3_config_free(&client->aws);
    free(client->url);
    free(client->sigv4);
}

void glue_call_free(struct glue_call *call)
{
    json_free(call->input);
}

enum remedy { REMEDY_NONE, REMEDY_WAIT, REMEDY_NEW_KEYS, REMEDY_REPEAT };

static const struct exception {
    const char *name;
    int code;
    enum remedy remedy;
} exceptions[] = {
    {"EntityNotFoundException", ENOENT, REMEDY_NONE},
    {"AlreadyExistsException", EEXIST, REMEDY_NONE},
    {"ConcurrentModificationException", EBUSY, REMEDY_NONE},
    {"VersionMismatchException", EBUSY, REMEDY_NONE},
    {"InvalidInputException", EINVAL, REMEDY_NONE},
    {"ValidationException", EINVAL, REMEDY_NONE},
    {"ResourceNumberLimitExceededException", EDQUOT, REMEDY_NONE},
    {"AccessDeniedException", EACCES, REMEDY_NONE},
    {"InvalidSignatureException", EACCES, REMEDY_NONE},
    {"MissingAuthenticationTokenException", EACCES, REMEDY_NONE},
    {"UnrecognizedClientException", EACCES, REMEDY_NEW_KEYS},
    {"ExpiredTokenException", EACCES, REMEDY_NEW_KEYS},
    {"ThrottlingException", EIO, REMEDY_WAIT},
    {"OperationTimeoutException", EIO, REMEDY_REPEAT},
    {"InternalServiceException", EIO, REMEDY_REPEAT},
    {"FederationSourceRetryableException", EIO, REMEDY_REPEAT},
};

/* The name may have a namespace and `#` before it, and `:` and more after it. */
static struct slice exception_name(const struct http_response *response, const struct json *reply)
{
    const char *name = http_response_header(response, "X-Amzn-ErrorType");
    name = name ? name : json_string(json_get(reply, "__type"));
    name = !name ? "" : strchr(name, '#') ? strchr(name, '#') + 1 : name;
    return (struct slice){name, strspn(name, LETTERS_AND_DIGITS)};
}

static enum remedy read_refusal(struct glue_call *call, const struct http_response *response,
                                const struct credentials *keys, struct error *err)
{
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&response->body), err);
    struct slice name = exception_name(response, reply);
    long status = response->status;
    struct exception found = {.code = status == 401 || status == 403 ? EACCES : EIO,
                              .remedy = status == 429                    ? REMEDY_WAIT
                                        : status >= 500 || status == 408 ? REMEDY_REPEAT
                                                                         : REMEDY_NONE};
    for (size_t i = 0; i < COUNT_OF(exceptions); i++)
        if (slice_is(name, exceptions[i].name))
            found = exceptions[i];
    call->is_denied = slice_is(name, "AccessDeniedException");
    const char *words =
        json_string(json_get(reply, json_get(reply, "Message") ? "Message" : "message"));
    words = !words                               ? "it gave no reason"
            : credentials_appear_in(keys, words) ? "(its reply is not shown, as it holds a secret)"
                                                 : words;
    error_fill(err, found.code, "Glue refused %s (HTTP %ld%s%.*s): %.*s", call->operation, status,
               name.size ? ", " : "", SLICE_ARGS(name), (int)MIN(strcspn(words, "\r\n"), 500),
               words);
    return found.remedy;
}

static void count(const char *name, const struct glue_call *call)
{
    AUTO(free)
    char *series = mem_printf("bergfs_catalog_%s_total{kind=\"%s\"}", name, call->operation);
    metrics_add(series, 1);
}

/* On failure, sets what might help. */
static int send_once(struct glue_client *client, struct glue_call *call, struct slice body,
                     struct http_response *response, enum remedy *remedy, struct error *err)
{
    SCOPED(credentials_free) struct credentials keys = {0};
    if (keyring_get(client->keyring, &keys, err) < 0)
        return -1;
    if (!keys.access_key)
        return error_set(err, EACCES,
                         "Glue needs AWS credentials: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
                         "AWS_SECRET_ACCESS_KEY");
    SCOPED(strings_free) struct strings headers = {0};
    strings_add(&headers, "Content-Type: application/x-amz-json-1.1");
    strings_add_owned(&headers, mem_printf("X-Amz-Target: AWSGlue.%s", call->operation));
    struct http_request request = {.method = "POST",
                                   .url = client->url,
                                   .headers = &headers,
                                   .body = body,
                                   .ca_file = client->aws.ca_file,
                                   .connect_ms = client->aws.limits.connect_ms,
                                   .stall_ms = client->aws.limits.stall_ms};
    credentials_apply(&keys, client->sigv4, &request, &headers);
    count("requests", call);
    int result = http_send(&request, response, err);
    if (result == 0 && response->status == 200)
        return 0;
    if (result < 0) {
        *remedy = err->code == EIO && !response->hopeless ? REMEDY_REPEAT : REMEDY_NONE;
        error_prepend(err, "Glue did not answer %s", call->operation);
    } else if ((*remedy = read_refusal(call, response, &keys, err)) == REMEDY_NEW_KEYS) {
        keyring_reject(client->keyring, &keys);
    }
    if (err->code != ENOENT)
        count("errors", call);
    call->in_doubt =
        call->changes &&
        (response->resent || (result < 0 ? response->maybe_sent : *remedy == REMEDY_REPEAT));
    return -1;
}

struct json *glue_call_run(struct glue_client *client, struct glue_call *call, struct error *err)
{
    SCOPED(buffer_free) struct buffer body = {0};
    if (client->catalog_id)
        json_set_string(call->input, "CatalogId", client->catalog_id);
    json_write(&body, call->input, JSON_COMPACT);
    int64_t deadline_ms = clock_monotonic_ms() + retry_patience_ms();
    for (int attempt = 1;; attempt++) {
        SCOPED(http_response_free) struct http_response response = {0};
        enum remedy remedy = REMEDY_NONE;
        if (send_once(client, call, buffer_slice(&body), &response, &remedy, err) == 0) {
            AUTO(json_free)
            struct json *reply = response.body.size ? json_parse(buffer_slice(&response.body), err)
                                                    : json_new_object();
            if (json_kind(reply) == JSON_OBJECT)
                return TAKE(reply);
            call->in_doubt = call->changes;
            error_fill(err, EIO, "Glue's answer to %s is not a JSON object", call->operation);
            return NULL;
        }
        if (call->in_doubt || remedy == REMEDY_NONE)
            return NULL;
        if (remedy == REMEDY_WAIT
                ? retry_wait_out(&response, attempt, deadline_ms, err) <= 0
                : attempt >= (remedy == REMEDY_NEW_KEYS ? 2 : client->aws.limits.attempts) ||
                      cancel_backoff(attempt, 50, 2000, err) < 0)
            return NULL;
    }
}

int glue_call_do(struct glue_client *client, struct glue_call *call, struct error *err)
{
    AUTO(json_free) struct json *reply = glue_call_run(client, call, err);
    return reply ? 0 : -1;
}
