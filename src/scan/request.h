/* What a reader wants of a snapshot. */
#ifndef BERGFS_SCAN_REQUEST_H
#define BERGFS_SCAN_REQUEST_H

#include "model/data_file.h"
#include "model/zone.h"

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
    /* False if no row of the zone can match: a manifest, a row group, a page. May be NULL. */
    bool (*may_match)(void *context, const struct zone *zone);
    /* Has the fields that it reads. If NULL, the columns of the request must have them. */
    const struct schema *schema;
};

/* Rows that pass both, which have one schema. Borrows what they point to. Free it with free(). */
struct row_filter *row_filter_and(const struct row_filter *left, const struct row_filter *right);
/* As its test_file, where pruning is on. Either of `filter` and `spec` may be NULL. */
enum file_match row_filter_test_file(const struct row_filter *filter, const struct data_file *file,
                                     const struct spec *spec);
/* Whether its may_match is to be asked. */
bool row_filter_prunes(const struct row_filter *filter);
/* For the whole process. While it is off no statistics are believed, and every row is tested. */
void row_filter_set_pruning(bool on);

/* All of it is borrowed. */
struct scan_request {
    const struct schema *columns;    /* the shape of the batches */
    const struct row_filter *filter; /* or NULL */
    bool positions;                  /* see scan_source_positions */
};

#endif
