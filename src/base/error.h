/* Failures: an errno plus a sentence that names the cause. */
#ifndef BERGFS_BASE_ERROR_H
#define BERGFS_BASE_ERROR_H

#include <errno.h>

/*
 * A function that can fail takes a `struct error *` last and returns -1 (or NULL) after filling it
 * in. On success the error is left unspecified.
 */
struct error {
    int code; /* a positive errno */
    char message[1020];
};

#define PRINTF_LIKE(format_index, first_index)                                                     \
    __attribute__((format(printf, format_index, first_index)))

void error_fill(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3, 4);
void error_fill_errno(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_prepend(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int error_result(void)
{
    return -1;
}

/* Each gives -1, visibly to static analysis, so that `return error_set(...)` ends a function. */
#define error_set(err, code, ...) (error_fill(err, code, __VA_ARGS__), error_result())
/* Takes the code from errno and appends ": <strerror>". */
#define error_errno(err, ...) (error_fill_errno(err, __VA_ARGS__), error_result())
/* Puts "<context>: " before the message and keeps the code. */
#define error_wrap(err, ...) (error_prepend(err, __VA_ARGS__), error_result())

#endif
