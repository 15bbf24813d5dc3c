/*
 * Sizes of files that are yet to be rendered, from counts in manifests. Programs lose data on a
 * size that is too small, but only show an odd number for one that is too large, so these err
 * upwards.
 */
#ifndef BERGFS_VIEW_ESTIMATE_H
#define BERGFS_VIEW_ESTIMATE_H

#include "scan/plan.h"

struct size_estimate {
    int64_t at_most; /* generous, and never 0 */
    bool cheap;      /* rendering reads under 1 MiB of local data, or little metadata */
    bool exact;      /* `at_most` is the size */
};

/* What has to be read. Zero is nothing. Sums of recorded numbers could overflow an integer. */
struct workload {
    double rows, bytes;
};

/* Adds the rows and the bytes of data files, or only the bytes of delete files. */
void workload_add_files(struct workload *work, const struct file_list *files);
/* Adds the live entries, as rows, and the bytes of manifests. */
void workload_add_manifests(struct workload *work, const struct manifest_file *listed,
                            size_t count);

/* `read` is all that rendering reads, and `shown` the part of it that may appear. */
struct size_estimate estimate_text(const struct table_version *version, const struct schema *schema,
                                   struct workload read, struct workload shown);
struct size_estimate estimate_parquet(const struct table_version *version,
                                      const struct schema *schema, struct workload read);
struct size_estimate estimate_file_lines(const struct schema *schema, struct workload manifests);

#endif
