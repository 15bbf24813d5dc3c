/* Rules out rows of a Parquet file that cannot pass a filter. Doubtful statistics are ignored. */
#ifndef BERGFS_FORMAT_PARQUET_PRUNE_H
#define BERGFS_FORMAT_PARQUET_PRUNE_H

#include "format/parquet/reader.h"

/* By the statistics in the footer. */
bool parquet_group_may_match(const struct parquet_file *file, size_t group,
                             const struct zone_filter *filter);
/* Adds the rows that bloom filters, dictionaries and the page index leave. */
int parquet_group_narrow(const struct parquet_file *file, size_t index,
                         const struct zone_filter *filter, struct row_ranges *out,
                         struct error *err);

#endif
