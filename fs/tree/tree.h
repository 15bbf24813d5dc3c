/*
 * The directory tree, but for commit/. What can change is never cached by the kernel: each use of
 * such a name is a lookup, and other content is another inode. So nothing has to be invalidated.
 */
#ifndef BERGFS_FS_TREE_TREE_H
#define BERGFS_FS_TREE_TREE_H

#include "fs/node.h"
#include "fs/table_state.h"

#define READ_ONLY_DIRECTORY (S_IFDIR | 0555)
#define READ_ONLY_FILE (S_IFREG | 0444)

/* folder.c. Fails if the source is one table that cannot be loaded. */
struct node *tree_root(struct mount *mount, struct error *err);

/* table.c: the entries of a table's directory. */
struct node *table_lookup(struct node *directory, const char *name, struct error *err);
int table_list(struct node *directory, struct listing *listing, struct error *err);

/* history.c, definitions.c, status.c */
extern const struct node_kind snapshots_kind, refs_kind, times_kind;
extern const struct node_kind definitions_kind; /* schemas/, specs/ or indexes/, by its name */
extern const struct node_kind status_kind;

/* An id of a schema, a spec or a version of the indexes, only as it is listed. */
bool definition_id_parse(const char *name, int32_t *id);

/* link.c: a symbolic link to `prefix` and the id; with a `schema`, to the snapshot read with it. */
struct node *snapshot_link(struct node *parent, const char *name, const char *prefix,
                           const struct snapshot *snapshot, const struct schema *schema);

/* content.c: a file that `write` makes, whole, from the state and `id`. */
typedef void document_writer(struct buffer *out, const struct metadata *metadata, int32_t id);
struct node *document_node(struct node *parent, const char *name, const struct table_state *state,
                           document_writer *write, int32_t id);

#endif
