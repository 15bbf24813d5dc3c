#include "store/remote/transfer.h"

#include "base/cancel.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/pool.h"

struct transfer {
    int (*run)(void *context, struct error *err);
    void *context;
    struct task *task;
    struct cancel_token ended;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t changed;
    enum { WORK_WANTED, WORK_RUNNING, WORK_DONE } state;
    unsigned failures;
    struct error failure; /* the last */
};

/* The lock is held before and after, but not meanwhile. */
static int run_here(struct transfer *work, struct error *err)
{
    work->state = WORK_RUNNING;
    pthread_mutex_unlock(&work->lock);
    int result = work->run(work->context, err);
    pthread_mutex_lock(&work->lock);
    work->state = result < 0 ? WORK_WANTED : WORK_DONE;
    if (result < 0 && err->code != EINTR) {
        work->failures++;
        work->failure = *err;
    }
    pthread_cond_broadcast(&work->changed);
    return result;
}

static int run_ahead(void *context, struct error *err)
{
    struct transfer *work = context;
    HOLD(&work->lock);
    return work->state == WORK_WANTED && !work->ended.requested ? run_here(work, err) : 0;
}

struct transfer *transfer_start(int (*run)(void *context, struct error *err), void *context,
                                bool ahead)
{
    struct transfer *work = NEW(struct transfer);
    work->run = run;
    work->context = context;
    pthread_mutex_init(&work->lock, NULL);
    pthread_cond_init(&work->changed, NULL);
    if (ahead) {
        struct cancel_token *outer = cancel_enter(&work->ended);
        work->task = task_start(POOL_IO, run_ahead, work);
        cancel_enter(outer);
    }
    return work;
}

int transfer_wait(struct transfer *work, struct error *err)
{
    HOLD(&work->lock);
    unsigned failures = work->failures;
    while (work->state == WORK_RUNNING) {
        if (cancel_check(err) < 0)
            return -1;
        lock_wait_ms(&work->changed, &work->lock, CANCEL_POLL_MS);
    }
    if (work->state == WORK_DONE)
        return 0;
    if (work->failures == failures)
        return run_here(work, err);
    *err = work->failure;
    return -1;
}

void transfer_cancel(struct transfer *work)
{
    cancel_request(&work->ended);
}

void transfer_end(struct transfer *work)
{
    struct error ignored;
    transfer_cancel(work);
    if (work->task)
        task_finish(work->task, &ignored);
    pthread_cond_destroy(&work->changed);
    pthread_mutex_destroy(&work->lock);
    free(work);
}
