/*
 * One reading of equality delete files, on behalf of several data files. Their keys go into one
 * index, each with the highest sequence number that deletes it, and every row is looked up once.
 * Should the index outgrow its budget, that is done for one part of the keys after another.
 */
#ifndef BERGFS_SCAN_EQUALITY_PASS_H
#define BERGFS_SCAN_EQUALITY_PASS_H

#include "scan/deletes.h"
#include "scan/equality_key.h"

/* The rows of one data file that equality deletes remove. Immutable once shared. */
struct deleted_rows {
    struct refcount refs;
    struct row_mask mask;
};

void deleted_rows_unref(const void *rows);
DEFINE_AUTO(deleted_rows_unref)

/* All of it is borrowed. */
struct equality_pass {
    const struct table_access *table;
    const struct equality_key *key;
    /* Each applies to those of the data files that have a lower sequence number. */
    const struct file_list *deletes;
    const struct file_list *data;
    const struct stored_file *first; /* the first of `data`, already open */
    size_t index_bytes;              /* the budget */
};

/*
 * Fills `out`, which is zero and has a place for each data file. Only the first is sure to get its
 * rows: the others' failures are left for their own readers to find.
 */
int equality_pass_run(const struct equality_pass *pass, struct deleted_rows **out,
                      struct error *err);

#endif
