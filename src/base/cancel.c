#include "base/cancel.h"

#include <time.h>

#include "base/digest.h"
#include "base/memory.h"

static _Thread_local struct cancel_token *current;

void cancel_request(struct cancel_token *token)
{
    atomic_store(&token->requested, true);
}

struct cancel_token *cancel_enter(struct cancel_token *token)
{
    struct cancel_token *previous = current;
    current = token;
    return previous;
}

struct cancel_token *cancel_current(void)
{
    return current;
}

bool cancel_requested(void)
{
    return current && atomic_load(&current->requested);
}

int cancel_check(struct error *err)
{
    return cancel_requested() ? error_set(err, EINTR, "interrupted") : 0;
}

static int sleep_us(int64_t duration_us, struct error *err)
{
    while (duration_us > 0 && !cancel_requested()) {
        int64_t step_us = MIN(duration_us, CANCEL_POLL_MS * 1000);
        nanosleep(&(struct timespec){.tv_nsec = step_us * 1000}, NULL);
        duration_us -= step_us;
    }
    return cancel_check(err);
}

int cancel_sleep_ms(int64_t duration_ms, struct error *err)
{
    return sleep_us(duration_ms * 1000, err);
}

int cancel_backoff(int attempt, int64_t first_ms, int64_t most_ms, struct error *err)
{
    int64_t ceiling_ms = MIN(first_ms << MIN(MAX(attempt, 0), 20), most_ms);
    return sleep_us((int64_t)(random_u64() % (uint64_t)(ceiling_ms * 1000 + 1)), err);
}
