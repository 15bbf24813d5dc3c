/* What /proc tells of other processes. Thread-safe. */
#ifndef BERGFS_FS_PROC_PROCESS_H
#define BERGFS_FS_PROC_PROCESS_H

#include <limits.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

struct pid_list {
    VECTOR(pid_t) pids;
};

void pid_list_free(struct pid_list *list);
bool pid_list_has(const struct pid_list *list, pid_t pid);
void pid_list_set(struct pid_list *list, pid_t pid, bool is_member);

/*
 * Whether any call below, on this thread and since this was last asked, lacked descriptors or
 * memory. Its answer was then that of a process that cannot be seen.
 */
bool process_look_failed(void);

/* These take no lock that a process waiting for this daemon could hold. */

/* Whether /proc numbers processes as this daemon's system calls do. */
bool process_view_is_own(void);
/* Whether a process, and not merely a thread, has this id. */
bool process_leads(pid_t pid);
/* The process that a thread belongs to. */
pid_t process_of_thread(pid_t thread);
/* 0 if it has none in this namespace, and -1 if that cannot be told. */
pid_t process_parent(pid_t process);
/* `out` gets its command name, or "". */
void process_name(pid_t thread, char out[static 16]);

/* As readlink, for where its errors go. */
ssize_t process_read_standard_error(pid_t thread, char *path, size_t room);

/* A bit each, from signal 1 on. */
struct pending_signals {
    uint64_t pending; /* and not blocked */
    uint64_t handled; /* or ignored */
};

/* False if they cannot be seen. */
bool process_pending_signals(pid_t thread, struct pending_signals *out);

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

/* These may block, for example on a process in exec whose flush this daemon has yet to answer. */

/* `out` gets the start of its first argument, or "". Does not block on a waiting program of one
 * thread. */
void process_first_argument(pid_t thread, char out[static 16]);

enum holding { HOLDING_NO, HOLDING_YES, HOLDING_UNKNOWN };

struct held_file {
    uint64_t inode;
    char name[NAME_MAX + 1];
};

/* Whether it has a descriptor of the file. Does not block on a running thread that we hold up. */
enum holding process_holds(pid_t thread, const struct held_file *file);
/* The same, and quicker if asked again and again, for a process none of whose threads can run. */
enum holding process_at_rest_holds(pid_t process, const struct held_file *file);

struct inode_list {
    VECTOR(uint64_t) inodes;
};

/* Adds those of its open files that might be a writer's. False if they cannot be seen. */
bool process_list_files(pid_t process, struct inode_list *out);

#endif
