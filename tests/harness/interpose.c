/*
 * Preloaded into the daemon, this stands between it and the disk: it fails a chosen call, or
 * records every change and sync. harness/faults.py drives it. Only paths under $FAULT_ROOT count.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum mode {
    MODE_OFF,
    MODE_ERROR,
    MODE_SHORT,
    MODE_FULL,
    MODE_LOST,
    MODE_KILL,
    MODE_HANG,
    MODE_SLOW,
    MODE_COARSE
};
enum effect { READS, REMOVES, ALLOCATES };

/* The file $FAULT_CONTROL, shared with the test. */
static struct control {
    _Atomic int64_t mode, nth, seen, hits;
} * control;

static const char *root;
static int trace_fd = -1;
static pthread_mutex_t trace_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((constructor)) static void set_up(void)
{
    const char *control_path = getenv("FAULT_CONTROL"), *trace_path = getenv("FAULT_TRACE");
    if (!control_path)
        return;
    int fd = REAL(open)(control_path, O_RDWR);
    control = mmap(NULL, sizeof(*control), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (trace_path)
        trace_fd = REAL(open)(trace_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    root = getenv("FAULT_ROOT");
}

struct call {
    char path[PATH_MAX];
    bool watched, refused, shortened, lost;
};

static void locate(char path[PATH_MAX], int fd, const char *name)
{
    ssize_t length = 0;
    if (fd != AT_FDCWD && (!name || *name != '/')) {
        char link[64];
        snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
        length = readlink(link, path, PATH_MAX / 2);
        length = length < 0 ? 0 : length;
    }
    snprintf(path + length, PATH_MAX - length, "%s%s", length && name ? "/" : "", name ? name : "");
}

/* Decides the call's fate. False if it is not to be made; `finish` must follow either way. */
static bool begin(struct call *call, int fd, const char *name, enum effect effect)
{
    locate(call->path, fd, name);
    call->watched = root && strncmp(call->path, root, strlen(root)) == 0;
    call->refused = call->shortened = call->lost = false;
    if (!call->watched)
        return true;
    if (trace_fd >= 0)
        pthread_mutex_lock(&trace_lock);

    int64_t mode = control->mode;
    if (mode == MODE_SLOW || mode == MODE_COARSE)
        return true;
    bool counts = mode == MODE_ERROR || mode == MODE_HANG || (mode && effect != READS);
    int64_t number = counts ? ++control->seen : 0;
    bool lasting = mode == MODE_HANG || (mode == MODE_FULL && effect == ALLOCATES);
    if (!counts || number < control->nth ||
        (!lasting && (number > control->nth || mode == MODE_FULL)))
        return true;
    control->hits++;
    if (mode == MODE_KILL)
        kill(getpid(), SIGKILL);
    while (control->mode == MODE_HANG)
        usleep(2000);
    call->shortened = mode == MODE_SHORT;
    call->lost = mode == MODE_LOST;
    call->refused = mode == MODE_ERROR || mode == MODE_FULL || mode == MODE_KILL;
    errno = mode == MODE_FULL ? ENOSPC : EIO;
    return !call->refused;
}

/* A trace entry is a line of tab-separated fields, the last the size of the bytes after it. */
static void record(const struct call *call, const char *operation, const char *detail,
                   const void *bytes, size_t size)
{
    if (!call->watched || trace_fd < 0)
        return;
    char line[2 * PATH_MAX + 64];
    int length =
        snprintf(line, sizeof(line), "%s\t%s\t%s\t%zu\n", operation, call->path, detail, size);
    struct iovec parts[] = {{line, length}, {(void *)bytes, size}};
    if (writev(trace_fd, parts, 2) != (ssize_t)(length + size))
        abort();
}

static long finish(const struct call *call, long result)
{
    if (call->watched && trace_fd >= 0)
        pthread_mutex_unlock(&trace_lock);
    if (!call->lost)
        return result;
    errno = EIO;
    return -1;
}

static int finish_change(const struct call *call, int result, const char *operation,
                         const char *detail)
{
    if (result == 0)
        record(call, operation, detail, NULL, 0);
    return (int)finish(call, result);
}

static int open_watched(int directory, const char *name, int flags, va_list arguments)
{
    bool creates = flags & O_CREAT, nameless = (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates || nameless ? va_arg(arguments, mode_t) : 0;
    struct call call;
    bool allowed = begin(&call, directory, name, creates ? ALLOCATES : READS);
    int fd = allowed ? REAL(openat)(directory, name, flags, mode) : -1;
    if (fd >= 0 && creates)
        record(&call, "create", "", NULL, 0);
    if (fd >= 0 && call.lost)
        close(fd);
    return (int)finish(&call, fd);
}

/* The C library's own parameter names are reserved ones. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int openat(int directory, const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_watched(directory, name, flags, arguments);
    va_end(arguments);
    return fd;
}

int open(const char *name, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    int fd = open_watched(AT_FDCWD, name, flags, arguments);
    va_end(arguments);
    return fd;
}

ssize_t pread(int fd, void *out, size_t size, off_t offset)
{
    struct call call;
    return finish(&call, begin(&call, fd, NULL, READS) ? REAL(pread)(fd, out, size, offset) : -1);
}

/* As write(2) refuses direct I/O that is not in whole blocks of the device. */
static bool refuses_part_of_a_block(const struct call *call, int fd, size_t size, off_t offset)
{
    if (!call->watched || control->mode != MODE_COARSE || !(fcntl(fd, F_GETFL) & O_DIRECT) ||
        (size % control->nth == 0 && offset % control->nth == 0))
        return false;
    control->hits++;
    errno = EINVAL;
    return true;
}

ssize_t pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    struct call call;
    if (!begin(&call, fd, NULL, ALLOCATES) || refuses_part_of_a_block(&call, fd, size, offset))
        return finish(&call, -1);
    ssize_t written = REAL(pwrite)(fd, bytes, call.shortened ? (size + 1) / 2 : size, offset);
    char position[32];
    snprintf(position, sizeof(position), "%lld", (long long)offset);
    if (written > 0)
        record(&call, "write", position, bytes, written);
    return finish(&call, written);
}

static int sync_watched(int (*real)(int), int fd)
{
    struct call call;
    bool allowed = begin(&call, fd, NULL, ALLOCATES);
    if (call.watched && control->mode == MODE_SLOW)
        usleep(control->nth * 1000);
    return finish_change(&call, allowed ? real(fd) : -1, "sync", "");
}

int fsync(int fd)
{
    return sync_watched(REAL(fsync), fd);
}

int fdatasync(int fd)
{
    return sync_watched(REAL(fdatasync), fd);
}

int fstatat(int directory, const char *name, struct stat *status, int flags)
{
    struct call call;
    bool allowed = begin(&call, directory, name, READS);
    return (int)finish(&call, allowed ? REAL(fstatat)(directory, name, status, flags) : -1);
}

int stat(const char *name, struct stat *status)
{
    return fstatat(AT_FDCWD, name, status, 0);
}

DIR *opendir(const char *name)
{
    struct call call;
    DIR *directory = begin(&call, AT_FDCWD, name, READS) ? REAL(opendir)(name) : NULL;
    finish(&call, 0);
    return directory;
}

int renameat2(int from_directory, const char *from, int to_directory, const char *to,
              unsigned flags)
{
    struct call call;
    char target[PATH_MAX];
    locate(target, to_directory, to);
    bool allowed = begin(&call, from_directory, from, ALLOCATES);
    int result = allowed ? REAL(renameat2)(from_directory, from, to_directory, to, flags) : -1;
    return finish_change(&call, result, "rename", target);
}

int renameat(int from_directory, const char *from, int to_directory, const char *to)
{
    return renameat2(from_directory, from, to_directory, to, 0);
}

int rename(const char *from, const char *to)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int unlinkat(int directory, const char *name, int flags)
{
    struct call call;
    int result =
        begin(&call, directory, name, REMOVES) ? REAL(unlinkat)(directory, name, flags) : -1;
    return finish_change(&call, result, "remove", "");
}

int unlink(const char *name)
{
    return unlinkat(AT_FDCWD, name, 0);
}

int rmdir(const char *name)
{
    return unlinkat(AT_FDCWD, name, AT_REMOVEDIR);
}

int mkdirat(int directory, const char *name, mode_t mode)
{
    struct call call;
    int result =
        begin(&call, directory, name, ALLOCATES) ? REAL(mkdirat)(directory, name, mode) : -1;
    return finish_change(&call, result, "mkdir", "");
}

int mkdir(const char *name, mode_t mode)
{
    return mkdirat(AT_FDCWD, name, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
