#include "txn/journal/publisher.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/memory.h"

#define RETRY_MS 1000
#define BRIEF_PATIENCE_MS 100
#define LEAST_PAUSE_MS (BRIEF_PATIENCE_MS / 2) /* after a round that failed */

static bool has_work(const struct publisher *publisher)
{
    return publisher->has_work(publisher->context);
}

void publisher_wake(struct publisher *publisher)
{
    pthread_cond_broadcast(&publisher->changed);
}

static void run_round(struct publisher *publisher)
{
    publisher->rounds_begun++;
    publisher->due_ms = clock_monotonic_ms() + publisher->interval_ms;
    struct error err;
    publisher->failing = publisher->run_round(publisher->context, &err) < 0;
    if (publisher->failing) {
        int64_t now_ms = clock_monotonic_ms();
        publisher->failure = err;
        publisher->due_ms = MAX(MIN(publisher->due_ms, now_ms + RETRY_MS), now_ms + LEAST_PAUSE_MS);
    }
    publisher->rounds_ended++;
    publisher_wake(publisher);
}

static void *run_rounds(void *context)
{
    struct publisher *publisher = context;
    HOLD(publisher->lock);
    while (has_work(publisher) && !publisher->stopping) {
        int64_t wait_ms = publisher->due_ms - clock_monotonic_ms();
        if (wait_ms > 0)
            lock_wait_ms(&publisher->changed, publisher->lock, wait_ms);
        else
            run_round(publisher);
    }
    publisher->running = false;
    publisher_wake(publisher);
    return NULL;
}

static void schedule_within(struct publisher *publisher, int64_t delay_ms)
{
    int64_t due_ms = clock_monotonic_ms() + delay_ms;
    if (!publisher->running) {
        if (publisher->joinable)
            pthread_join(publisher->thread, NULL);
        publisher->due_ms = due_ms;
        publisher->running = publisher->joinable =
            thread_start(&publisher->thread, run_rounds, publisher);
    } else if (due_ms < publisher->due_ms) {
        publisher->due_ms = due_ms;
        publisher_wake(publisher);
    }
}

void publisher_schedule(struct publisher *publisher, bool urgent)
{
    bool is_ready = !publisher->failing && publisher->rounds_begun == publisher->rounds_ended;
    schedule_within(publisher, urgent && is_ready ? 0 : publisher->interval_ms);
}

int publisher_await_round(struct publisher *publisher, enum patience patience, struct error *err)
{
    if (!has_work(publisher))
        return 0;
    uint64_t round = publisher->rounds_begun + 1;
    int64_t deadline_ms = patience == WAIT_UNLESS_FAILING && publisher->failing
                              ? clock_monotonic_ms() + BRIEF_PATIENCE_MS
                              : INT64_MAX;
    schedule_within(publisher, 0);
    if (!publisher->running)
        return error_set(err, EIO, "cannot start a thread for the checkpoint");
    while (publisher->running && publisher->rounds_ended < round &&
           clock_monotonic_ms() < deadline_ms) {
        if (cancel_check(err) < 0)
            return -1;
        lock_wait_ms(&publisher->changed, publisher->lock, CANCEL_POLL_MS);
    }
    *err = publisher->failure;
    return publisher->failing && has_work(publisher) ? -1 : 0;
}

void publisher_finish(struct publisher *publisher)
{
    publisher->stopping = true;
    publisher_wake(publisher);
    if (publisher->joinable) {
        pthread_mutex_unlock(publisher->lock);
        pthread_join(publisher->thread, NULL);
        pthread_mutex_lock(publisher->lock);
    }
    if (has_work(publisher))
        run_round(publisher);
}
