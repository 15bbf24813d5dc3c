/* Batches of an input that states its types, such as Parquet, matched by name to a table's schema.
 */
#ifndef BERGFS_WRITE_TYPED_ROWS_H
#define BERGFS_WRITE_TYPED_ROWS_H

#include "format/text/reader.h"

/* A copy in which empty and repeated names are distinct. Warns of those that `known` lacks. */
struct type type_with_distinct_names(const struct type *type, const struct type *known,
                                     struct arena *arena, struct read_report *report);

struct typed_rows *typed_rows_new(const struct type *source, struct read_request request,
                                  struct error *err);
/* Sends the batch on to the request's sink, and may take buffers from it. */
int typed_rows_add(struct typed_rows *rows, struct column *batch, struct error *err);
void typed_rows_free(struct typed_rows *rows);
DEFINE_AUTO(typed_rows_free)

#endif
