/* columns.tsv: what the manifests say of each column, over all data files. */
#ifndef BERGFS_VIEW_COLUMN_TOTALS_H
#define BERGFS_VIEW_COLUMN_TOTALS_H

#include "catalog/catalog.h"

int column_totals_write(struct buffer *out, const struct table_version *version,
                        const struct snapshot *snapshot, const struct schema *schema,
                        struct error *err);

#endif
