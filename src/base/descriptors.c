#include "base/descriptors.h"

#include <fcntl.h>
#include <limits.h>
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

bool descriptors_are_scarce(void)
{
    int most = limit();
    return in_use(most) >= most / 2;
}

int descriptors_check(enum descriptor_use use, struct error *err)
{
    int most = limit();
    if (in_use(most) < most - MIN(most / RESERVE_SHARE, MOST_RESERVED) / (int)use)
        return 0;
    return error_set(
        err, ENFILE,
        "the daemon is near its limit of %d open files; close some, or raise that limit", most);
}
