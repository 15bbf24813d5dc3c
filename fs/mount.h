/* What all parts of one mount share, and the state of each of its tables. */
#ifndef BERGFS_FS_MOUNT_H
#define BERGFS_FS_MOUNT_H

#include "catalog/table.h"
#include "fs/options.h"

struct mount {
    const struct options *options;
    struct catalog *catalog;
    struct strings root_name; /* in the catalog: empty but for `table=` */
    int64_t started_ms;
    struct commit_service *commits; /* belongs to fs/commit/ */
};

/*
 * A name in the catalog: a table, or a folder, which may become one. There is one object for each
 * name, and it lives as long as the mount, also when the table is dropped and made again.
 */
struct mounted_table {
    struct mount *mount;
    char *path;                          /* in the mount, for messages: "/" or "/sales/orders" */
    struct table *table;                 /* also gives the name */
    struct commit_area *_Atomic commits; /* belongs to fs/commit/; NULL until that needs it */
};

/* Finds or makes the object for a whole catalog name. Does no I/O. Thread-safe. */
struct mounted_table *mount_table(struct mount *mount, const struct strings *name);
/* Counts the table's loaded metadata against the memory budget, as just used. Hold no lock. */
void mounted_table_touch(struct mounted_table *table);

#endif
