/* Shared libraries that are loaded when first needed, since they would slow every mount's start. */
#ifndef BERGFS_BASE_LIBRARY_H
#define BERGFS_BASE_LIBRARY_H

#include <stdbool.h>

#include "base/error.h"

/* Given one list of functions, these make a struct's members and the names that fill them. */
#define LIBRARY_POINTER(function)                                                                  \
    __typeof__(function) *function; // NOLINT(bugprone-macro-parentheses)
#define LIBRARY_NAME(function) #function,

struct library {
    const char *file;
    const char *const *names; /* ends with NULL */
    void *functions;          /* a struct with a pointer for each name */
    bool is_loaded;
};

/* Fills `functions`, once. EIO if the library cannot be had now. Thread-safe. */
int library_load(struct library *library, struct error *err);

#endif
