#include "fs/kernel/interrupt.h"

#include <signal.h>
#include <time.h>

#include "base/clock.h"
#include "base/lock.h"
#include "fs/proc/proc.h"

#define LOOK_EVERY_MS 50
/* Where the caller's signals cannot be seen, only a call that seems stuck is ended. */
#define BLIND_GRACE_MS 10000
#define SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, interruptible) calls = LIST_HEAD_INITIALIZER(calls);
static bool watching, stopping;

void interruptible_begin(struct interruptible *call, pid_t caller)
{
    *call = (struct interruptible){.caller = caller};
    cancel_enter(&call->token);
    HOLD(&lock);
    LIST_INSERT_HEAD(&calls, call, link);
    if (stopping)
        cancel_request(&call->token);
}

void interruptible_end(struct interruptible *call)
{
    cancel_enter(NULL);
    HOLD(&lock);
    LIST_REMOVE(call, link);
}

static bool should_cancel(const struct interruptible *call)
{
    const uint64_t never_fatal = SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) |
                                 SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) |
                                 SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU);
    struct pending_signals signals;
    if (!process_pending_signals(call->caller, &signals))
        return !call->changes && clock_monotonic_ms() - call->signalled_ms >= BLIND_GRACE_MS;
    return signals.pending & (SIGNAL_BIT(SIGINT) | ~(signals.handled | never_fatal));
}

/* False when no signalled call is left to watch. */
static bool look_at_calls(void)
{
    HOLD(&lock);
    watching = false;
    for (struct interruptible *call = LIST_FIRST(&calls); call; call = LIST_NEXT(call, link)) {
        if (!call->signalled_ms || call->token.requested)
            continue;
        if (should_cancel(call))
            cancel_request(&call->token);
        else
            watching = true;
    }
    return watching;
}

static void *watch_calls(void *unused)
{
    while (look_at_calls())
        nanosleep(&(struct timespec){.tv_nsec = LOOK_EVERY_MS * 1000000L}, NULL);
    return unused;
}

void interruptible_signalled(struct interruptible *call)
{
    HOLD(&lock);
    call->signalled_ms = clock_monotonic_ms();
    if (!watching)
        watching = thread_start(NULL, watch_calls, NULL);
    if (!watching)
        cancel_request(&call->token);
}

void interruptible_cancel_all(void)
{
    HOLD(&lock);
    stopping = true;
    for (struct interruptible *call = LIST_FIRST(&calls); call; call = LIST_NEXT(call, link))
        cancel_request(&call->token);
}
