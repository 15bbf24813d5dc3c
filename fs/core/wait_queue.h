/* Requests that wait for an event, and hold no thread meanwhile. Thread-safe. */
#ifndef BERGFS_FS_CORE_WAIT_QUEUE_H
#define BERGFS_FS_CORE_WAIT_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Zero is empty. It must outlive its waiters. */
struct wait_queue {
    _Atomic uint64_t wakings;
};

/* Taken before looking whether the event has come, so that none is missed in between. */
struct wait_ticket {
    struct wait_queue *queue;
    uint64_t wakings;
};

/* Zero but for `resume`, which is called once it is woken, and then owns it. */
struct waiter {
    void (*resume)(struct waiter *waiter);
    /* Private. */
    TAILQ_ENTRY(waiter) link;
    struct wait_ticket ticket; /* its queue is NULL unless it waits */
    bool withdrawn;
};

enum wait_outcome { WAIT_BEGUN, WAIT_NEEDLESS, WAIT_WITHDRAWN };

static inline struct wait_ticket wait_ticket_of(struct wait_queue *queue)
{
    return (struct wait_ticket){queue, queue->wakings};
}

/* After WAIT_BEGUN the waiter is no longer the caller's. */
enum wait_outcome waiter_begin(struct waiter *waiter, struct wait_ticket ticket);
/* True if it was waiting, and is now the caller's. Either way it will not wait again. */
bool waiter_withdraw(struct waiter *waiter);
/* Resumes the waiters one after another, on this thread. */
void wait_queue_wake(struct wait_queue *queue);
/* When the mount ends: resumes every waiter, lets none begin, and waits until all have returned. */
void wait_queues_close(void);

#endif
