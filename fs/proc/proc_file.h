/* Reading the files of /proc, for this folder. Thread-safe. */
#ifndef BERGFS_FS_PROC_PROC_FILE_H
#define BERGFS_FS_PROC_PROC_FILE_H

#include <sys/types.h>

#include "base/lock.h"

/* The start of a file, as a string. */
struct proc_text {
    char text[1024];
};

/* These wait a little for a daemon that is out of descriptors; see process_look_failed. */
int proc_open_at(int directory, const char *path);
int proc_open(pid_t pid, const char *name);
bool proc_read_open(int fd, struct proc_text *out);
bool proc_read_at(int directory, const char *path, struct proc_text *out);
bool proc_read(pid_t pid, const char *name, struct proc_text *out);
uint64_t proc_number_after(const struct proc_text *file, const char *label);

/* Fields of /proc/<pid>/stat, as proc(5) numbers them. */
enum { STAT_STATE = 3, STAT_FLAGS = 9, STAT_THREADS = 20, STAT_START = 22, STAT_EXIT_CODE = 52 };
const char *proc_stat_field(const struct proc_text *stat, int number);
int64_t proc_stat_number(const struct proc_text *stat, int number);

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

#define REUSED_FILE(name)                                                                          \
    {                                                                                              \
        name, PTHREAD_MUTEX_INITIALIZER, 0, -1                                                     \
    }

/* The descriptor, or -1 if it is another thread's. */
int reused_take(struct reused_file *reused, pid_t thread);
void reused_put_back(struct reused_file *reused, pid_t thread, int fd);
/* As readlink. A link that is held open still leads to whatever has its name by now. */
ssize_t reused_read_link(struct reused_file *reused, pid_t thread, char *target, size_t room);

#endif
