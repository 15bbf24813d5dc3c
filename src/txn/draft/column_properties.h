/* Table properties whose keys end in a column's name. */
#ifndef BERGFS_TXN_DRAFT_COLUMN_PROPERTIES_H
#define BERGFS_TXN_DRAFT_COLUMN_PROPERTIES_H

#include "txn/draft/draft.h"

/*
 * Before `schema` becomes current: moves those of renamed columns and removes those of dropped
 * ones. Java refuses to change a table where one names no column.
 */
void column_properties_follow(struct draft *draft, const struct schema *schema);

#endif
