#include "catalog/socket_wait.h"

#include "base/cancel.h"
#include "base/clock.h"

int socket_wait(int fd, short events, int64_t deadline_ms, struct error *err)
{
    while (poll(&(struct pollfd){.fd = fd, .events = events}, 1, CANCEL_POLL_MS) <= 0) {
        if (cancel_check(err) < 0)
            return -1;
        if (clock_monotonic_ms() > deadline_ms)
            return error_set(err, ETIMEDOUT, "the server does not answer");
    }
    return 0;
}
