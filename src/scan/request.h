/* What a reader wants of a snapshot. */
#ifndef BERGFS_SCAN_REQUEST_H
#define BERGFS_SCAN_REQUEST_H

#include "model/column.h"
#include "model/data_file.h"

enum file_match { MATCHES_NONE, MATCHES_MAYBE, MATCHES_ALL };

/* A condition on rows: a predicate, the keys of an upsert, a partition. */
struct row_filter {
    void *context;
    const int32_t *field_ids; /* that test_rows reads */
    size_t field_count;
    /* What the partition and the bounds prove, without opening the file. */
    enum file_match (*test_file)(void *context, const struct data_file *file,
                                 const struct spec *spec);
    /* Sets a flag a row. Called on several threads at once. */
    void (*test_rows)(void *context, const struct column *batch, bool *matches);
};

/* All of it is borrowed. */
struct scan_request {
    const struct schema *columns;    /* the shape of the batches; it has the filter's fields */
    const struct row_filter *filter; /* or NULL */
    bool positions;                  /* see scan_source_positions */
};

#endif
