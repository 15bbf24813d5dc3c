/* Batches of an input that states its types, such as Parquet, matched by name to a table's schema.
 */
#ifndef BERGFS_WRITE_TYPED_ROWS_H
#define BERGFS_WRITE_TYPED_ROWS_H

#include "format/file_reader.h"
#include "format/text/reader.h"

/* A copy in which empty and repeated names are distinct. Warns of those that `known` lacks. */
struct type type_with_distinct_names(const struct type *type, const struct type *known,
                                     struct arena *arena, struct read_report *report);

/* Has the timestamps of an open file come in nanoseconds, where their column in `target` has them.
 */
void typed_rows_keep_nanoseconds(const struct file_reader *reader, void *file,
                                 const struct type *source, const struct type *target);
/* Makes the EIO of a reader EINVAL, since the damage is in an input. Returns -1. */
int typed_rows_blame_input(struct error *err);

struct typed_rows *typed_rows_new(const struct type *source, struct read_request request,
                                  struct error *err);
/* Sends the batch on to the request's sink, and may take buffers from it. */
int typed_rows_add(struct typed_rows *rows, struct column *batch, struct error *err);
void typed_rows_free(struct typed_rows *rows);
DEFINE_AUTO(typed_rows_free)

#endif
