/* A snapshot's directory, and what lies below it. */
#ifndef BERGFS_FS_TREE_SNAPSHOT_H
#define BERGFS_FS_TREE_SNAPSHOT_H

#include "fs/tree/tree.h"
#include "view/snapshot_view.h"

/* Holds no metadata, so that the kernel's cache of inodes does not keep tables in memory. */
struct snapshot_node {
    struct node node;
    snapshot_id id;
    int32_t schema_id;
    char *identity;        /* snapshot_identity */
    char *view_key;        /* in the budget */
    char *table_key;       /* the same for all snapshots of the table, and only for those */
    size_t metadata_bytes; /* that a view keeps alive */
    bool is_local;
};

struct node *snapshot_directory(struct node *parent, const char *name,
                                const struct table_state *state, const struct snapshot *snapshot,
                                const struct schema *schema);

/* A snapshot's view while a handler uses it. What it has loaded by the end counts as kept. */
struct view_use {
    const struct snapshot_node *snapshot;
    struct snapshot_view *view; /* NULL after a failure */
};

/* `node` is the snapshot's directory or lies below it. EIO if the snapshot is gone. */
struct view_use view_use_begin(const struct node *node, struct error *err);
void view_use_end(struct view_use *use);

/* data_directory.c */
extern const struct node_kind data_kind, partitions_kind;
/* data_file.c: the entry `index` of the view's data/. */
struct node *data_file_node(struct node *parent, const char *name, const struct view_use *use,
                            size_t index);

#endif
