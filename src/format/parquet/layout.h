/* A Parquet schema as an Iceberg type, with the levels that say where each value belongs. */
#ifndef BERGFS_FORMAT_PARQUET_LAYOUT_H
#define BERGFS_FORMAT_PARQUET_LAYOUT_H

#include "format/parquet/primitive.h"

/*
 * One for each field of the type. Of the entries of a leaf below it, those with a repetition level
 * of at most `repeat` and a definition level of at least `slot` are the rows of its column. Such a
 * row is null if its definition level is below `defined`.
 */
struct node {
    const struct field *field;
    const struct node *parent;
    struct node *children;
    size_t index; /* in its parent */
    size_t first_leaf, leaf_count;
    uint8_t repeat, slot, defined;
};

/* A column that has chunks. */
struct leaf {
    const struct element *element;
    const struct node *node;
    struct primitive primitive;
};

struct layout {
    struct field root_field;
    struct node root;
    struct leaf *leaves;
    size_t leaf_count;
    bool has_ids;
    bool has_legacy_nesting; /* a list or a map that is not laid out and named as prescribed */
};

/* Allocates from the footer's arena. The layout must not move afterwards. */
int layout_build(struct layout *layout, struct footer *footer, struct error *err);
/* Puts "column a.b: " before the message and returns -1. */
int node_locate(const struct node *node, struct error *err);

#endif
