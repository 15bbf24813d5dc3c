/*
 * The rows of one file that pass a filter. Statistics rule out what they can, the filter's columns
 * are read for the rest, and the other columns only around the rows that match. The parts of the
 * file are searched side by side.
 */
#ifndef BERGFS_SCAN_FILTERED_ROWS_H
#define BERGFS_SCAN_FILTERED_ROWS_H

#include "scan/deletes.h"
#include "scan/request.h"

/* How the columns of a request are read. Immutable. */
struct column_split {
    struct schema *tested; /* the filter's columns */
    struct schema *others; /* the requested columns that are not among them */
    int *tested_index;     /* for each requested column, its place in `tested`, or -1 */
};

struct column_split column_split_of(const struct scan_request *request);
void column_split_free(struct column_split *split);

/* All of it is borrowed. */
struct file_search {
    const struct scan_request *request;
    const struct column_split *split;
    const struct stored_file *file;
    const struct spec *spec;       /* the file's, or NULL */
    const struct row_mask *hidden; /* or NULL */
    bool is_local;
};

/* It works ahead on other threads, so the caller's cancel token must live until it is freed. */
struct filtered_rows *filtered_rows_new(struct file_search search);
void filtered_rows_free(struct filtered_rows *rows);
/* As scan_source_rest. */
void filtered_rows_rest(struct filtered_rows *rows);
/* 1 with the next rows, at least one, in `out`; 0 at the end. */
int filtered_rows_next(struct filtered_rows *rows, struct column *out, struct error *err);
/* Where each row of that batch lies in the file, if the request asks for it. */
const int64_t *filtered_rows_positions(const struct filtered_rows *rows);

#endif
