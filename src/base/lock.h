/* Threads, scope-bound locking and timed waits. */
#ifndef BERGFS_BASE_LOCK_H
#define BERGFS_BASE_LOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

static inline pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Holds the mutex to the end of the enclosing block. */
#define HOLD(mutex)                                                                                \
    __attribute__((cleanup(lock_release), unused)) pthread_mutex_t *held_ = lock_acquire(mutex)

/* Waits on the monotonic clock; false when the time ran out. */
bool lock_wait_ms(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t duration_ms);

/* Starts a thread that takes no signals; a detached one if `thread` is NULL. */
bool thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

#endif
