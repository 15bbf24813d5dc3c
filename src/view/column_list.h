/* A name under select/: columns with commas between, as in `id,address.city,"a,b"`. */
#ifndef BERGFS_VIEW_COLUMN_LIST_H
#define BERGFS_VIEW_COLUMN_LIST_H

#include "model/schema.h"

/* A schema of just those columns, in that order. EINVAL gives the position and the cause. */
struct schema *column_list_parse(const char *text, const struct schema *schema, struct error *err);

#endif
