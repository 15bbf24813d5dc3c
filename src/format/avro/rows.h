/* Avro's types as Iceberg's, and its records as rows of columns. */
#ifndef BERGFS_FORMAT_AVRO_ROWS_H
#define BERGFS_FORMAT_AVRO_ROWS_H

#include "format/avro/schema.h"
#include "model/column.h"

/* How one field is stored. */
struct avro_node {
    const struct avro_type *stored; /* with its union, if it has one */
    struct avro_node *children;     /* one for each field of the Iceberg type */
    int64_t multiplier;             /* of an integer: 1000 for milliseconds, else 1 */
    size_t row_bytes;               /* that a row takes in columns, without its text and items */
};

struct avro_layout {
    struct field root; /* a struct; what has no Iceberg type is TYPE_OPAQUE */
    struct avro_node node;
    bool has_ids;
};

/* Borrows the schema. EFBIG for too many columns. */
int avro_layout_build(struct avro_layout *layout, const struct avro_schema *schema,
                      struct arena *arena, struct error *err);

struct avro_decoding {
    struct avro_cursor in;
    size_t bytes;        /* in the batch. Past LIMIT_BATCH_BYTES, the cursor fails */
    const char *problem; /* why the cursor failed, if not for damage */
};

/* Appends a record to the `wanted` columns of the batch (NULL for all), or fails the cursor. */
void avro_read_row(struct avro_decoding *decoding, const struct avro_layout *layout,
                   const bool *wanted, struct column *batch);

#endif
