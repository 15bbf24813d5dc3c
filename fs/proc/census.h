/*
 * Finds the processes that have inherited a writer's file. Thread-safe.
 *
 * Only a process that starts while the file is open can inherit it, and one that lacks it at any
 * moment never will. So each newcomer is looked at once, for all open files together, and older
 * processes cost nothing.
 */
#ifndef BERGFS_FS_PROC_CENSUS_H
#define BERGFS_FS_PROC_CENSUS_H

#include "fs/proc/process.h"

/* Brackets the time for which a file is open. Returns pid_last(). */
pid_t census_add_file(uint64_t inode, pid_t opener);
void census_remove_file(uint64_t inode);

enum census_state {
    CENSUS_COMPLETE,
    CENSUS_BEHIND, /* a process that started since the open has not been looked at */
    CENSUS_BLIND,  /* newcomers cannot be listed */
};

/* Takes note of those that have started so far. `except` does not count. */
enum census_state census_update(uint64_t inode, pid_t except);
/* Looks at those noted; this may block. False if the daemon could not look at one. */
bool census_catch_up(uint64_t inode, pid_t except);

/* An heir was seen with the file, or is in the opener's session and could not be seen into. */
void census_list_heirs(uint64_t inode, struct pid_list *out);
void census_set_heir(uint64_t inode, pid_t process, bool is_heir);

#endif
