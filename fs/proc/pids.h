/* Which processes have started since a moment, at a cost that older ones do not add to. */
#ifndef BERGFS_FS_PROC_PIDS_H
#define BERGFS_FS_PROC_PIDS_H

#include "fs/proc/process.h"

/* The id that was given out last; 0 if that cannot be told. */
pid_t pid_last(void);

/* A point in the succession of ids. Zero may be passed to pid_mark_move. */
struct pid_mark {
    pid_t last;
    int64_t boot_ms;
    int64_t forks, forks_ms; /* a count of all forks, taken then or a little earlier */
};

/*
 * Moves the mark to the present. With `out`, adds the ids given out meanwhile that may still belong
 * to a process, or to one that is being made. False if they cannot be told.
 */
bool pid_mark_move(struct pid_mark *mark, struct pid_list *out);

/* The clock of a mark's `boot_ms`. */
int64_t pid_clock_ms(void);

/* Which descendants are meant. */
struct lineage {
    int64_t since_ms;      /* those of forks at this time or later, by pid_clock_ms() */
    bool may_have_orphans; /* a process between them and the forebear may have ended */
};

/* May block. */
bool pid_may_descend_from(pid_t pid, pid_t forebear, struct lineage lineage);

#endif
