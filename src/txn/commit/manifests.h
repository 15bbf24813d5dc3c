/* The manifests of a new snapshot: new ones, those rewritten without removed files, merged ones. */
#ifndef BERGFS_TXN_COMMIT_MANIFESTS_H
#define BERGFS_TXN_COMMIT_MANIFESTS_H

#include "txn/draft/draft.h"

struct new_manifest {
    size_t index; /* in the list */
    struct buffer bytes;
};

/* Set the first three members, and zero the others. */
struct manifest_set {
    struct draft *draft;
    snapshot_id snapshot;
    int64_t sequence_number;
    int64_t first_row_id, next_row_id; /* the ids that it takes; NO_ROW_ID before format v3 */
    struct built_list list;            /* newest first; a new manifest has no path yet */
    VECTOR(struct new_manifest) fresh; /* for the caller to store and name */
    struct file_list removed;          /* the entries that it marks as deleted, without metrics */
};

int manifest_set_build(struct manifest_set *set, struct error *err);
void manifest_set_free(struct manifest_set *set);

#endif
