/* The live files of a snapshot, and which deletes apply to which. Immutable, reference-counted. */
#ifndef BERGFS_SCAN_PLAN_H
#define BERGFS_SCAN_PLAN_H

#include "scan/manifest_cache.h"

struct plan {
    struct refcount refs;
    const struct table_version *version;
    /* Oldest data first, in an order that depends only on the snapshot. */
    struct file_list data, deletes;
};

/* A NULL snapshot has no files. */
const struct plan *plan_load(const struct table_version *version, const struct snapshot *snapshot,
                             enum manifest_detail detail, struct error *err);
const struct plan *plan_ref(const struct plan *plan);
void plan_unref(const struct plan *plan);
DEFINE_AUTO(plan_unref)

/* Adds the delete files that apply to a data file, by sequence number, partition and path. */
void plan_deletes_for(const struct plan *plan, const struct data_file *file, struct file_list *out);

#endif
