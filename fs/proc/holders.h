/*
 * Who has a writer's file open, and so what a flush means: the kernel sends one for every
 * descriptor that any process closes. For one thread at a time, which must keep the other flushes
 * of the file waiting: a process that waits in one cannot move its descriptors about.
 */
#ifndef BERGFS_FS_PROC_HOLDERS_H
#define BERGFS_FS_PROC_HOLDERS_H

#include "fs/proc/pids.h"

struct holders {
    struct held_file file;
    pid_t opener;
    pid_t last_pid_at_open;
    struct lineage lineage;  /* of those that may have inherited it */
    struct pid_list writers; /* other than the opener, until they are seen to have closed */
    pid_t last_writing_thread;
    bool opener_had_one_thread; /* false if that is not known */
    bool was_surveyed;          /* by a helper thread, which may still be at it */
    bool hidden;                /* the opener or a writer cannot be seen in /proc */
};

void holders_begin(struct holders *holders, uint64_t inode, const char *name, pid_t opener);
void holders_free(struct holders *holders);

/*
 * These three fail where the daemon lacks the means to look at a process that it should be able to
 * see. Nothing is known of its writers then, so the input must not commit.
 */

int holders_note_write(struct holders *holders, pid_t thread, struct error *err);

struct flusher {
    pid_t thread, process;
    enum process_phase phase;
};

/*
 * Also fails if the flush comes from the opener or a writer being killed or exiting with an error,
 * or from any holder that is interrupted, killed outright or crashes.
 */
int holders_check_flusher(struct holders *holders, pid_t thread, struct flusher *out,
                          struct error *err);
/*
 * Whether anyone still holds the file after this flush. Unknown means that the end may be near.
 * `waiting` counts the file's other flushes that have arrived.
 */
int holders_after_flush(struct holders *holders, struct flusher flusher, const atomic_int *waiting,
                        enum holding *out, struct error *err);

#endif
