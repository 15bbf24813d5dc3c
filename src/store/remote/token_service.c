#include "store/remote/token_service.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/limits.h"
#include "store/remote/setting.h"
#include "store/remote/xml.h"
#include "store/retry.h"

#define ATTEMPTS 3
#define LONGEST_LIFE_SECONDS (365 * SECONDS_PER_DAY)

/* AWS's STS says so with a status of 400 and a code. */
static bool asks_for_patience(const struct http_response *response)
{
    static const char *const codes[] = {"Throttling", "ThrottlingException", "RequestLimitExceeded",
                                        "TooManyRequestsException", "IDPCommunicationError"};
    if (response->status < 400)
        return false;
    SCOPED(arena_free) struct arena arena = {0};
    const struct xml *root = xml_parse(&arena, buffer_slice(&response->body));
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (text_equal(xml_text(xml_child(root, "Error"), "Code"), codes[i]))
            return true;
    return response->status == 429 || (response->status >= 500 && retry_after_ms(response) >= 0);
}

int token_service_ask(struct http_request request, const char *service,
                      struct http_response *response, struct error *err)
{
    request.body_limit = MIB;
    request.stall_ms = 5000;
    request.connect_ms = 2000;
    int64_t deadline_ms = clock_monotonic_ms() + retry_patience_ms();
    for (int attempt = 1, failures = 0;; attempt++) {
        http_response_free(response);
        int result = http_send(&request, response, err);
        if (result == 0 && asks_for_patience(response)) {
            int waited = retry_wait_out(response, attempt, deadline_ms, err);
            if (waited <= 0)
                return waited;
            continue;
        }
        bool passing =
            result < 0 ? err->code == EIO && !response->hopeless : response->status >= 500;
        if (!passing || ++failures == ATTEMPTS)
            return result < 0 ? error_wrap(err, "cannot get credentials from %s", service) : 0;
        if (cancel_backoff(failures, 100, 1000, err) < 0)
            return -1;
    }
}

int token_agent_ask(const char *method, const char *url, const char *header, const char *service,
                    struct http_response *response, struct error *err)
{
    SCOPED(strings_free) struct strings headers = {0};
    if (header)
        strings_add(&headers, header);
    struct http_request request = {
        .method = method, .url = url, .headers = &headers, .direct = true};
    if (token_service_ask(request, service, response, err) < 0)
        return -1;
    if (response->status != 200)
        return error_set(err, EACCES, "%s refused to give credentials (HTTP %ld)", service,
                         response->status);
    return 0;
}

void form_add(struct buffer *form, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(form, "%s%s=", form->size ? "&" : "", name);
    http_escape(form, value, false);
}

int oauth_reply_parse(const struct http_response *response, const char *service,
                      struct credentials *out, struct error *err)
{
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&response->body), err);
    const char *token = setting_text(reply, "access_token");
    if (response->status != 200 || !token) {
        /* Only the code: a description may quote a secret. */
        const char *code = setting_text(reply, "error");
        bool plain = code && !code[strspn(code, "abcdefghijklmnopqrstuvwxyz_")];
        return error_set(err, response->status >= 500 || response->status == 429 ? EIO : EACCES,
                         "%s gave no token (HTTP %ld, %.40s)", service, response->status,
                         plain ? code : "no code");
    }
    credentials_free(out);
    *out = (struct credentials){.token = mem_strdup(token), .source = service};
    /* Azure's agents give the numbers as strings, and some give only the second. */
    const char *life = setting_text(reply, "expires_in"), *end = setting_text(reply, "expires_on");
    int64_t seconds;
    if (life && slice_to_int64(slice_of(life), &seconds) && seconds > 0)
        out->expires_ms = clock_now_ms() + MIN(seconds, LONGEST_LIFE_SECONDS) * SECOND_MS;
    else if (end && slice_to_int64(slice_of(end), &seconds) && seconds > 0)
        out->expires_ms = MIN(seconds, INT64_MAX / SECOND_MS) * SECOND_MS;
    return 0;
}

int oauth_token_fetch(const char *url, const struct buffer *form, const char *ca_file,
                      const char *service, struct credentials *out, struct error *err)
{
    SCOPED(strings_free) struct strings headers = {0};
    strings_add(&headers, "Content-Type: application/x-www-form-urlencoded");
    struct http_request request = {.method = "POST",
                                   .url = url,
                                   .headers = &headers,
                                   .body = buffer_slice(form),
                                   .ca_file = ca_file};
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_service_ask(request, service, &response, err) < 0)
        return -1;
    return oauth_reply_parse(&response, service, out, err);
}

char *token_file_read(const char *path, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    if (file_read_all(path, MIB, &text, err) < 0)
        return NULL;
    struct slice token = slice_trim(buffer_slice(&text));
    return mem_printf("%.*s", SLICE_ARGS(token));
}
