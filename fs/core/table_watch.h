/* Wakes those who wait for a table to change: at once for this mount's commits, else by polling. */
#ifndef BERGFS_FS_CORE_TABLE_WATCH_H
#define BERGFS_FS_CORE_TABLE_WATCH_H

#include "fs/core/mount.h"
#include "fs/core/wait_queue.h"

/* The users of one table share a watch, which polls every `refresh` until the last has left. */
struct table_watch *table_watch_join(struct mounted_table *table);
void table_watch_leave(struct table_watch *watch);
/* For a wait that ends when the table has another state than now, or is gone. */
struct wait_ticket table_watch_ticket(struct table_watch *watch);

#endif
