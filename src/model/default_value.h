/* The default values of fields, which a schema keeps in Iceberg's JSON single-value form. */
#ifndef BERGFS_MODEL_DEFAULT_VALUE_H
#define BERGFS_MODEL_DEFAULT_VALUE_H

#include "model/column.h"

enum default_kind { DEFAULT_INITIAL, DEFAULT_WRITE };

/* Appends one row to a column of the field's type: its default, or null if it has none. */
int default_append(struct column *column, const struct field *field, enum default_kind kind,
                   struct error *err);
/*
 * Sets `*out` to a user's value in the form that every engine reads, or to NULL for a null. EINVAL
 * if it does not fit the type, or if the type can have no default.
 */
int default_from_user(const char **out, const struct type *type, const struct json *json,
                      struct arena *arena, struct error *err);

#endif
