#include "fs/core/wait_queue.h"

#include <stddef.h>

#include "base/lock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all below, and all waiters */
static pthread_cond_t resumed = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, waiter) waiters = TAILQ_HEAD_INITIALIZER(waiters);
static size_t resuming;
static bool closed;

enum wait_outcome waiter_begin(struct waiter *waiter, struct wait_ticket ticket)
{
    HOLD(&lock);
    if (waiter->withdrawn || closed)
        return WAIT_WITHDRAWN;
    if (ticket.wakings != ticket.queue->wakings)
        return WAIT_NEEDLESS;
    waiter->ticket = ticket;
    TAILQ_INSERT_TAIL(&waiters, waiter, link);
    return WAIT_BEGUN;
}

static void leave_queue(struct waiter *waiter)
{
    TAILQ_REMOVE(&waiters, waiter, link);
    waiter->ticket.queue = NULL;
}

bool waiter_withdraw(struct waiter *waiter)
{
    HOLD(&lock);
    waiter->withdrawn = true;
    if (!waiter->ticket.queue)
        return false;
    leave_queue(waiter);
    return true;
}

/* One that began before the queue's last waking; of any queue once they are closed, or for NULL. */
static struct waiter *take_woken(const struct wait_queue *queue)
{
    struct waiter *waiter = TAILQ_FIRST(&waiters);
    while (waiter && !closed && queue &&
           (waiter->ticket.queue != queue || waiter->ticket.wakings == queue->wakings))
        waiter = TAILQ_NEXT(waiter, link);
    if (waiter)
        leave_queue(waiter);
    return waiter;
}

/* With the lock held. The others stay in the queue meanwhile, where they can be withdrawn. */
static void resume_woken(const struct wait_queue *queue)
{
    resuming++;
    for (struct waiter *waiter; (waiter = take_woken(queue));) {
        pthread_mutex_unlock(&lock);
        waiter->resume(waiter);
        pthread_mutex_lock(&lock);
    }
    resuming--;
    pthread_cond_broadcast(&resumed);
}

void wait_queue_wake(struct wait_queue *queue)
{
    HOLD(&lock);
    queue->wakings++;
    resume_woken(queue);
}

void wait_queues_close(void)
{
    HOLD(&lock);
    closed = true;
    resume_woken(NULL);
    while (resuming)
        pthread_cond_wait(&resumed, &lock);
}
