/* Turns a stretch of journal records into the data files of one snapshot. */
#ifndef BERGFS_JOURNAL_MERGE_H
#define BERGFS_JOURNAL_MERGE_H

#include "journal/record.h"
#include "journal/wal.h"
#include "txn/transaction.h"

/* Files of neighbouring records that were written for one schema and spec. */
struct merged_part {
    const struct schema *schema;
    int32_t spec_id;
    bool added_in_place; /* by add-files */
    size_t first_record;
    struct new_files files;
};

/* Zero is empty. */
struct merge {
    VECTOR(struct merged_part *) parts;
    struct json *ids;      /* digests by transaction id */
    struct strings labels; /* the first few messages or input names */
    char *writer;          /* of the first record */
    size_t appends;        /* records that are no duplicates */
    /* After a failure: the records that can no longer apply, if it is known which. */
    size_t refused_first, refused_count;
};

/* Writes the rows of the records to data files of `version`, leaving out duplicates. */
int merge_records(struct merge *merge, const struct table_version *version,
                  const struct wal_record *const *records, size_t count, struct error *err);
/* The merge must outlive the transaction. */
void merge_add_to(const struct merge *merge, struct transaction *transaction);
/* Removes the files that merge_records wrote. */
void merge_discard(struct merge *merge, struct table_io *io);
void merge_free(struct merge *merge);

#endif
