/* Columns of values. A batch of rows is a column of struct type with no nulls of its own. */
#ifndef BERGFS_MODEL_COLUMN_H
#define BERGFS_MODEL_COLUMN_H

#include "model/value.h"

#define BATCH_ROWS 8192 /* what producers aim for; consumers take any length */

/*
 * Invariants:
 * 1. `nulls` is either empty, and no value is null, or has a byte (0 or 1) a row.
 * 2. Fixed-width types have type_width bytes a row in `values`, zero where null: boolean is a byte,
 *    int and date int32_t, long and times int64_t, decimal int128.
 * 3. Byte arrays, lists and maps have `length + 1` uint32_t in `offsets`, starting at 0. They
 *    index `values` or the children. A null row is empty.
 * 4. A struct's children have its length, and are null wherever it is.
 * 5. Unknown and opaque columns hold only nulls.
 * 6. A variant has passed variant_check.
 */
struct column {
    const struct type *type; /* borrowed */
    size_t length;
    struct buffer nulls, values, offsets;
    struct column *children; /* one for each field of the type */
    size_t child_count;      /* so that a column can be freed after its type */
};

void column_init(struct column *column, const struct type *type);
/* Also accepts a zeroed column. */
void column_free(struct column *column);
/* Keeps the first `length` rows, and the memory. Also drops a half-appended row. */
void column_truncate(struct column *column, size_t length);
size_t column_bytes(const struct column *column); /* in use, children included */

static inline void column_swap(struct column *a, struct column *b)
{
    struct column held = *a;
    *a = *b;
    *b = held;
}

static inline bool column_is_null(const struct column *column, size_t row)
{
    return column->nulls.size && column->nulls.data[row];
}

static inline const uint32_t *column_offsets(const struct column *column)
{
    return (const uint32_t *)(const void *)column->offsets.data;
}

#define COLUMN_VALUES(column, c_type) ((const c_type *)(const void *)(column)->values.data)

/* Of a column of byte arrays. */
static inline struct slice column_slice(const struct column *column, size_t row)
{
    const uint32_t *offsets = column_offsets(column);
    return (struct slice){column->values.data + offsets[row], offsets[row + 1] - offsets[row]};
}

/* Of a primitive column; bytes are borrowed from it. */
struct value column_get(const struct column *column, size_t row);
/* The column of a field that is nested in structs only, or NULL. */
const struct column *column_find_id(const struct column *batch, int32_t id);
/* As value_add_key, for a row of any type. */
void column_add_key(struct buffer *key, const struct column *column, size_t row);

/* Counts a non-null row whose content is already in place. */
static inline void column_count_row(struct column *column)
{
    if (column->nulls.size)
        buffer_add_char(&column->nulls, 0);
    column->length++;
}

/* Ends a non-null row of a struct, list or map, after its children have been appended to. */
void column_end_nested(struct column *column);
void column_append_nulls(struct column *column, size_t count);
void column_append_value(struct column *column, const struct value *value);
/* `from` has the same shape. */
void column_append_range(struct column *column, const struct column *from, size_t first,
                         size_t count);
void column_append_rows(struct column *column, const struct column *from, const uint32_t *rows,
                        size_t count);

/* Receives batches, each lent for the call. */
struct batch_sink {
    int (*take)(void *context, const struct column *batch, struct error *err);
    void *context;
};

#endif
