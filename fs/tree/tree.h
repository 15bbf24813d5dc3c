/*
 * The directory tree, but for commit/. What can change is never cached by the kernel: each use of
 * such a name is a lookup, and other content is another inode. So nothing has to be invalidated.
 */
#ifndef BERGFS_FS_TREE_TREE_H
#define BERGFS_FS_TREE_TREE_H

#include "fs/core/content.h"

/* folder.c. Fails if the source is one table that cannot be loaded. */
struct node *tree_root(struct mount *mount, struct error *err);

/* table.c: the entries of a table's directory. */
struct node *table_lookup(struct node *directory, const char *name, struct error *err);
int table_list(struct node *directory, struct listing *listing, struct error *err);

/* history.c, definitions.c, status.c, follow.c */
extern const struct node_kind snapshots_kind, refs_kind, times_kind;
extern const struct node_kind definitions_kind; /* schemas/, specs/ or indexes/, by its name */
extern const struct node_kind status_kind, follow_kind;

/*
 * history.c: what a name under since/ or follow/ stands for, and the state in which it was found.
 * `point` is NULL only for `current` of a table with no snapshot. ENOENT if there is no such point.
 */
const struct table_state *point_find(struct mounted_table *table, const char *name,
                                     const struct snapshot **point, struct error *err);

/* An id of a schema, a spec or a version of the indexes, only as it is listed. */
bool definition_id_parse(const char *name, int32_t *id);

/* link.c: a symbolic link to `prefix` and the id; with a `schema`, to the snapshot read with it. */
struct node *snapshot_link(struct node *parent, const char *name, const char *prefix,
                           const struct snapshot *snapshot, const struct schema *schema);

#endif
