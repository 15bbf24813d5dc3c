/* New rows that are made from those which a row_removal removes. */
#ifndef BERGFS_TXN_ACTIONS_REMADE_ROWS_H
#define BERGFS_TXN_ACTIONS_REMADE_ROWS_H

#include "txn/actions/row_removal.h"

/* Kept from one application to the next. Zero is empty. */
struct remade_rows {
    struct sha256_text sources; /* of the rows that `output` was made from */
    struct output *output;
};

struct old_rows {
    const struct plan *plan;
    const struct marked_file *files;
    size_t count;
    const struct schema *columns; /* the table's, with row lineage where it has that */
};

/* Sends batches in the shape of `old->columns`. */
typedef int row_maker(void *context, const struct old_rows *old, struct batch_sink out,
                      struct error *err);

/* For a filter's `before_removal`. The rows are made again only if the old ones are others. */
int remade_rows_add(struct remade_rows *remade, struct draft *draft,
                    const struct marked_file *files, size_t count, row_maker *make, void *context,
                    struct error *err);
int old_rows_send(const void *context, struct batch_sink sink, struct error *err);

#endif
