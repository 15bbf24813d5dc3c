#include "base/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

#define RESERVE_SHARE 4 /* one in so many */
#define MOST_RESERVED 4096
#define MOST_GAPS 8

static int limit(void)
{
    struct rlimit files = {INT_MAX, INT_MAX};
    getrlimit(RLIMIT_NOFILE, &files);
    return (int)MIN(files.rlim_cur, (rlim_t)INT_MAX);
}

/*
 * How many are open, at least. It looks past the first few free numbers: a passing need may hold
 * the same low one whenever something lasting is opened, which then leaves that gap for ever.
 */
static int in_use(int most)
{
    int fd = -1;
    for (int gaps = 0; gaps < MOST_GAPS; gaps++) {
        if (fd + 1 == most || (fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, fd + 1)) < 0)
            return fd >= 0 || errno == EMFILE ? most - gaps : 0;
        close(fd);
    }
    return fd + 1 - MOST_GAPS;
}

/* One call mostly settles it: if the numbers just below are all free, they are gaps enough. */
static bool has_reached(int count, int most)
{
    struct pollfd below[MOST_GAPS];
    for (int i = 0; i < MOST_GAPS; i++)
        below[i] = (struct pollfd){.fd = count - 1 - i};
    bool all_free = poll(below, MOST_GAPS, 0) == MOST_GAPS;
    for (int i = 0; i < MOST_GAPS; i++)
        all_free &= below[i].revents == POLLNVAL;
    return !all_free && in_use(most) >= count;
}

bool descriptors_are_scarce(void)
{
    int most = limit();
    return has_reached(most / 2, most);
}

int descriptors_check(enum descriptor_use use, struct error *err)
{
    int most = limit();
    if (!has_reached(most - MIN(most / RESERVE_SHARE, MOST_RESERVED) / (int)use, most))
        return 0;
    return error_set(
        err, ENFILE,
        "the daemon is near its limit of %d open files; close some, or raise that limit", most);
}
