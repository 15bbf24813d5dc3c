#include "store/remote/refusal.h"

#include <stdio.h>

#include "store/retry.h"

static struct known_error classify(const struct error_dialect *dialect,
                                   const struct remote_call *call)
{
    for (const struct known_error *known = dialect->known; known->code; known++)
        if (text_equal(known->code, call->code))
            return *known;
    long status = call->response.status;
    if (status == 507)
        return (struct known_error){.errno_code = ENOSPC, .sentence = "the store is full"};
    if (status == 429)
        return (struct known_error){
            .errno_code = EIO, .remedy = REMEDY_WAIT, .sentence = "the store is overloaded"};
    if ((status >= 500 && status != 501) || status == 408 || status == 409)
        return (struct known_error){
            .errno_code = EIO, .remedy = REMEDY_TRY_AGAIN, .sentence = "the store is unavailable"};
    if (status == 404 && text_equal(call->method, "HEAD"))
        return (struct known_error){"", ENOENT, REMEDY_NONE, false, "there is no such object"};
    if (status == 401 || status == 403)
        return (struct known_error){.errno_code = EACCES,
                                    .remedy = status == 401 ? REMEDY_RENEW : REMEDY_NONE,
                                    .about_credentials = true,
                                    .sentence = "access is denied"};
    bool understood = *call->code || status == 412 || status == 416;
    return (struct known_error){.errno_code = EIO,
                                .sentence = understood ? "the store refused the request"
                                                       : dialect->stranger};
}

/* A server's words, unless they hold a secret or would break a line of the log. */
static const char *quotable(const char *text, const struct credentials *credentials)
{
    if (!text || credentials_appear_in(credentials, text) || strpbrk(text, "\r\n\033"))
        return "";
    return text;
}

enum remedy refusal_explain(const struct error_dialect *dialect, struct remote_call *call,
                            const char *code, const char *message,
                            const struct credentials *credentials, struct error *err)
{
    snprintf(call->code, sizeof call->code, "%s", quotable(code, credentials));
    struct known_error known = classify(dialect, call);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, known.sentence);
    if (known.about_credentials && credentials->source)
        buffer_printf(&text, " (credentials from %s)", credentials->source);
    else if (known.about_credentials)
        buffer_printf(&text, " without credentials; %s", dialect->advice);
    if (!known.code) {
        message = quotable(message, credentials);
        buffer_printf(&text, " (HTTP %ld%s%s%s%.200s)", call->response.status,
                      *call->code ? " " : "", call->code, *message ? ": " : "", message);
    }
    error_fill(err, known.errno_code, "%s", buffer_text(&text));
    if (known.remedy == REMEDY_TRY_AGAIN && retry_after_ms(&call->response) >= 0)
        return REMEDY_WAIT;
    return known.remedy;
}
