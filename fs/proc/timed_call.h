/* A short call that might block for good, made on a helper thread so that the caller need not. */
#ifndef BERGFS_FS_PROC_TIMED_CALL_H
#define BERGFS_FS_PROC_TIMED_CALL_H

#include <stdbool.h>
#include <stdint.h>

/*
 * True if `run` finished in time. If not, `context`, which is one block from malloc, is no longer
 * the caller's: it is freed when `run` returns.
 */
bool timed_call(void (*run)(void *context), void *context, int64_t patience_ms);

#endif
