/* Works out the repetition and definition levels of one leaf of a batch. */
#ifndef BERGFS_FORMAT_PARQUET_SHRED_H
#define BERGFS_FORMAT_PARQUET_SHRED_H

#include "format/parquet/layout.h"
#include "model/column.h"

/* The entries that are fully defined are, in order, the rows of `column` that are not null. */
struct shredded {
    const struct column *column;
    size_t count;
    struct buffer repetitions; /* a byte an entry; empty outside lists and maps */
    struct buffer definitions; /* a byte an entry; empty while every entry is fully defined */
    struct column part;        /* `column`, for a leaf of a variant */
};

void shredded_free(struct shredded *shredded);
/* `out` is zeroed. A null in a required field is EINVAL. */
int shred(struct shredded *out, const struct column *batch, const struct node *node,
          struct error *err);

#endif
