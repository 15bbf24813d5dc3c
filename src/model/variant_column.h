/* Between a column of variants and the struct of `metadata`, `value` and `typed_value` in files. */
#ifndef BERGFS_MODEL_VARIANT_COLUMN_H
#define BERGFS_MODEL_VARIANT_COLUMN_H

#include "model/column.h"

/* Whether it is laid out as a variant, shredded or not. Not every writer says that it is one. */
bool variant_is_stored_as(const struct type *type);
/*
 * Fills the empty column `out` from such a struct, or from values of any other type. Fails with
 * EINVAL or EFBIG, and the index of the value in `row`.
 */
int variant_column_assemble(const struct column *in, struct column *out, size_t *row,
                            struct error *err);

enum variant_part { VARIANT_PART_METADATA, VARIANT_PART_VALUE };

/* Appends that part of each variant to a binary column. */
void variant_column_split(const struct column *variants, enum variant_part part,
                          struct column *out);

#endif
