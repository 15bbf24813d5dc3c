/* Runs rounds of work on a thread that lives only while work waits, and retries those that fail. */
#ifndef BERGFS_TXN_JOURNAL_PUBLISHER_H
#define BERGFS_TXN_JOURNAL_PUBLISHER_H

#include "base/error.h"
#include "base/lock.h"

/* The owner's lock guards all of it, and is held for each call below and each callback. */
struct publisher {
    pthread_mutex_t *lock;
    int64_t interval_ms;
    bool (*has_work)(void *context);
    int (*run_round)(void *context, struct error *err); /* may drop the lock meanwhile */
    void *context;
    pthread_cond_t changed; /* the owner initialises this and all above; the rest starts as zero */

    pthread_t thread;
    bool running, joinable, stopping;
    int64_t due_ms;
    uint64_t rounds_begun, rounds_ended;
    bool failing; /* the last round did, with this error */
    struct error failure;
};

enum patience {
    WAIT_TO_THE_END,
    WAIT_UNLESS_FAILING, /* only briefly if the last round failed */
};

/* Has a round begin within the interval; if `urgent`, at once unless one runs or the last failed.
 */
void publisher_schedule(struct publisher *publisher, bool urgent);
/* For when work has gone without a round. */
void publisher_wake(struct publisher *publisher);
/* Waits for a round that begins after now. Fails if work is left because the last round failed. */
int publisher_await_round(struct publisher *publisher, enum patience patience, struct error *err);
/* Ends the thread, and runs a last round if work waits. */
void publisher_finish(struct publisher *publisher);

#endif
