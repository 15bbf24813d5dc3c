/* A short call that might block for good, made on a helper thread so that the caller need not. */
#ifndef BERGFS_FS_PROC_TIMED_CALL_H
#define BERGFS_FS_PROC_TIMED_CALL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * True if `run` finished in time, which runs out early once `*give_up` is above 0. If not,
 * `context`, which is one block from malloc, is no longer the caller's: it is freed when `run`
 * returns.
 */
bool timed_call(void (*run)(void *context), void *context, int64_t patience_ms,
                const atomic_int *give_up);

#endif
