/* What all parts of one mount share, and the state of each of its tables. */
#ifndef BERGFS_FS_CORE_MOUNT_H
#define BERGFS_FS_CORE_MOUNT_H

#include "base/lock.h"
#include "base/map.h"
#include "catalog/table.h"
#include "fs/core/offline_cache.h"
#include "fs/core/options.h"

struct mount {
    const struct options *options;
    struct catalog *catalog;
    struct strings root_name; /* in the catalog: empty but for `table=` */
    int64_t started_ms;
    struct commit_service *commits; /* belongs to fs/commit/ */
    /* Set by commit_start, as commit_settle and commit_is_idle; called for tables with `commits`.
     */
    void (*settle_commits)(struct mounted_table *table);
    bool (*commits_are_idle)(struct mounted_table *table);
    pthread_mutex_t lock;
    struct map tables; /* by path, under `lock` */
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
    atomic_bool leads_to_commits;        /* this name or one below it has `commits` */
    struct pin *pin;                     /* on a pinned mount, of a table that is shown */
    struct strings pinned_children;      /* on a pinned mount, all that a folder shows; sorted */
    struct offline_cache offline;
    atomic_uint generation; /* grows when a table leaves this name for another */

    /* What the catalog said last. Private to mount.c, under `lock`. */
    pthread_mutex_t lock;
    enum catalog_entry entry;
    int64_t entry_until_ms;
    uint64_t changes; /* so that a slow answer is not kept past a change */
};

/* Opens the source; `is_view` is as in struct path_policy. The options must outlive the mount. */
struct mount *mount_open(const struct options *options, bool (*is_view)(int fd), struct error *err);
void mount_close(struct mount *mount);
DEFINE_AUTO(mount_close)

/* Finds or makes the object for a whole catalog name. Does no I/O. Thread-safe. */
struct mounted_table *mount_table(struct mount *mount, const struct strings *name);
/* The same for a name in a folder, whether or not the catalog has it. */
struct mounted_table *mounted_child(struct mounted_table *folder, const char *child);

/* The same, but ENOENT unless the catalog has it. */
struct mounted_table *mounted_find(struct mounted_table *folder, const char *child,
                                   struct error *err);

/* The same, but NULL unless it has its object already. Does no I/O. */
struct mounted_table *mounted_known_child(struct mounted_table *folder, const char *child);
/* The folder that holds it; NULL for the mount's root. */
struct mounted_table *mounted_parent(struct mounted_table *table);

/* Whether it is a table whose metadata is in memory. */
bool mounted_is_loaded(struct mounted_table *table);
/* Asks the catalog, unless it answered within `refresh` and mounted_changed was not called since.
 */
int mounted_probe(struct mounted_table *table, enum catalog_entry *entry, struct error *err);
void mounted_changed(struct mounted_table *table);

/* Counts the table's loaded metadata against the memory budget, as just used. Hold no lock. */
void mounted_table_touch(struct mounted_table *table);

#endif
