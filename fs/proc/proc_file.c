#include "fs/proc/proc_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "fs/proc/process.h"

#define SHORTAGE_TRIES 100
#define SHORTAGE_PAUSE_US 10000

static _Thread_local bool look_failed;

bool process_look_failed(void)
{
    bool failed = look_failed;
    look_failed = false;
    return failed;
}

int proc_open_at(int directory, const char *path)
{
    for (int tries = 1;; tries++) {
        int fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
        if (fd >= 0 || (errno != EMFILE && errno != ENFILE && errno != ENOMEM))
            return fd;
        if (look_failed || tries == SHORTAGE_TRIES) {
            look_failed = true;
            return -1;
        }
        usleep(SHORTAGE_PAUSE_US);
    }
}

int proc_open(pid_t pid, const char *name)
{
    char path[48];
    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return proc_open_at(AT_FDCWD, path);
}

bool proc_read_open(int fd, struct proc_text *out)
{
    ssize_t size = fd < 0 ? -1 : pread(fd, out->text, sizeof(out->text) - 1, 0);
    look_failed |= fd >= 0 && size < 0 && errno == ENOMEM;
    out->text[MAX(size, 0)] = '\0';
    return size > 0;
}

bool proc_read_at(int directory, const char *path, struct proc_text *out)
{
    SCOPED(file_close) int fd = proc_open_at(directory, path);
    return proc_read_open(fd, out);
}

bool proc_read(pid_t pid, const char *name, struct proc_text *out)
{
    SCOPED(file_close) int fd = proc_open(pid, name);
    return proc_read_open(fd, out);
}

uint64_t proc_number_after(const struct proc_text *file, const char *label)
{
    const char *found = strstr(file->text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

const char *proc_stat_field(const struct proc_text *stat, int number)
{
    const char *at = strrchr(stat->text, ')'); /* the command name may hold anything */
    for (int field = 2; at && field < number; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

int64_t proc_stat_number(const struct proc_text *stat, int number)
{
    return strtoll(proc_stat_field(stat, number), NULL, 10);
}

int reused_take(struct reused_file *reused, pid_t thread)
{
    HOLD(&reused->lock);
    int fd = reused->thread == thread ? reused->fd : -1;
    if (fd >= 0)
        reused->fd = -1;
    return fd;
}

void reused_put_back(struct reused_file *reused, pid_t thread, int fd)
{
    HOLD(&reused->lock);
    file_close(&reused->fd);
    reused->thread = thread;
    reused->fd = fd;
}

ssize_t reused_read_link(struct reused_file *reused, pid_t thread, char *target, size_t room)
{
    int link = reused_take(reused, thread);
    ssize_t size = link < 0 ? -1 : readlinkat(link, "", target, room);
    if (size < 0) {
        char path[48];
        snprintf(path, sizeof(path), "/proc/%d/%s", thread, reused->name);
        file_close(&link);
        link = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        size = readlink(path, target, room); /* which needs no free descriptor */
    }
    reused_put_back(reused, thread, link);
    return size;
}
