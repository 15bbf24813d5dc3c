#include "base/descriptors.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

#define RESERVE_SHARE 4 /* one in so many */
#define MOST_RESERVED 4096

static int limit(void)
{
    struct rlimit files = {INT_MAX, INT_MAX};
    getrlimit(RLIMIT_NOFILE, &files);
    return (int)MIN(files.rlim_cur, (rlim_t)INT_MAX);
}

static int lowest_free(void)
{
    int fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return errno == EMFILE ? INT_MAX : 0;
    close(fd);
    return fd;
}

bool descriptors_are_scarce(void)
{
    return lowest_free() >= limit() / 2;
}

int descriptors_check(enum descriptor_use use, struct error *err)
{
    int most = limit();
    if (lowest_free() < most - MIN(most / RESERVE_SHARE, MOST_RESERVED) / (int)use)
        return 0;
    return error_set(
        err, ENFILE,
        "the daemon is near its limit of %d open files; close some, or raise that limit", most);
}
