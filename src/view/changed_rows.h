/* The net difference of the selected rows of two snapshots, as multisets. */
#ifndef BERGFS_VIEW_CHANGED_ROWS_H
#define BERGFS_VIEW_CHANGED_ROWS_H

#include "view/changes.h"
#include "view/row_stream.h"

/* Immutable. */
struct changed_rows {
    const struct selection *selections[2]; /* by enum side: the same columns, in types that fit */
    struct file_changes files;
};

/* Reads only manifests. Either snapshot may be NULL, for no rows. The filters are `selection`'s. */
struct changed_rows *changed_rows_load(const struct table_version *version,
                                       const struct snapshot *before, const struct snapshot *after,
                                       const struct selection *selection, struct error *err);
void changed_rows_free(struct changed_rows *rows);
DEFINE_AUTO(changed_rows_free)

/* The added rows for SIDE_AFTER, the removed ones for SIDE_BEFORE. */
int changed_rows_render(const struct changed_rows *rows, enum side side, struct row_printer printer,
                        struct sink sink, struct error *err);

#endif
