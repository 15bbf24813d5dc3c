/* Rows into other column types, where every value survives that. */
#ifndef BERGFS_WRITE_CONVERSION_H
#define BERGFS_WRITE_CONVERSION_H

#include "format/text/read_options.h"
#include "model/column.h"

/* Whether any row is not null. */
bool column_has_value(const struct column *column);
/*
 * Fills the empty column `out`. Fields pair up by name, and text is read as a CSV field is. A value
 * that the new type would change is EINVAL.
 */
int column_convert(const struct column *in, struct column *out, const struct read_options *options,
                   struct error *err);

#endif
