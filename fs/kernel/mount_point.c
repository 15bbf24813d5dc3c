#include "fs/kernel/mount_point.h"

#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "store/location.h"

#define READ_AHEAD_KIB "4096"

static char read_ahead_setting[64]; /* its path, or empty */

static bool is_descriptor(const char *path)
{
    return text_starts_with(path, "/dev/fd/");
}

static bool detach(const char *path)
{
    if (umount2(path, MNT_DETACH) == 0)
        return true;
    const char *arguments[] = {"fusermount3", "-u", "-z", "-q", "--", path, NULL};
    pid_t child;
    int status;
    return posix_spawnp(&child, arguments[0], NULL, NULL, (char **)arguments, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

/* The kernel may still have a dead mount's attributes, but statfs always goes to the daemon. */
static int clear_dead_mounts(const char *path, struct error *err)
{
    for (struct statvfs status; statvfs(path, &status) < 0 && errno == ENOTCONN;) {
        if (!detach(path))
            return error_set(err, ENOTCONN, "cannot clear the dead mount on %s", path);
        log_info("cleared a dead mount on %s", path);
    }
    return 0;
}

/* With links resolved as far as the path exists. */
static char *resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    if (resolved || path[0] != '/')
        return resolved;
    AUTO(free) char *parent = path_parent(path);
    AUTO(free) char *resolved_parent = strlen(parent) < strlen(path) ? resolve(parent) : NULL;
    return resolved_parent ? path_join(resolved_parent, path_base_name(path)) : NULL;
}

static int check_outside(const char *what, const char *path, const char *mount_point,
                         struct error *err)
{
    AUTO(free) char *resolved = path ? resolve(path) : NULL;
    if (resolved && location_below(resolved, mount_point))
        return error_set(err, EINVAL, "the mount on %s would cover its %s, %s", mount_point, what,
                         resolved);
    return 0;
}

static int check_apart(const struct options *options, struct error *err)
{
    const char *mount_point = options->mount_point;
    bool is_sqlite = text_starts_with(options->source, "sqlite:");
    AUTO(free)
    char *source = location_normalise(options->source + (is_sqlite ? strlen("sqlite:") : 0));
    AUTO(free) char *resolved = realpath(*source ? source : ".", NULL);
    if (check_outside("source", resolved, mount_point, err) < 0)
        return -1;
    if (resolved && location_below(mount_point, resolved))
        return error_set(err, EINVAL, "the mount point %s lies inside the source", mount_point);
    if (check_outside("state_dir", options->state_dir, mount_point, err) < 0)
        return -1;
    return check_outside("cache_dir", options->cache_dir, mount_point, err);
}

int mount_point_prepare(struct options *options, struct error *err)
{
    if (is_descriptor(options->mount_point))
        return 0;
    if (clear_dead_mounts(options->mount_point, err) < 0)
        return -1;
    AUTO(free) char *path = realpath(options->mount_point, NULL);
    struct stat status;
    if (!path || stat(path, &status) < 0)
        return error_errno(err, "cannot mount on %s", options->mount_point);
    if (!S_ISDIR(status.st_mode))
        return error_set(err, ENOTDIR, "cannot mount on %s: it is not a directory", path);
    free(options->mount_point);
    options->mount_point = TAKE(path);
    return check_apart(options, err);
}

void mount_point_identify(const char *path)
{
    /* Without AT_STATX_DONT_SYNC the daemon would wait for its own answer. */
    struct statx status;
    if (!is_descriptor(path) && statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &status) == 0)
        snprintf(read_ahead_setting, sizeof(read_ahead_setting),
                 "/sys/class/bdi/%u:%u/read_ahead_kb", status.stx_dev_major, status.stx_dev_minor);
}

/* The handshake can only lower the kernel's 128 KiB, and would undo an earlier change. */
static void widen_read_ahead(void)
{
    struct error ignored;
    SCOPED(file_close) int fd = open(read_ahead_setting, O_WRONLY | O_CLOEXEC);
    if (fd >= 0)
        file_write_at(fd, read_ahead_setting, 0, SLICE(READ_AHEAD_KIB), &ignored);
}

void mount_point_widen_read_ahead(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, widen_read_ahead);
}
