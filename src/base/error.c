#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *err, const char *cause)
{
    size_t used = strlen(err->message);
    snprintf(err->message + used, sizeof(err->message) - used, ": %s", cause);
}

/* Formats by way of a copy, since an argument may be the old message. */
static void set_message(struct error *err, const char *format, va_list arguments)
{
    char message[sizeof(err->message)];
    vsnprintf(message, sizeof(message), format, arguments);
    memcpy(err->message, message, strlen(message) + 1);
}

void error_fill(struct error *err, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set_message(err, format, arguments);
    va_end(arguments);
    err->code = code;
}

void error_fill_errno(struct error *err, const char *format, ...)
{
    int code = errno ? errno : EIO;
    va_list arguments;
    va_start(arguments, format);
    set_message(err, format, arguments);
    va_end(arguments);

    append(err, strerror(code));
    err->code = code;
}

void error_prepend(struct error *err, const char *format, ...)
{
    struct error cause = *err;
    va_list arguments;
    va_start(arguments, format);
    set_message(err, format, arguments);
    va_end(arguments);

    /* When both do not fit, the cause matters more than its context. */
    size_t room = sizeof(err->message) - strlen(cause.message);
    size_t most = room > 200 ? room - 3 : 200;
    if (strlen(err->message) > most)
        memcpy(err->message + most - 3, "...", 4);
    append(err, cause.message);
}
