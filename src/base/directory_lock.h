/* An exclusive lock on a directory, among daemons that may run on several hosts. */
#ifndef BERGFS_BASE_DIRECTORY_LOCK_H
#define BERGFS_BASE_DIRECTORY_LOCK_H

#include <stdbool.h>

#include "base/error.h"

/*
 * On a network filesystem only the lock on a file inside reaches other hosts. The one on the
 * directory itself is what 1.0.0 takes and looks for.
 */
struct directory_lock {
    int directory, file;
};

#define DIRECTORY_UNLOCKED ((struct directory_lock){-1, -1})

/* EBUSY if another has it, unless this `waits`. */
int directory_lock_take(struct directory_lock *lock, const char *directory, bool waits,
                        struct error *err);
void directory_lock_release(struct directory_lock *lock);
/* For a directory that nobody will use again. */
void directory_lock_remove_file(const char *directory);

#endif
