/* Data files leave out the columns of the type `unknown`. */
#ifndef BERGFS_WRITE_STORED_COLUMNS_H
#define BERGFS_WRITE_STORED_COLUMNS_H

#include "model/column.h"
#include "model/schema.h"

/* A new reference to the schema, or to a copy without them. */
const struct schema *stored_columns_of(const struct schema *schema);
/* A batch in the shape of that copy. It borrows from `batch` and the arena, and is never freed. */
struct column stored_columns_view(const struct column *batch, const struct type *stored,
                                  struct arena *arena);

#endif
