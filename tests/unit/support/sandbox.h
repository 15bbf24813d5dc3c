/* A temporary directory for one test. */
#ifndef BERGFS_TESTS_SANDBOX_H
#define BERGFS_TESTS_SANDBOX_H

#include <stdbool.h>

#include "tests/unit/support/check.h"

int sandbox_create(void **state);
int sandbox_remove(void **state);
#define sandbox_test(test) cmocka_unit_test_setup_teardown(test, sandbox_create, sandbox_remove)

/* The absolute path of a name in it ("" for itself), valid to the end of the test. */
const char *sandbox_path(const char *name);
/* Makes directories as needed. */
void sandbox_write(const char *name, const char *content);
void sandbox_link(const char *name, const char *target);
bool sandbox_has(const char *name);

#endif
