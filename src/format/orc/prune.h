/* Rules out the stripes of an ORC file, and groups of rows in them, by their statistics. */
#ifndef BERGFS_FORMAT_ORC_PRUNE_H
#define BERGFS_FORMAT_ORC_PRUNE_H

#include "model/zone.h"

#define ORC_INDEX_ENTRY 1 /* the field of a row index that it has for each group */

/* As `part_may_match` and `narrow_part` of a file_reader. */
bool orc_stripe_may_match(const void *opened, size_t index, const struct zone_filter *filter);
int orc_stripe_narrow(const void *opened, size_t index, const struct zone_filter *filter,
                      struct row_ranges *out, struct error *err);

#endif
