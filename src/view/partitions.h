/* The tree under partitions/, and partitions.tsv. */
#ifndef BERGFS_VIEW_PARTITIONS_H
#define BERGFS_VIEW_PARTITIONS_H

#include "scan/plan.h"

struct partition_folder {
    const char *name;                          /* `field=value`, escaped; "" for the root */
    VECTOR(struct partition_folder *) folders; /* sorted by name */
    VECTOR(size_t) files;                      /* indexes into data/ */
};

/* Immutable. */
struct partition_tree {
    struct arena arena;
    VECTOR(struct partition_folder *) folders; /* all of them, the root first */
};

/* Has the plan's data files, and the partitions that the snapshot declares even if empty. */
struct partition_tree *partition_tree_new(const struct plan *plan, const struct snapshot *snapshot);
void partition_tree_free(struct partition_tree *tree);

/* Appends partitions.tsv: a line for each partition of each spec that has files or is declared. */
void partition_totals_write(struct buffer *out, const struct plan *plan,
                            const struct snapshot *snapshot);

#endif
