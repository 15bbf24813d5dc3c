/* Batches into data files: split by partition, rolled at the target size, in bounded memory. */
#ifndef BERGFS_TXN_INGEST_DATA_WRITER_H
#define BERGFS_TXN_INGEST_DATA_WRITER_H

#include "model/column.h"
#include "model/data_file.h"
#include "txn/ingest/write_target.h"

/* Data files that no snapshot has yet. Zero is empty. */
struct new_files {
    struct arena arena;
    struct file_list files;
    struct strings written; /* their real paths */
    int64_t rows;
    bool needs_name_mapping; /* one of them has no field ids */
};

/* Frees the memory and leaves the files. Until then, remove-orphans leaves them too. */
void new_files_free(struct new_files *files);
/* The same, and removes the files. */
void new_files_discard(struct new_files *files, struct table_io *io);

/* Takes references to what it needs of the target. For one thread at a time. */
struct data_writer *data_writer_new(const struct write_target *target, struct error *err);
int data_writer_add(struct data_writer *writer, const struct column *batch, struct error *err);
/* Adds the files to `out`; from then on they are the caller's to commit or discard. */
int data_writer_finish(struct data_writer *writer, struct new_files *out, struct error *err);
/* Removes the files that data_writer_finish has not handed over. */
void data_writer_free(struct data_writer *writer);
DEFINE_AUTO(data_writer_free)

#endif
