/* The order of the snapshots that were read from a metadata file. */
#ifndef BERGFS_MODEL_SNAPSHOT_ORDER_H
#define BERGFS_MODEL_SNAPSHOT_ORDER_H

#include "base/error.h"

/*
 * Sorts the `snapshots` of a struct metadata as they were committed, and fills its
 * `snapshots_by_id`. It touches nothing else, so it can be a task. EINVAL if two have one id.
 */
int snapshots_put_in_order(void *context, struct error *err);

#endif
