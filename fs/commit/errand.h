/* A short call that might block for good, made on a helper thread so that the caller need not. */
#ifndef BERGFS_FS_COMMIT_ERRAND_H
#define BERGFS_FS_COMMIT_ERRAND_H

#include <stdbool.h>
#include <stdint.h>

/*
 * True if `run` finished in time. If not, `context`, which is one block from malloc, is no longer
 * the caller's: it is freed when `run` returns.
 */
bool errand_run(void (*run)(void *context), void *context, int64_t patience_ms);

#endif
