#include "base/lock.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

#ifdef __GLIBC__
#define WAIT_CLOCK CLOCK_MONOTONIC
#define wait_until(condition, mutex, when)                                                         \
    pthread_cond_clockwait(condition, mutex, WAIT_CLOCK, when)
#else /* musl cannot choose the clock for one wait */
#define WAIT_CLOCK CLOCK_REALTIME
#define wait_until pthread_cond_timedwait
#endif

bool lock_wait_ms(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t duration_ms)
{
    if (duration_ms <= 0)
        return false;
    struct timespec deadline;
    clock_gettime(WAIT_CLOCK, &deadline);
    int64_t nanoseconds = deadline.tv_nsec + duration_ms % 1000 * 1000000;
    deadline.tv_sec += duration_ms / 1000 + nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    return wait_until(condition, mutex, &deadline) != ETIMEDOUT;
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
