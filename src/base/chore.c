#include "base/chore.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"

struct chore {
    bool (*run)(void *context);
    void *context;
    int64_t repeat_ms;
    struct cancel_token stop;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    bool has_thread;
    uint64_t requested, answered;
    int64_t waiting_since_ms;
};

struct chore *chore_new(bool (*run)(void *context), void *context, int64_t repeat_ms)
{
    struct chore *chore = NEW(struct chore);
    chore->run = run;
    chore->context = context;
    chore->repeat_ms = repeat_ms;
    pthread_mutex_init(&chore->lock, NULL);
    pthread_cond_init(&chore->changed, NULL);
    return chore;
}

static void *run_rounds(void *context)
{
    struct chore *chore = context;
    cancel_enter(&chore->stop);
    HOLD(&chore->lock);
    for (bool again = false;
         !cancel_requested() && (again || chore->answered < chore->requested);) {
        uint64_t answering = chore->requested;
        pthread_mutex_unlock(&chore->lock);
        again = chore->run(chore->context);
        pthread_mutex_lock(&chore->lock);
        chore->answered = answering;
        pthread_cond_broadcast(&chore->changed);
        if (again && chore->answered == chore->requested && !cancel_requested())
            lock_wait_ms(&chore->changed, &chore->lock, chore->repeat_ms);
    }
    chore->has_thread = false;
    pthread_cond_broadcast(&chore->changed);
    return NULL;
}

void chore_request(struct chore *chore, int64_t patience_ms)
{
    HOLD(&chore->lock);
    if (chore->answered == chore->requested)
        chore->waiting_since_ms = clock_monotonic_ms();
    uint64_t request = ++chore->requested;
    int64_t deadline_ms = chore->waiting_since_ms + patience_ms;
    if (!chore->has_thread)
        chore->has_thread = thread_start(NULL, run_rounds, chore);
    pthread_cond_broadcast(&chore->changed);
    while (chore->answered < request &&
           lock_wait_ms(&chore->changed, &chore->lock, deadline_ms - clock_monotonic_ms()))
        continue;
}

void chore_free(struct chore *chore)
{
    pthread_mutex_lock(&chore->lock);
    cancel_request(&chore->stop);
    pthread_cond_broadcast(&chore->changed);
    while (chore->has_thread)
        pthread_cond_wait(&chore->changed, &chore->lock);
    pthread_mutex_unlock(&chore->lock);
    pthread_mutex_destroy(&chore->lock);
    pthread_cond_destroy(&chore->changed);
    free(chore);
}
