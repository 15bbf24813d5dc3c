/*
 * Keeps some descriptors free for finishing what has been promised. The kernel gives out the lowest
 * free number, so if whatever lasts is refused a high one, the high ones stay for passing needs.
 */
#ifndef BERGFS_BASE_DESCRIPTORS_H
#define BERGFS_BASE_DESCRIPTORS_H

#include <stdbool.h>

#include "base/error.h"

/* Whether half of them are in use, so that what can be given back should be. */
bool descriptors_are_scarce(void);

/* A commit may begin while half of the reserve is left, an open file only while all of it is. */
enum descriptor_use { DESCRIPTORS_FOR_FILE = 1, DESCRIPTORS_FOR_COMMIT = 2 };

/* Before taking something on. ENFILE if too few are left. */
int descriptors_check(enum descriptor_use use, struct error *err);

#endif
