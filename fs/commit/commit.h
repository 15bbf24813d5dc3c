/* A table's commit/ directory, as the rest of the daemon sees it. Thread-safe. */
#ifndef BERGFS_FS_COMMIT_COMMIT_H
#define BERGFS_FS_COMMIT_COMMIT_H

#include "fs/core/node.h"

/*
 * The life of a mount, in order. commit_start runs before the first request, also on a read-only
 * mount (which must write nothing): it publishes, or warns of, what earlier mounts left.
 */
int commit_start(struct mount *mount, struct error *err);
/* On SIGTERM, while requests are still served: refuses new transactions, waits for running ones. */
void commit_drain(struct mount *mount);
/* After the last request and release, before nodes and tables go: checkpoints and frees all. */
void commit_stop(struct mount *mount);

/* Whether it is `commit` or `commit,OPTION,...`. */
bool commit_is_directory_name(const char *name);
/* The node of such a name in `parent`, the directory of a writable table or of an empty folder. */
struct node *commit_directory(struct node *parent, const char *name, struct error *err);
/*
 * Called before answering for `current`, `log`, `snapshots/`, `refs/`, `at/` and the like: waits
 * for releases that have arrived, and checkpoints the journal. Cheap when there is nothing to do.
 */
void commit_settle(struct mounted_table *table);
/* For `ln -s` in refs/. EEXIST if there is such a ref. */
int commit_make_tag(struct mounted_table *table, const struct request *request, const char *name,
                    snapshot_id snapshot, struct error *err);
/* For `mv` in a catalog. Publishes the journal first, and takes the kept inputs along. */
int commit_rename_table(struct mounted_table *table, struct mounted_table *new_name,
                        struct error *err);
/* Whether nothing is open, staged, running or journaled: it may be unloaded, or rmdir'ed. */
bool commit_is_idle(struct mounted_table *table);

#endif
