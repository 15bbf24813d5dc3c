/* What the rest of the daemon learns from /proc. Thread-safe. */
#ifndef BERGFS_FS_PROC_PROC_H
#define BERGFS_FS_PROC_PROC_H

#include "fs/proc/holders.h"
#include "fs/proc/terminal.h"

/* Whether an open file lies in a bergfs mount, this one or another. False if that is unknown. */
bool mountinfo_is_bergfs(int fd);

#endif
