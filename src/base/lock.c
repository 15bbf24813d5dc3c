#include "base/lock.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

bool lock_wait_ms(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t duration_ms)
{
    if (duration_ms <= 0)
        return false;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    int64_t nanoseconds = deadline.tv_nsec + duration_ms % 1000 * 1000000;
    deadline.tv_sec += duration_ms / 1000 + nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &deadline) != ETIMEDOUT;
}

bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &previous);
    pthread_t detached;
    bool started = pthread_create(thread ? thread : &detached, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started && !thread)
        pthread_detach(detached);
    return started;
}
