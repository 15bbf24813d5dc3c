/* A snapshot's directory, and what lies below it. */
#ifndef BERGFS_FS_TREE_SNAPSHOT_H
#define BERGFS_FS_TREE_SNAPSHOT_H

#include "fs/tree/tree.h"
#include "view/snapshot_view.h"

struct snapshot_name {
    snapshot_id id;
    char *identity; /* snapshot_identity */
};

/*
 * A directory with a view. It holds no metadata, so that the kernel's cache of inodes does not keep
 * tables in memory.
 */
struct snapshot_node {
    struct node node;
    struct snapshot_name snapshot;
    struct snapshot_name since; /* zero but for a directory under since/ */
    const struct selection *selection;
    char *view_key;        /* in the budget */
    char *table_key;       /* the same for all snapshots of the table, and only for those */
    size_t metadata_bytes; /* that a view keeps alive */
    bool is_local;
};

struct node *snapshot_directory(struct node *parent, const char *name,
                                const struct table_state *state, const struct snapshot *snapshot,
                                const struct schema *schema);
/* Entries of where/ and select/, and of since/. */
struct node *selection_directory(struct node *parent, const char *name,
                                 const struct selection *selection);
struct node *difference_directory(struct node *parent, const char *name,
                                  const struct table_state *state, const struct snapshot *since);
/* The node itself, or the nearest above it, that has a view. */
const struct snapshot_node *snapshot_node_above(const struct node *node);

/* A snapshot's view while a handler uses it. What it has loaded by the end counts as kept. */
struct view_use {
    const struct snapshot_node *snapshot;
    struct snapshot_view *view; /* NULL after a failure */
};

/* view_use.c: that of snapshot_node_above. EIO if the snapshot is gone. */
struct view_use view_use_begin(const struct node *node, struct error *err);
void view_use_end(struct view_use *use);
/* A new view, which is not kept. Does no I/O. */
struct snapshot_view *view_in_state(const struct snapshot_node *node,
                                    const struct table_state *state, struct error *err);

/* view_file.c. An expiry makes a comparison go, and a history shorter. */
extern const struct node_kind lasting_file, comparison_file, history_file;
struct node *view_file_node(const struct node_kind *kind, struct node *directory, const char *name,
                            enum snapshot_file file, const char *variant);

/* narrowing.c */
extern const struct node_kind where_kind, select_kind, since_kind;
/* data_directory.c */
extern const struct node_kind data_kind, partitions_kind;
/* data_file.c: the entry `index` of the view's data/. */
struct node *data_file_node(struct node *parent, const char *name, const struct view_use *use,
                            size_t index);

#endif
