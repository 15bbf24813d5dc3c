/* A short call that might block for good, made on a helper thread so that the caller need not. */
#ifndef BERGFS_FS_PROC_TIMED_CALL_H
#define BERGFS_FS_PROC_TIMED_CALL_H

#include <stdatomic.h>
#include <stdint.h>

/*
 * 1 if `run` finished in time, which runs out early once `*give_up` is above 0; 0 if it did not;
 * -1 if no thread could be started. Unless it finished, `context`, which is one block from malloc,
 * is no longer the caller's: it is freed once nothing uses it.
 */
int timed_call(void (*run)(void *context), void *context, int64_t patience_ms,
               const atomic_int *give_up);

#endif
