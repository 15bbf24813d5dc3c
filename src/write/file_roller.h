/* Writes the rows of one partition into Parquet files, and starts a new one at the target size.
 * Where the target has a sort order, no file is begun until all rows are there. */
#ifndef BERGFS_WRITE_FILE_ROLLER_H
#define BERGFS_WRITE_FILE_ROLLER_H

#include <pthread.h>

#include "base/digest.h"
#include "write/data_writer.h"

/* What the rollers of one writer share. They may run together. */
struct file_output {
    struct write_target target; /* a copy, with `file_size` set */
    struct uuid_text uuid;
    pthread_mutex_t lock;
    struct new_files made; /* lock; `written` has unfinished files too */
};

/* The owner sets the first three members. */
struct file_roller {
    struct file_output *output;
    const struct value *partition;
    size_t partition_number; /* with the count of files, it makes their names unique */
    size_t file_count;
    struct sorter *sorter;       /* has the rows so far, if they are to be sorted */
    const struct schema *stored; /* the open file's columns */
    char *recorded_path;
    struct upload *upload;
    struct parquet_writer *writer; /* NULL between files */
};

int file_roller_add(struct file_roller *roller, const struct column *batch, struct error *err);
/* Writes the rows that are left, and ends the open file, if there is one. */
int file_roller_finish(struct file_roller *roller, struct error *err);
/* Abandons the open file, if there is one. */
void file_roller_free(struct file_roller *roller);
/* Whether a file's base name has the form that rollers give. Spark's once had it too. */
bool file_roller_may_have_named(const char *name);

#endif
