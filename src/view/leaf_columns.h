/* The primitive fields of a schema, which are those that statistics are kept for. */
#ifndef BERGFS_VIEW_LEAF_COLUMNS_H
#define BERGFS_VIEW_LEAF_COLUMNS_H

#include "model/schema.h"

struct leaf_column {
    char *name;                /* dotted */
    const struct field *field; /* borrowed */
    bool is_plain;             /* one value a row, which is null in a file that lacks the field */
};

/* In the schema's order. */
struct leaf_columns {
    struct leaf_column *items;
    size_t count, capacity;
};

struct leaf_columns leaf_columns_of(const struct schema *schema);
void leaf_columns_free(struct leaf_columns *leaves);

#endif
