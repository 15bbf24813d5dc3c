/*
 * Sleepers wait for a one-shot event, which the polling thread turns off, so that the kernel wakes
 * nobody for a request that it will take. Whoever turns the event off, or is woken by it, turns it
 * on again before doing anything else. So no request waits while a thread is free.
 */
#include "fs/kernel/receive.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/pool.h"

#define POLL_NS 100000
/*
 * A poll in vain is followed by waits without one, twice as many each time, and it takes some
 * twenty polls that pay to halve them. On a busy machine a poll keeps the caller itself from the
 * core.
 */
#define SKIPS_DECAY 32
#define SKIPS_ADDED 8
#define MOST_SKIPS 1024

/*
 * `events` watches `requests`, which watches the device. The device wakes a watcher of its own
 * whatever the mask, so an event on it cannot be turned off.
 */
static int device = -1, requests = -1, events = -1;

static atomic_bool is_polling; /* whoever sets it owns the two below */
static unsigned skips_left, skips_next;

static int watch_device(int operation, uint32_t wanted)
{
    return epoll_ctl(events, operation, requests,
                     &(struct epoll_event){.events = wanted | EPOLLONESHOT});
}

void receive_prepare(int device_fd)
{
    if (pool_cpu_count() == 1)
        return;
    device = device_fd;
    events = epoll_create1(EPOLL_CLOEXEC);
    requests = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(requests, EPOLL_CTL_ADD, device, &(struct epoll_event){.events = EPOLLIN}) < 0 ||
        watch_device(EPOLL_CTL_ADD, EPOLLIN) < 0 ||
        fcntl(device, F_SETFL, fcntl(device, F_GETFL) | O_NONBLOCK) < 0) {
        file_close(&events);
        file_close(&requests);
        device = -1;
    }
}

static bool found_none(ssize_t result)
{
    return result < 0 && errno == EAGAIN;
}

/* Leaves errno alone. */
static void let_sleepers_wake(void)
{
    int saved = errno;
    watch_device(EPOLL_CTL_MOD, EPOLLIN);
    errno = saved;
}

static ssize_t poll_briefly(void *buffer, size_t size)
{
    if (skips_left) {
        skips_left--;
        return read(device, buffer, size);
    }
    watch_device(EPOLL_CTL_MOD, 0);
    int64_t deadline_ns = clock_monotonic_ns() + POLL_NS;
    ssize_t result;
    while (found_none(result = read(device, buffer, size)) && clock_monotonic_ns() < deadline_ns)
        continue;
    skips_left = result < 0 ? skips_next : 0;
    skips_next = result < 0 ? MIN(2 * skips_next + SKIPS_ADDED, MOST_SKIPS)
                            : skips_next * (SKIPS_DECAY - 1) / SKIPS_DECAY;
    let_sleepers_wake();
    return result;
}

ssize_t receive_request(int fd, void *buffer, size_t size)
{
    if (fd != device)
        return read(fd, buffer, size);
    ssize_t result;
    /* Rendering and loading have better uses for the core. */
    if (!pool_has_work() && !atomic_exchange(&is_polling, true)) {
        result = poll_briefly(buffer, size);
        is_polling = false;
        if (!found_none(result))
            return result;
    }
    do {
        if (epoll_wait(events, &(struct epoll_event){0}, 1, -1) < 0)
            return -1;
        result = read(device, buffer, size);
        let_sleepers_wake();
    } while (found_none(result));
    return result;
}
