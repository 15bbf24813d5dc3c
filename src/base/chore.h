/* Background work on demand, one round at a time, on a thread that exists only meanwhile. */
#ifndef BERGFS_BASE_CHORE_H
#define BERGFS_BASE_CHORE_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* `run` returns true to be run again after `repeat_ms`. */
struct chore *chore_new(bool (*run)(void *context), void *context, int64_t repeat_ms);
/* Cancels a round that is under way (base/cancel.h) and waits for it. */
void chore_free(struct chore *chore);
/*
 * Asks for a round and waits for it, until `patience_ms` after the oldest unanswered request: so a
 * round that hangs holds up only the first callers. Thread-safe.
 */
void chore_request(struct chore *chore, int64_t patience_ms);

#endif
