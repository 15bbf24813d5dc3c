/* The values of a column as Parquet stores them: without the nulls, in their physical form. */
#ifndef BERGFS_FORMAT_PARQUET_DENSE_H
#define BERGFS_FORMAT_PARQUET_DENSE_H

#include "format/parquet/layout.h"
#include "model/column.h"

struct dense {
    size_t count;
    size_t width; /* 0 for byte arrays, which have `count + 1` offsets */
    const char *values;
    const uint32_t *offsets;
    struct buffer own_values, own_offsets; /* back those two, unless they are a column's */
};

void dense_free(struct dense *dense);
/* Borrows from the column where it can. */
struct dense dense_of_column(const struct column *column, const struct primitive *primitive);

static inline struct slice dense_get(const struct dense *dense, size_t index)
{
    if (dense->width)
        return (struct slice){dense->values + index * dense->width, dense->width};
    const uint32_t *offset = dense->offsets + index;
    return (struct slice){dense->values + offset[0], offset[1] - offset[0]};
}

/* Borrows. */
struct dense dense_part(const struct dense *dense, size_t first, size_t count);
/* Appends a copy to one that is zero but for its width, or was made by such calls. */
void dense_add(struct dense *dense, struct slice value);

/* Of all the values, encoded PLAIN. */
size_t dense_plain_size(const struct dense *dense);
void dense_write_plain(struct buffer *out, const struct dense *dense, size_t first, size_t count);
/* The least and the greatest value that is not NaN, with -0 before 0; false if there is none. */
bool dense_find_extremes(const struct dense *dense, const struct leaf *leaf, struct slice *min,
                         struct slice *max);
/* -1 for a type that has no NaN. */
int64_t dense_count_nans(const struct dense *dense, const struct leaf *leaf);

#endif
