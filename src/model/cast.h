/* Conversions of primitive columns from one type to another. No cast changes a value. */
#ifndef BERGFS_MODEL_CAST_H
#define BERGFS_MODEL_CAST_H

#include "model/column.h"

/* Whether a stored file may hold the one type for a field of the other. */
bool cast_is_promotion(const struct type *from, const struct type *to);
/* Whether it is a wider type of the same kind, whose values may all fit nevertheless. */
bool cast_is_narrowing(const struct type *from, const struct type *to);
/* Whether input may: some or all of its values have an exact equal in the other type. */
bool cast_is_possible(const struct type *from, const struct type *to);

/*
 * Fills the empty column `out`, and may take buffers from `in`. Both fail with EINVAL, and the
 * index of the value that does not fit in `row`.
 */
int cast_column(struct column *in, struct column *out, size_t *row, struct error *err);
/* Rounds timestamps down to the unit of `to`, in place. True if that changed a value. */
bool cast_drop_nanoseconds(struct column *column, const struct type *to);
/* Checks what a column's layout does not: UTF-8, the digits of decimals, the range of times. */
int cast_check_values(const struct column *column, size_t *row, struct error *err);

#endif
