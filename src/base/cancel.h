/* Cancellation. A thread works under at most one token, and pool tasks inherit it. */
#ifndef BERGFS_BASE_CANCEL_H
#define BERGFS_BASE_CANCEL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* How often a thread that waits looks at its token. */
#define CANCEL_POLL_MS 20

/* Zero is "go on". */
struct cancel_token {
    atomic_bool requested;
};

/* From any thread. */
void cancel_request(struct cancel_token *token);
/* Sets this thread's token (NULL for none) and returns the one to put back. */
struct cancel_token *cancel_enter(struct cancel_token *token);
struct cancel_token *cancel_current(void);
bool cancel_requested(void);
/* Both fail with EINTR once this thread's token is cancelled. */
int cancel_check(struct error *err);
int cancel_sleep_ms(int64_t duration_ms, struct error *err);
/* Sleeps for a random time below min(`first_ms` * 2^`attempt`, `most_ms`). */
int cancel_backoff(int attempt, int64_t first_ms, int64_t most_ms, struct error *err);

#endif
