/* Some partitions of one spec, as a filter for the rows that belong in them. */
#ifndef BERGFS_TXN_ACTIONS_PARTITION_SET_H
#define BERGFS_TXN_ACTIONS_PARTITION_SET_H

#include "scan/request.h"

/* Borrows both. EINVAL if the schema lacks a column that the spec needs. */
struct partition_set *partition_set_new(const struct spec *spec, const struct schema *schema,
                                        struct error *err);
void partition_set_free(struct partition_set *set); /* or NULL */
/* One value for each field of the spec. */
void partition_set_add(struct partition_set *set, const struct value *partition);
/* For files of any spec. Borrows the set. */
struct row_filter partition_set_filter(struct partition_set *set);

#endif
