/* The live files of a snapshot, and which deletes apply to which. Immutable. */
#ifndef BERGFS_SCAN_PLAN_H
#define BERGFS_SCAN_PLAN_H

#include "base/map.h"
#include "scan/manifest_cache.h"
#include "scan/request.h"

struct plan {
    const struct table_version *version;
    /* Oldest data first, in an order that depends only on the snapshot. */
    struct file_list data, deletes;
    /*
     * NULL but in a draft's own plan: by a data file's path, the entry that is to replace all its
     * position deletes. Those entries are not among `deletes`.
     */
    const struct map *new_deletes;

    /* Private. */
    const struct manifest **manifests;
    size_t manifest_count;
    struct delete_index *index;
};

/* A NULL snapshot has no files. */
const struct plan *plan_load(const struct table_version *version, const struct snapshot *snapshot,
                             enum manifest_detail detail, struct error *err);
/* Only the data files that may hold rows which pass the filter. They have their metrics. */
const struct plan *plan_load_matching(const struct table_version *version,
                                      const struct snapshot *snapshot,
                                      const struct row_filter *filter, struct error *err);
/* The files of some manifests of a list, given in the list's order. */
const struct plan *plan_of_manifests(const struct table_version *version,
                                     const struct manifest_file *listed, size_t count,
                                     enum manifest_detail detail, struct error *err);
const struct plan *plan_of_manifests_matching(const struct table_version *version,
                                              const struct manifest_file *listed, size_t count,
                                              const struct row_filter *filter, struct error *err);
size_t plan_bytes(const struct plan *plan); /* in memory, with the manifests that it shares */
void plan_free(const struct plan *plan);
DEFINE_AUTO(plan_free)

/*
 * The manifests with live files, allocated, oldest first: a list has the newest commit first, but
 * the manifests of one commit in the order of writing. Updates `count`.
 */
struct manifest_file *plan_order_manifests(const struct manifest_file *listed, size_t *count);

/* Adds the delete files that apply to a data file, by sequence number, partition and path. */
void plan_deletes_for(const struct plan *plan, const struct data_file *file, struct file_list *out);

#endif
