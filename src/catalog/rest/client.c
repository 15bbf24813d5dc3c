#include "catalog/rest/client.h"

#include <ctype.h>
#include <strings.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "catalog/backend.h"
#include "store/open/open.h"
#include "store/retry.h"

#define ATTEMPTS 5
#define HEADER_PREFIX "header."
#define DELEGATION_HEADER "x-iceberg-access-delegation"

static void count(const char *name, const struct rest_request *request)
{
    AUTO(free)
    char *series = mem_printf("bergfs_catalog_%s_total{kind=\"%s\"}", name, request->kind);
    metrics_add(series, 1);
}

static int send_once(struct rest_client *client, const struct rest_request *request,
                     struct slice body, struct rest_proof *proof, struct http_response *response,
                     struct error *err)
{
    SCOPED(strings_free) struct strings headers = {0};
    strings_add_all(&headers, &client->headers);
    if (request->body)
        strings_add(&headers, "Content-Type: application/json");
    if (request->etag)
        strings_add_owned(&headers, mem_printf("If-None-Match: %s", request->etag));
    struct http_request http = {
        .method = request->method, .url = request->url, .headers = &headers, .body = body};
    if (rest_auth_apply(client->auth, proof, &http, &headers, err) < 0) {
        response->hopeless = true;
        return -1;
    }
    count("requests", request);
    int result = http_send(&http, response, err);
    if (result < 0)
        response->status = 0; /* also where only the body was cut */
    if (result < 0 || (response->status >= 400 && response->status != 404))
        count("errors", request);
    return result < 0 ? error_wrap(err, "the REST catalog did not answer %s", request->kind) : 0;
}

/* A plain 500 is more often a lasting fault than a passing one, so it gets one more try. */
static bool may_pass(const struct rest_request *request, const struct http_response *response,
                     int attempt)
{
    if (!response->status)
        return !response->hopeless && !(request->changes && response->maybe_sent);
    return !request->changes &&
           (response->status > 501 || (response->status == 500 && attempt == 1));
}

/* A 503 may come after a change was made, whatever it says about waiting. */
static bool is_throttled(const struct rest_request *request, const struct http_response *response)
{
    return response->status == 429 ||
           (response->status == 503 && !request->changes && retry_after_ms(response) >= 0);
}

int rest_send(struct rest_client *client, const struct rest_request *request,
              struct http_response *response, struct error *err)
{
    SCOPED(buffer_free) struct buffer body = {0};
    if (request->body)
        json_write(&body, request->body, JSON_COMPACT);
    int64_t deadline_ms = clock_monotonic_ms() + retry_patience_ms();
    bool renewed = false;
    for (int failures = 0, waits = 0;;) {
        SCOPED(rest_proof_free) struct rest_proof proof = {0};
        int result = send_once(client, request, buffer_slice(&body), &proof, response, err);
        if ((result < 0 && err->code != EIO) || (request->changes && response->resent))
            return result;
        if (is_throttled(request, response)) {
            int waited = retry_wait_out(response, ++waits, deadline_ms, err);
            if (waited <= 0)
                return waited;
        } else if (response->status == 401 || response->status == 419 ||
                   (response->status == 403 && proof.keys.token)) {
            if (renewed || !rest_auth_reject(client->auth, &proof))
                return result;
            renewed = true;
        } else if (++failures == ATTEMPTS || !may_pass(request, response, failures)) {
            return result;
        } else if (cancel_backoff(failures, 50, 2000, err) < 0) {
            return -1;
        }
        http_response_free(response);
        *response = (struct http_response){0};
    }
}

static int code_of_status(long status)
{
    static const struct {
        long status;
        int code;
    } codes[] = {
        {400, EINVAL}, {401, EACCES}, {403, EACCES}, {404, ENOENT}, {405, ENOTSUP}, {406, ENOTSUP},
        {409, EBUSY},  {413, EFBIG},  {419, EACCES}, {422, EINVAL}, {501, ENOTSUP},
    };
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (codes[i].status == status)
            return codes[i].code;
    return EIO;
}

bool rest_status_unsupported(long status)
{
    return code_of_status(status) == EINVAL || code_of_status(status) == ENOTSUP;
}

int rest_refusal(struct rest_client *client, const struct rest_request *request,
                 const struct http_response *response, struct error *err)
{
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&response->body), err);
    const char *words = json_string(json_get(json_get(reply, "error"), "message"));
    words = words ? words : json_string(json_get(reply, "message"));
    words = rest_auth_censor(client->auth, words ? words : "it gave no reason");
    const char *advice = "";
    if (response->status == 401 || response->status == 419)
        advice = rest_auth_is_anonymous(client->auth)
                     ? "; no token or credential is set for this URI"
                     : "; the token or credential is wrong or has expired";
    return error_set(err, code_of_status(response->status),
                     "the REST catalog refused %s (HTTP %ld): %.*s%s", request->kind,
                     response->status, (int)MIN(strcspn(words, "\r\n"), 500), words, advice);
}

struct json *rest_call(struct rest_client *client, const struct rest_request *request, long *status,
                       struct error *err)
{
    SCOPED(http_response_free) struct http_response response = {0};
    *status = 0;
    if (rest_send(client, request, &response, err) < 0)
        return NULL;
    *status = response.status;
    if (!rest_succeeded(&response)) {
        rest_refusal(client, request, &response, err);
        return NULL;
    }
    if (!response.body.size)
        return json_new_object();
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&response.body), err);
    if (json_kind(reply) == JSON_OBJECT)
        return TAKE(reply);
    error_fill(err, EIO, "the REST catalog's answer to %s is not a JSON object", request->kind);
    return NULL;
}

/* A step of only dots would be resolved on the way, and reach another resource. */
static void add_step(struct buffer *url, const char *step)
{
    if (text_equal(step, ".") || text_equal(step, ".."))
        buffer_add_text(url, step[1] ? "%2E%2E" : "%2E");
    else
        http_escape(url, step, false);
}

void rest_add_namespace(struct buffer *url, const struct rest_client *client,
                        const struct strings *levels)
{
    for (size_t i = 0; i < levels->count; i++) {
        buffer_add_text(url, i ? client->separator : "");
        add_step(url, levels->items[i]);
    }
}

char *rest_namespace_url(const struct rest_client *client, const struct strings *levels,
                         const char *suffix)
{
    struct buffer url = {0};
    buffer_printf(&url, "%s/namespaces%s", client->base, levels->count ? "/" : "");
    rest_add_namespace(&url, client, levels);
    buffer_add_text(&url, suffix);
    return buffer_take(&url);
}

struct json *rest_identifier(const struct strings *name)
{
    struct json *identifier = json_new_object();
    struct json *levels = json_set(identifier, "namespace", json_new_array());
    for (size_t i = 0; i + 1 < name->count; i++)
        json_push(levels, json_new_string(name->items[i]));
    json_set_string(identifier, "name", name_last(name));
    return identifier;
}

char *rest_table_url(const struct rest_client *client, const struct strings *name,
                     const char *suffix)
{
    SCOPED(buffer_free) struct buffer tail = {0};
    buffer_add_text(&tail, "/tables/");
    add_step(&tail, name_last(name));
    buffer_add_text(&tail, suffix);
    struct strings namespace = name_parent(name);
    return rest_namespace_url(client, &namespace, buffer_text(&tail));
}

static char *without_end_slashes(const char *text)
{
    size_t length = strlen(text);
    while (length && text[length - 1] == '/')
        length--;
    return mem_strndup(text, length);
}

/* One spelling: the host in lower case, and no default port or trailing slash. */
static char *normalise_uri(const char *uri)
{
    struct http_url parts;
    if (!http_url_split(uri, &parts) || parts.has_user || strpbrk(uri, "?# \r\n"))
        return NULL;
    AUTO(free)
    char *origin = mem_printf("%.*s://%.*s", SLICE_ARGS(parts.scheme), SLICE_ARGS(parts.host));
    for (char *at = origin; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (text_ends_with(origin, text_starts_with(origin, "https") ? ":443" : ":80"))
        *strrchr(origin, ':') = '\0';
    AUTO(free) char *whole = mem_printf("%s%.*s", origin, SLICE_ARGS(parts.path));
    return without_end_slashes(whole);
}

static bool is_same_uri(const char *uri, const char *source)
{
    AUTO(free) char *normalised = normalise_uri(uri);
    return text_equal(normalised, source);
}

static int collect_headers(struct rest_client *client, struct error *err)
{
    strings_free(&client->headers);
    client->headers = (struct strings){0};
    strings_add(&client->headers, "Accept: application/json");
    bool asks_for_delegation = false;
    JSON_EACH (setting, client->settings.values) {
        if (!text_starts_with(json_key(setting), HEADER_PREFIX) || !json_string(setting))
            continue;
        const char *name = json_key(setting) + strlen(HEADER_PREFIX);
        if (strpbrk(name, ":\r\n") || strpbrk(json_string(setting), "\r\n"))
            return error_set(err, EINVAL, "a header in the catalog's settings holds a line break");
        asks_for_delegation |= strcasecmp(name, DELEGATION_HEADER) == 0;
        if (*json_string(setting))
            strings_add_owned(&client->headers, mem_printf("%s: %s", name, json_string(setting)));
    }
    if (!asks_for_delegation)
        strings_add(&client->headers, DELEGATION_HEADER ": vended-credentials");
    return 0;
}

static int fetch_configuration(struct rest_client *client, struct error *err)
{
    SCOPED(buffer_free) struct buffer url = {0};
    const char *warehouse = settings_get(&client->settings, "warehouse");
    buffer_printf(&url, "%s/v1/config%s", client->uri, warehouse ? "?warehouse=" : "");
    http_escape(&url, warehouse ? warehouse : "", false);
    long status;
    AUTO(json_free)
    struct json *reply = rest_call(
        client, &(struct rest_request){.method = "GET", .kind = "config", .url = buffer_text(&url)},
        &status, err);
    if (!reply && status && err->code != EACCES && status < 500)
        return error_wrap(err, "the URL %s%s may be wrong", client->uri,
                          warehouse ? " or the warehouse" : "");
    if (!reply)
        return -1;

    struct json *merged = json_new_object();
    settings_merge(merged, json_get(reply, "defaults"));
    json_remove(merged, "uri");
    settings_merge(merged, client->settings.values);
    settings_merge(merged, json_get(reply, "overrides"));
    json_free(client->settings.values);
    client->settings.values = merged;
    JSON_EACH (endpoint, json_get(reply, "endpoints"))
        if (json_string(endpoint))
            strings_add(&client->endpoints, json_string(endpoint));
    return 0;
}

/* Servers give these two encoded already, so only what cannot be in a URL is encoded here. */
static char *encode_lightly(const char *text)
{
    struct buffer out = {0};
    for (; *text; text++) {
        if (strchr("%/:", *text))
            buffer_add_char(&out, *text);
        else
            http_escape(&out, (char[]){*text, '\0'}, false);
    }
    return buffer_take(&out);
}

static int set_base(struct rest_client *client, struct error *err)
{
    const char *moved = settings_get(&client->settings, "uri");
    AUTO(free) char *uri = normalise_uri(moved ? moved : client->uri);
    if (!uri || (text_starts_with(client->uri, "https:") && !text_starts_with(uri, "https:")))
        return error_set(err, EIO, "the REST catalog sends its clients to a URI that is not safe");
    const char *prefix = settings_get(&client->settings, "prefix");
    const char *separator = settings_get(&client->settings, "namespace-separator");
    AUTO(free) char *encoded = encode_lightly(prefix ? prefix + strspn(prefix, "/") : "");
    AUTO(free) char *base = mem_printf("%s/v1/%s", uri, encoded);
    client->base = without_end_slashes(base);
    client->separator = encode_lightly(separator ? separator : "%1F");
    return 0;
}

int rest_client_open(struct rest_client *client, const struct catalog_source *source,
                     struct error *err)
{
    if (!(client->uri = normalise_uri(source->uri)))
        return error_set(err, EINVAL, "a REST catalog's URL needs a host, and takes no query");
    if (settings_load(&client->settings, source->entry, is_same_uri, client->uri, err) < 0)
        return -1;
    if (settings_get(&client->settings, "ssl.client.cert"))
        return error_set(err, ENOTSUP, "client certificates (ssl.client) are not supported");
    if (!(client->auth = rest_auth_new(&client->settings, client->uri, err)) ||
        collect_headers(client, err) < 0 || fetch_configuration(client, err) < 0 ||
        collect_headers(client, err) < 0 ||
        store_check_settings(client->settings.values, err) < 0 ||
        rest_auth_configure_signing(client->auth, &client->settings, err) < 0)
        return -1;
    return set_base(client, err);
}

void rest_client_free(struct rest_client *client)
{
    rest_auth_free(client->auth);
    strings_free(&client->headers);
    strings_free(&client->endpoints);
    settings_free(&client->settings);
    free(client->separator);
    free(client->base);
    free(client->uri);
}
