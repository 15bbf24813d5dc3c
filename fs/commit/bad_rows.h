/* The entries in failed/ that hold the rows which a job has set aside. */
#ifndef BERGFS_FS_COMMIT_BAD_ROWS_H
#define BERGFS_FS_COMMIT_BAD_ROWS_H

#include "table_writer/table_writer.h"

struct bad_row_entry {
    const struct spool *source;
    char *name;
};

/* Zero but for the first two, which are borrowed. */
struct bad_row_entries {
    const struct table_writer *writer;
    const struct json *options; /* of the job, or NULL */
    VECTOR(struct bad_row_entry) kept;
};

struct bad_row_keeper bad_rows_keeper(struct bad_row_entries *entries);
/*
 * Leaves the entries only if the other rows are in the table, or may be, and frees the memory.
 * Returns the name of the first that stays, allocated, or NULL.
 */
char *bad_rows_conclude(struct bad_row_entries *entries, const struct commit_result *result);

#endif
