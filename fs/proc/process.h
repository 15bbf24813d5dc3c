/* What /proc tells of other processes. Thread-safe. */
#ifndef BERGFS_FS_PROC_PROCESS_H
#define BERGFS_FS_PROC_PROCESS_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

/* These take no lock that a process waiting for this daemon could hold. */

/* Whether /proc numbers processes as this daemon's system calls do. */
bool process_view_is_own(void);
/* The process that a thread belongs to. */
pid_t process_of_thread(pid_t thread);
/* 0 if that cannot be told. */
pid_t process_parent(pid_t process);
/* `out` gets its command name, or "". */
void process_name(pid_t thread, char out[static 16]);

/* Those that it does not block, a bit each from signal 1 on. False if they cannot be seen. */
bool process_pending_signals(pid_t thread, uint64_t *signals);

enum process_phase {
    PROCESS_RUNNING, /* a loaded program */
    PROCESS_EXITING,
    PROCESS_UNCLEAR, /* in exec, gone or hidden */
};

enum process_phase process_phase(pid_t thread);

struct ending {
    int signal, status; /* the signal is -1 where only the fact of it shows */
};

/* Whether it is in the middle of being killed, or of exiting with a status other than 0. */
bool process_is_failing(pid_t thread, struct ending *how);

/* A point in the succession of process ids. */
struct pid_mark {
    pid_t last; /* the id given out last; 0 if that cannot be told */
    int64_t boot_ms;
};

struct pid_mark pid_mark_now(void);

/* These may block, for example on a process in exec whose flush this daemon has yet to answer. */

struct pid_list {
    VECTOR(pid_t) pids;
};

/* Adds the live processes started between two marks, and perhaps others, but never `except`. */
bool process_list_between(struct pid_mark from, struct pid_mark to, pid_t except,
                          struct pid_list *out);

enum holding { HOLDING_NO, HOLDING_YES, HOLDING_UNKNOWN };

struct held_file {
    uint64_t inode;
    char name[NAME_MAX + 1];
};

/* Whether it has a descriptor of the file. Does not block on a running thread that we hold up. */
enum holding process_holds(pid_t thread, const struct held_file *file);

#endif
