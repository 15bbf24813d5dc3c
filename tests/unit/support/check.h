/* cmocka, with assertions that show a `struct error`. */
#ifndef BERGFS_TESTS_CHECK_H
#define BERGFS_TESTS_CHECK_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* Lets static analysis know that a failed assertion does not return. */
_Noreturn void check_failed(const char *file, int line, const char *what, const char *message);
void check_error(const char *file, int line, const struct error *err, int code, const char *words);

/* `condition` holds, else the test fails with the message in `err`. */
#define assert_ok(condition, err)                                                                  \
    ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition, (err).message))

/* `failed` holds, and `err` has this code and these words. */
#define assert_error(failed, err, code, words)                                                     \
    ((failed) ? check_error(__FILE__, __LINE__, &(err), code, words)                               \
              : check_failed(__FILE__, __LINE__, #failed, "it succeeded"))

/* A seeded generator (SplitMix64). */
uint64_t next_random(uint64_t *state);

#endif
