#include "fs/proc/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"

/* Fields of /proc/<pid>/stat, as proc(5) numbers them. */
enum { STAT_STATE = 3, STAT_FLAGS = 9, STAT_THREADS = 20, STAT_START = 22, STAT_EXIT_CODE = 52 };
enum { STATM_CODE = 4 }; /* the same for statm */
/* Bits of STAT_FLAGS. */
enum { TASK_EXITING = 0x4, TASK_SIGNALED = 0x400 };

/* More than any kernel manages: it takes pid_max / this for the ids to come round. */
#define MOST_FORKS_PER_MS 1000
/* For more ids than this, listing /proc is cheaper than trying each. */
#define MOST_PROBES 4096

struct proc_text {
    char text[1024];
};

/* The start of a file, as a string. */
static bool read_open(int fd, struct proc_text *out)
{
    ssize_t size = fd < 0 ? -1 : pread(fd, out->text, sizeof(out->text) - 1, 0);
    out->text[MAX(size, 0)] = '\0';
    return size > 0;
}

static bool read_start(int directory, const char *path, struct proc_text *out)
{
    SCOPED(file_close) int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    return read_open(fd, out);
}

static int open_proc(pid_t pid, const char *name)
{
    char path[48];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool read_proc(pid_t pid, const char *name, struct proc_text *out)
{
    SCOPED(file_close) int fd = open_proc(pid, name);
    return read_open(fd, out);
}

/*
 * The file that was asked about last stays open, for a shell that writes in a loop. It names one
 * process for good: once that is gone it fails, whoever has the id by then.
 */
struct reused_file {
    const char *name;
    pthread_mutex_t lock; /* for the rest */
    pid_t thread;
    int fd;
};

static struct reused_file reused_statm = {"statm", PTHREAD_MUTEX_INITIALIZER, 0, -1};
static struct reused_file reused_descriptors = {"fd", PTHREAD_MUTEX_INITIALIZER, 0, -1};

static int take_reused(struct reused_file *reused, pid_t thread)
{
    HOLD(&reused->lock);
    int fd = reused->thread == thread ? reused->fd : -1;
    if (fd >= 0)
        reused->fd = -1;
    return fd;
}

static void put_back(struct reused_file *reused, pid_t thread, int fd)
{
    HOLD(&reused->lock);
    file_close(&reused->fd);
    reused->thread = thread;
    reused->fd = fd;
}

static bool read_reused(struct reused_file *reused, pid_t thread, struct proc_text *out)
{
    int fd = take_reused(reused, thread);
    bool has_text = read_open(fd, out);
    if (!has_text) {
        file_close(&fd);
        fd = open_proc(thread, reused->name);
        has_text = read_open(fd, out);
    }
    put_back(reused, thread, fd);
    return has_text;
}

static uint64_t number_after(const struct proc_text *file, const char *label)
{
    const char *found = strstr(file->text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static const char *stat_field(const struct proc_text *stat, int number)
{
    const char *at = strrchr(stat->text, ')'); /* the command name may hold anything */
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

static int64_t stat_number(const struct proc_text *stat, int number)
{
    return strtoll(stat_field(stat, number), NULL, 10);
}

bool process_view_is_own(void)
{
    char target[16] = "";
    return readlink("/proc/self", target, sizeof(target) - 1) > 0 &&
           strtol(target, NULL, 10) == getpid();
}

/* Whether a process, and not merely a thread, has this id. Signal 0 is not sent. */
static bool is_process(pid_t pid)
{
    return tgkill(pid, pid, 0) == 0 || errno == EPERM;
}

pid_t process_of_thread(pid_t thread)
{
    struct proc_text status;
    if (thread <= 0 || is_process(thread) || !read_proc(thread, "status", &status))
        return thread;
    return (pid_t)number_after(&status, "\nTgid:");
}

pid_t process_parent(pid_t process)
{
    struct proc_text status;
    return read_proc(process, "status", &status) ? (pid_t)number_after(&status, "\nPPid:") : 0;
}

void process_name(pid_t thread, char out[static 16])
{
    struct proc_text comm;
    read_proc(thread, "comm", &comm);
    snprintf(out, 16, "%.*s", (int)MIN(strcspn(comm.text, "\n"), 15), comm.text);
}

static uint64_t signal_set(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

bool process_pending_signals(pid_t thread, uint64_t *signals)
{
    AUTO(free) char *path = mem_printf("/proc/%d/status", thread);
    SCOPED(buffer_free) struct buffer text = {0};
    if (!thread || file_read_all(path, MIB, &text, &(struct error){0}) < 0)
        return false;
    const char *status = buffer_text(&text);
    *signals = (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
               ~signal_set(status, "\nSigBlk:");
    return true;
}

/* A process gives up its memory just before its files, and exec closes files before it has code. */
enum process_phase process_phase(pid_t thread)
{
    struct proc_text statm;
    if (!read_reused(&reused_statm, thread, &statm))
        return PROCESS_UNCLEAR;
    if (text_starts_with(statm.text, "0 "))
        return PROCESS_EXITING;
    char *rest = statm.text;
    int64_t pages = 0;
    for (int field = 1; field <= STATM_CODE; field++)
        pages = strtoll(rest, &rest, 10);
    return pages ? PROCESS_RUNNING : PROCESS_UNCLEAR;
}

bool process_is_failing(pid_t thread, struct ending *how)
{
    /* `stat` waits for a process that is in exec, which one without memory is not. */
    struct proc_text stat;
    if (process_phase(thread) != PROCESS_EXITING || !read_proc(thread, "stat", &stat))
        return false;
    int64_t flags = stat_number(&stat, STAT_FLAGS);
    bool is_over = *stat_field(&stat, STAT_STATE) == 'Z' && stat_number(&stat, STAT_THREADS) <= 1;
    if (!(flags & TASK_EXITING) || is_over)
        return false;
    int code = (int)stat_number(&stat, STAT_EXIT_CODE);
    *how = (struct ending){WIFSIGNALED(code) ? WTERMSIG(code) : 0, WEXITSTATUS(code)};
    /* Another user's code reads as 0. The flag is also set on threads that a plain exit ends. */
    if (!code && (flags & TASK_SIGNALED) && kill(thread, 0) < 0 && errno == EPERM &&
        is_process(thread))
        how->signal = -1;
    return how->signal || how->status;
}

static int last_pid_fd = -1;
static pid_t pid_max;

static void open_pid_sources(void)
{
    /* Each ends with the last id given out, but a container may fake the second. */
    last_pid_fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    if (last_pid_fd < 0)
        last_pid_fd = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
    struct proc_text limit;
    read_start(AT_FDCWD, "/proc/sys/kernel/pid_max", &limit);
    pid_max = (pid_t)strtol(limit.text, NULL, 10);
}

struct pid_mark pid_mark_now(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pid_sources);
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    char text[96];
    ssize_t size = pread(last_pid_fd, text, sizeof(text) - 1, 0);
    text[MAX(size, 0)] = '\0';
    const char *space = strrchr(text, ' ');
    return (struct pid_mark){(pid_t)strtol(space ? space : text, NULL, 10),
                             now.tv_sec * 1000 + now.tv_nsec / 1000000};
}

static bool list_by_start_time(int64_t boot_ms, pid_t except, struct pid_list *out)
{
    DIR *proc = opendir("/proc");
    if (!proc)
        return false;
    int64_t tick = boot_ms * sysconf(_SC_CLK_TCK) / 1000;
    for (const struct dirent *entry; (entry = readdir(proc));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        struct proc_text stat;
        if (pid > 0 && pid != except &&
            (!read_proc(pid, "stat", &stat) || stat_number(&stat, STAT_START) >= tick))
            VECTOR_PUSH(&out->pids, pid);
    }
    closedir(proc);
    return true;
}

bool process_list_between(struct pid_mark from, struct pid_mark to, pid_t except,
                          struct pid_list *out)
{
    bool may_have_come_round = to.boot_ms - from.boot_ms >= pid_max / MOST_FORKS_PER_MS;
    if (may_have_come_round || !from.last || to.last < from.last ||
        to.last - from.last > MOST_PROBES)
        return list_by_start_time(from.boot_ms, except, out);
    for (pid_t pid = from.last + 1; pid <= to.last; pid++)
        if (pid != except && is_process(pid))
            VECTOR_PUSH(&out->pids, pid);
    return true;
}

/* The link is far cheaper to read than fdinfo, and rules out nearly every other file. */
static enum holding examine_descriptor(int directory, const char *number,
                                       const struct held_file *file)
{
    char path[PATH_MAX];
    ssize_t size = readlinkat(directory, number, path, sizeof(path));
    if (size > 0 && !memmem(path, size, file->name, strlen(file->name)))
        return HOLDING_NO;
    snprintf(path, sizeof(path), "../fdinfo/%s", number);
    struct proc_text info;
    errno = ENOENT;
    if (!read_start(directory, path, &info) && errno != ENOENT)
        return HOLDING_UNKNOWN;
    return number_after(&info, "\nino:") == file->inode ? HOLDING_YES : HOLDING_NO;
}

static enum holding find_descriptor(int directory, const struct held_file *file)
{
    if (directory < 0 || lseek(directory, 0, SEEK_SET) < 0)
        return HOLDING_UNKNOWN;
    _Alignas(struct dirent64) char entries[4096];
    for (ssize_t size; (size = getdents64(directory, entries, sizeof(entries))) != 0;) {
        if (size < 0)
            return HOLDING_UNKNOWN;
        const struct dirent64 *entry;
        for (ssize_t at = 0; at < size; at += entry->d_reclen) {
            entry = (const void *)(entries + at);
            if (entry->d_name[0] == '.')
                continue;
            enum holding holding = examine_descriptor(directory, entry->d_name, file);
            if (holding != HOLDING_NO)
                return holding;
        }
    }
    return HOLDING_NO;
}

static enum holding search_descriptors(pid_t thread, const struct held_file *file)
{
    int directory = take_reused(&reused_descriptors, thread);
    enum holding holding = find_descriptor(directory, file);
    if (holding == HOLDING_UNKNOWN) {
        file_close(&directory);
        directory = open_proc(thread, reused_descriptors.name);
        if (directory < 0 && errno == EACCES) /* the right to trace opens only this one */
            directory = open_proc(thread, "fdinfo");
        holding = find_descriptor(directory, file);
    }
    put_back(&reused_descriptors, thread, directory);
    return holding;
}

enum holding process_holds(pid_t thread, const struct held_file *file)
{
    enum holding holding = search_descriptors(thread, file);
    if (holding == HOLDING_UNKNOWN &&
        (process_phase(thread) == PROCESS_EXITING || (kill(thread, 0) < 0 && errno == ESRCH)))
        return HOLDING_NO;
    return holding;
}
