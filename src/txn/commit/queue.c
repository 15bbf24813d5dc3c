/*
 * The queue has no thread. One of the waiting writers leads: it takes the transactions that wait,
 * makes one attempt for all of them, and hands back their verdicts. Whoever is still open then
 * leads the next attempt. A transaction belongs to the leader while it is in flight, else to its
 * writer.
 *
 * Writers in a loop come back one by one. Were the first to go ahead, it would pay for a metadata
 * write alone while the rest wait, so the leader admits latecomers for as long as they keep coming.
 */
#include "txn/commit/queue.h"

#include "base/clock.h"
#include "base/lock.h"
#include "txn/commit/pacing.h"

#define MOST_IN_BATCH 64
#define MOST_PATIENCE_MS 4

struct waiter {
    struct transaction *transaction;
    struct waiter *next;
    bool in_flight;
    pthread_cond_t wake;
};

struct commit_queue {
    struct table *table;
    int64_t timeout_ms;

    pthread_mutex_t lock;
    struct waiter *waiters; /* oldest first; under `lock`, as are the next four */
    size_t waiter_count;
    struct waiter *leader;
    struct cancel_token shared_token; /* of an attempt for several writers */
    int64_t not_before_ms;            /* the next attempt */

    /* The leader's. */
    struct built_list last_list;
    struct pacing pacing;
    size_t crowd;        /* the writers in the queue when the last attempt ended */
    int64_t patience_ms; /* for each of them to come back: a small part of that attempt's time */

    pthread_mutex_t lister_lock;
    pending_lister *lister;
    void *lister_context;
};

struct commit_queue *commit_queue_new(struct table *table, int64_t timeout_ms)
{
    struct commit_queue *queue = NEW(struct commit_queue);
    queue->table = table;
    queue->timeout_ms = timeout_ms;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->lister_lock, NULL);
    return queue;
}

void commit_queue_free(struct commit_queue *queue)
{
    if (!queue)
        return;
    built_list_free(&queue->last_list);
    pthread_mutex_destroy(&queue->lock);
    pthread_mutex_destroy(&queue->lister_lock);
    free(queue);
}

struct table *commit_queue_table(const struct commit_queue *queue)
{
    return queue->table;
}

int64_t commit_queue_timeout_ms(const struct commit_queue *queue)
{
    return queue->timeout_ms;
}

void commit_queue_set_pending_lister(struct commit_queue *queue, pending_lister *lister,
                                     void *context)
{
    HOLD(&queue->lister_lock);
    queue->lister = lister;
    queue->lister_context = context;
}

int commit_queue_list_pending(struct commit_queue *queue, struct strings *paths, struct error *err)
{
    HOLD(&queue->lister_lock);
    return queue->lister ? queue->lister(queue->lister_context, paths, err) : 0;
}

static bool is_cancelled(const struct transaction *transaction)
{
    return transaction->cancel && atomic_load(&transaction->cancel->requested);
}

/* A table is created by one transaction; the others follow once it is there. */
static bool goes_alone(const struct transaction *transaction)
{
    return transaction->alone ||
           (!transaction->intent.base->metadata && !transaction->result.attempts);
}

static bool is_unserved(const struct waiter *waiter)
{
    return !waiter->in_flight && waiter->transaction->result.status == COMMIT_PENDING;
}

/* Leaves out those who have their verdict and are about to go. */
static size_t count_writers(const struct commit_queue *queue)
{
    size_t count = 0;
    for (const struct waiter *waiter = queue->waiters; waiter; waiter = waiter->next)
        count += waiter->in_flight || is_unserved(waiter);
    return count;
}

/* Once the head is chosen, a transaction that may have seen a later one has to wait. */
static bool may_join(const struct waiter *waiter, const struct table_version *head)
{
    const struct transaction *transaction = waiter->transaction;
    return is_unserved(waiter) && !goes_alone(transaction) && !is_cancelled(transaction) &&
           (!head || (transaction->intent.base == head && !transaction->result.attempts));
}

/* `head` is NULL at the start of an attempt. True if the batch has grown. */
static bool gather(struct commit_queue *queue, struct batch *batch,
                   const struct table_version *head)
{
    size_t count = batch->transactions.count;
    for (struct waiter *waiter = queue->waiters; waiter; waiter = waiter->next) {
        bool has_room = batch->admit && batch->transactions.count < MOST_IN_BATCH;
        if ((waiter == queue->leader && !head) || (has_room && may_join(waiter, head))) {
            waiter->in_flight = true;
            VECTOR_PUSH(&batch->transactions, waiter->transaction);
        }
    }
    if (batch->transactions.count > 1)
        cancel_enter(&queue->shared_token);
    return batch->transactions.count > count;
}

static bool admit_latecomers(void *context, struct batch *batch, const struct table_version *head)
{
    struct commit_queue *queue = context;
    HOLD(&queue->lock);
    while (!gather(queue, batch, head))
        if (count_writers(queue) >= MIN(queue->crowd, MOST_IN_BATCH) ||
            !lock_wait_ms(&queue->leader->wake, &queue->lock, queue->patience_ms))
            return false;
    return true;
}

static void wake_next_leader(struct commit_queue *queue)
{
    for (struct waiter *waiter = queue->waiters; waiter; waiter = waiter->next) {
        if (is_unserved(waiter)) {
            pthread_cond_signal(&waiter->wake);
            return;
        }
    }
}

static void hand_back(struct commit_queue *queue, int64_t now_ms)
{
    wake_next_leader(queue); /* first, so that it gets a core before those who go home */
    for (struct waiter *waiter = queue->waiters; waiter; waiter = waiter->next) {
        struct transaction *transaction = waiter->transaction;
        if (!waiter->in_flight)
            continue;
        if (transaction->result.status == COMMIT_PENDING && now_ms >= transaction->deadline_ms &&
            transaction->error.code != EINTR) {
            error_prepend(&transaction->error, "gave up after %d attempts",
                          transaction->result.attempts);
            transaction_give_up(transaction);
        }
        waiter->in_flight = false;
        pthread_cond_signal(&waiter->wake);
    }
}

/* Called and returns with the lock held. */
static void lead(struct commit_queue *queue, struct waiter *leader)
{
    int64_t began_ms = clock_monotonic_ms();
    struct batch batch = {
        .table = queue->table,
        .reload = pacing_expects_news(&queue->pacing, began_ms),
        .last_list = &queue->last_list,
        .admit = goes_alone(leader->transaction) ? NULL : admit_latecomers,
        .admit_context = queue,
    };
    if (began_ms - queue->pacing.ended_ms > queue->patience_ms)
        queue->crowd = 0;
    queue->leader = leader;
    atomic_store(&queue->shared_token.requested, false);
    gather(queue, &batch, NULL);
    pthread_mutex_unlock(&queue->lock);

    enum publish_outcome outcome = batch_run(&batch);
    int64_t pause_ms = pacing_pause_ms(&queue->pacing, &batch, outcome, began_ms);
    cancel_enter(leader->transaction->cancel);
    free(batch.transactions.items);

    pthread_mutex_lock(&queue->lock);
    int64_t now_ms = clock_monotonic_ms();
    queue->not_before_ms = now_ms + pause_ms;
    queue->crowd = count_writers(queue);
    queue->patience_ms = MIN((now_ms - began_ms) / 4, MOST_PATIENCE_MS);
    queue->leader = NULL;
    hand_back(queue, now_ms);
}

/* One writer's Ctrl-C ends a shared attempt that is slow. The others are then tried again. */
static void watch_for_cancel(struct commit_queue *queue, const struct waiter *waiter)
{
    if (waiter->in_flight &&
        (is_cancelled(waiter->transaction) || is_cancelled(queue->leader->transaction)))
        cancel_request(&queue->shared_token);
}

/* Together, the waiters wake about once a millisecond at most. */
static int64_t poll_ms(const struct commit_queue *queue)
{
    return MAX(CANCEL_POLL_MS, (int64_t)queue->waiter_count);
}

static void wait_for_verdict(struct commit_queue *queue, struct waiter *waiter)
{
    struct transaction *transaction = waiter->transaction;
    while (waiter->in_flight || transaction->result.status == COMMIT_PENDING) {
        int64_t pause_ms = queue->not_before_ms - clock_monotonic_ms();
        if (!waiter->in_flight && cancel_check(&transaction->error) < 0)
            transaction_give_up(transaction);
        else if (!queue->leader && pause_ms <= 0)
            lead(queue, waiter);
        else if (!lock_wait_ms(&waiter->wake, &queue->lock,
                               queue->leader ? poll_ms(queue) : MIN(pause_ms, CANCEL_POLL_MS)))
            watch_for_cancel(queue, waiter);
    }
}

/* NULL gives the end of the list. */
static struct waiter **link_to(struct commit_queue *queue, const struct waiter *waiter)
{
    struct waiter **link = &queue->waiters;
    while (*link && *link != waiter)
        link = &(*link)->next;
    return link;
}

void commit_queue_run(struct commit_queue *queue, struct transaction *transaction)
{
    struct waiter waiter = {.transaction = transaction, .wake = PTHREAD_COND_INITIALIZER};
    transaction->result.status = COMMIT_PENDING;
    HOLD(&queue->lock);
    *link_to(queue, NULL) = &waiter;
    queue->waiter_count++;
    if (queue->leader)
        pthread_cond_signal(&queue->leader->wake);
    wait_for_verdict(queue, &waiter);
    *link_to(queue, &waiter) = waiter.next;
    queue->waiter_count--;
    if (!queue->leader)
        wake_next_leader(queue);
    pthread_cond_destroy(&waiter.wake);
}
