/* Counting rows. */
#ifndef BERGFS_SCAN_COUNT_H
#define BERGFS_SCAN_COUNT_H

#include "scan/plan.h"

/*
 * The live rows of the plan that pass the filter, which is NULL or has its `schema`. Only files
 * that have deletes, or may match in part, are opened.
 */
int scan_count(const struct plan *plan, const struct row_filter *filter, int64_t *count,
               struct error *err);

#endif
