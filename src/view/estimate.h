/* Sizes of files that are yet to be rendered, from counts in manifests. */
#ifndef BERGFS_VIEW_ESTIMATE_H
#define BERGFS_VIEW_ESTIMATE_H

#include "format/text/render.h"
#include "scan/plan.h"

struct size_estimate {
    int64_t at_most;    /* generous, and never 0: programs lose data on a size that is too small */
    int64_t likely;     /* a best guess for people, and never 0 */
    double input_bytes; /* of stored files, that rendering reads */
    bool cheap;         /* rendering reads under 1 MiB of local data, or little metadata */
    bool exact;         /* `at_most` is the size */
};

static inline struct size_estimate estimate_exact(int64_t size)
{
    return (struct size_estimate){.at_most = size, .likely = size, .cheap = true, .exact = true};
}

/* What has to be read. Zero is nothing. Sums of recorded numbers could overflow an integer. */
struct workload {
    double rows, bytes;
};

/* Adds the rows and the bytes of data files, or only the bytes of delete files. */
void workload_add_files(struct workload *work, const struct file_list *files);
/* Adds the live entries, as rows, and the bytes of manifests. */
void workload_add_manifests(struct workload *work, const struct manifest_file *listed,
                            size_t count);
/* The part of it that so many of its rows take, on average. */
struct workload workload_of_rows(struct workload work, double rows);

/* `read` is all that rendering reads, and `shown` the part of it that may appear. */
struct size_estimate estimate_text(const struct table_version *version, const struct type *root,
                                   enum row_format format, struct workload read,
                                   struct workload shown);
struct size_estimate estimate_parquet(const struct table_version *version,
                                      const struct schema *schema, struct workload read);
struct size_estimate estimate_file_lines(const struct schema *schema, struct workload manifests);

#endif
