#include "base/background_job.h"

#include <sys/queue.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"

#define THREAD_RETRY_MS 100

struct background_job {
    int (*run)(void *context, struct error *err);
    void *context;
    int64_t retry_ms;
    struct cancel_token cancel;

    LIST_ENTRY(background_job) link; /* among the waiting, while it is due and does not run */
    pthread_cond_t round_ended;
    int64_t due_ms;                       /* or FOREVER */
    int64_t asked_ms, answering_asked_ms; /* first requests for the next round and for this one */
    uint64_t rounds_begun, rounds_ended;
    bool failing, ending;
    struct error failure;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all jobs */
static pthread_cond_t timer_wake = PTHREAD_COND_INITIALIZER;
static LIST_HEAD(, background_job) waiting;
static bool has_timer;

struct background_job *background_job_new(int (*run)(void *context, struct error *err),
                                          void *context, int64_t retry_ms)
{
    struct background_job *job = NEW(struct background_job);
    *job = (struct background_job){run,
                                   context,
                                   retry_ms,
                                   .round_ended = PTHREAD_COND_INITIALIZER,
                                   .due_ms = FOREVER,
                                   .asked_ms = FOREVER};
    return job;
}

static bool is_running(const struct background_job *job)
{
    return job->rounds_begun != job->rounds_ended;
}

static void set_due(struct background_job *job, int64_t due_ms);

static void end_round(struct background_job *job, const struct error *failure, int64_t retry_ms)
{
    if ((job->failing = failure))
        job->failure = *failure;
    int64_t due_ms = MIN(job->due_ms, failure ? clock_monotonic_ms() + retry_ms : FOREVER);
    job->due_ms = FOREVER;
    job->rounds_ended++;
    pthread_cond_broadcast(&job->round_ended);
    set_due(job, due_ms);
}

static void *run_round(void *context)
{
    struct background_job *job = context;
    struct error err;
    cancel_enter(&job->cancel);
    int result = job->run(job->context, &err);
    HOLD(&lock);
    end_round(job, result < 0 ? &err : NULL, job->retry_ms);
    return NULL;
}

static void begin_round(struct background_job *job)
{
    LIST_REMOVE(job, link);
    job->answering_asked_ms = job->asked_ms;
    job->due_ms = job->asked_ms = FOREVER;
    job->rounds_begun++;
    if (!thread_start(NULL, run_round, job))
        end_round(job, &(struct error){EIO, "cannot start a thread"}, THREAD_RETRY_MS);
}

static void *run_timer(void *unused)
{
    HOLD(&lock);
    while (!LIST_EMPTY(&waiting)) {
        int64_t now_ms = clock_monotonic_ms(), next_ms = FOREVER;
        for (struct background_job *job = LIST_FIRST(&waiting), *next; job; job = next) {
            next = LIST_NEXT(job, link);
            if (job->due_ms <= now_ms)
                begin_round(job);
            next_ms = MIN(next_ms, job->due_ms);
        }
        if (next_ms < FOREVER)
            lock_wait_ms(&timer_wake, &lock, next_ms - now_ms);
    }
    has_timer = false;
    return unused;
}

/* Only ever brings it forward. */
static void set_due(struct background_job *job, int64_t due_ms)
{
    if (due_ms >= job->due_ms || job->ending)
        return;
    if (job->due_ms == FOREVER && !is_running(job))
        LIST_INSERT_HEAD(&waiting, job, link);
    job->due_ms = due_ms;
    if (is_running(job))
        return;
    if (due_ms <= clock_monotonic_ms())
        begin_round(job);
    else if (!has_timer)
        has_timer = thread_start(NULL, run_timer, NULL);
    else
        pthread_cond_signal(&timer_wake);
}

void background_job_schedule(struct background_job *job, int64_t delay_ms)
{
    HOLD(&lock);
    set_due(job, clock_monotonic_ms() + delay_ms);
}

void background_job_hurry(struct background_job *job)
{
    HOLD(&lock);
    if (!job->failing && !is_running(job))
        set_due(job, 0);
}

int background_job_run(struct background_job *job, int64_t patience_ms, struct error *err)
{
    HOLD(&lock);
    uint64_t round = job->rounds_begun + 1;
    job->asked_ms = MIN(job->asked_ms, clock_monotonic_ms());
    int64_t left_ms,
        since_ms = MIN(job->asked_ms, is_running(job) ? job->answering_asked_ms : FOREVER);
    set_due(job, 0);
    while (job->rounds_ended < round &&
           (left_ms = since_ms + patience_ms - clock_monotonic_ms()) > 0) {
        if (cancel_check(err) < 0)
            return -1;
        lock_wait_ms(&job->round_ended, &lock, MIN(left_ms, CANCEL_POLL_MS));
    }
    if (job->failing)
        *err = job->failure;
    return job->failing ? -1 : 0;
}

bool background_job_is_failing(struct background_job *job)
{
    HOLD(&lock);
    return job->failing;
}

void background_job_cancel(struct background_job *job)
{
    cancel_request(&job->cancel);
}

void background_job_free(struct background_job *job)
{
    HOLD(&lock);
    job->ending = true;
    if (job->due_ms < FOREVER && !is_running(job))
        LIST_REMOVE(job, link);
    job->due_ms = FOREVER;
    while (is_running(job))
        pthread_cond_wait(&job->round_ended, &lock);
    pthread_cond_signal(&timer_wake);
    pthread_cond_destroy(&job->round_ended);
    free(job);
}
