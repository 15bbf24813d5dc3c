/* Turns a draft into a snapshot. */
#ifndef BERGFS_TXN_COMMIT_BUILDER_H
#define BERGFS_TXN_COMMIT_BUILDER_H

#include "txn/draft/draft.h"

#define PROPERTY_LAST_SNAPSHOT_ID "bergfs.last-snapshot-id"

/*
 * Adds the snapshot to the draft's edit, moves the branch to it, and gives its manifests and list
 * to the attempt. A failure leaves the attempt as it was.
 */
int draft_build_snapshot(struct draft *draft, struct error *err);

#endif
