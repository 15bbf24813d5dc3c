/* The default values of fields, which a schema keeps in Iceberg's JSON single-value form. */
#ifndef BERGFS_MODEL_DEFAULT_VALUE_H
#define BERGFS_MODEL_DEFAULT_VALUE_H

#include "model/column.h"

enum default_kind { DEFAULT_INITIAL, DEFAULT_WRITE };

/* Appends one row to a column of the field's type: its default, or null if it has none. */
int default_append(struct column *column, const struct field *field, enum default_kind kind,
                   struct error *err);

#endif
