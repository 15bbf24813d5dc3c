#include "fs/proc/timed_call.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/lock.h"
#include "base/memory.h"

#define IDLE_MS 2000
#define POLL_MS 50

enum helper_state { HELPER_IDLE, HELPER_WORKING, HELPER_DONE, HELPER_DESERTED };

/* Freed by its thread. A caller has it from taking it until it is idle or deserted. */
struct helper {
    LIST_ENTRY(helper) link;
    pthread_cond_t changed;
    enum helper_state state;
    void (*run)(void *context);
    void *context;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all helpers */
static LIST_HEAD(, helper) idle_helpers;

/* False when the helper has been idle for long. */
static bool wait_for_work(struct helper *helper)
{
    while (helper->state == HELPER_IDLE || helper->state == HELPER_DONE) {
        if (!lock_wait_ms(&helper->changed, &lock, IDLE_MS) && helper->state == HELPER_IDLE) {
            LIST_REMOVE(helper, link);
            return false;
        }
    }
    return true;
}

static void *serve(void *context)
{
    struct helper *helper = context;
    pthread_mutex_lock(&lock);
    while (wait_for_work(helper)) {
        pthread_mutex_unlock(&lock);
        helper->run(helper->context);
        pthread_mutex_lock(&lock);
        if (helper->state == HELPER_DESERTED) {
            free(helper->context);
            break;
        }
        helper->state = HELPER_DONE;
        pthread_cond_broadcast(&helper->changed);
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_destroy(&helper->changed);
    free(helper);
    return NULL;
}

static struct helper *take_helper(void)
{
    struct helper *helper = LIST_FIRST(&idle_helpers);
    if (helper) {
        LIST_REMOVE(helper, link);
        return helper;
    }
    helper = NEW(struct helper);
    pthread_cond_init(&helper->changed, NULL);
    if (thread_start(NULL, serve, helper))
        return helper;
    free(helper);
    return NULL;
}

int timed_call(void (*run)(void *context), void *context, int64_t patience_ms,
               const atomic_int *give_up)
{
    int64_t deadline_ms = clock_monotonic_ms() + patience_ms;
    HOLD(&lock);
    struct helper *helper = take_helper();
    if (!helper) {
        free(context);
        return -1;
    }
    helper->run = run;
    helper->context = context;
    helper->state = HELPER_WORKING;
    pthread_cond_broadcast(&helper->changed);
    while (helper->state == HELPER_WORKING &&
           (lock_wait_ms(&helper->changed, &lock, POLL_MS) ||
            (*give_up <= 0 && clock_monotonic_ms() < deadline_ms)))
        continue;
    if (helper->state == HELPER_WORKING) {
        helper->state = HELPER_DESERTED;
        return 0;
    }
    helper->state = HELPER_IDLE;
    LIST_INSERT_HEAD(&idle_helpers, helper, link);
    return 1;
}
