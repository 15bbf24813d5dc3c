/* Batches into data files: split by partition, rolled at the target size, in bounded memory. */
#ifndef BERGFS_WRITE_DATA_WRITER_H
#define BERGFS_WRITE_DATA_WRITER_H

#include "model/column.h"
#include "model/data_file.h"
#include "write/write_target.h"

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

/* Data files that a transaction wrote, and what it took for granted in writing them. */
struct output {
    struct new_files files;
    struct write_target target; /* holds references, but `properties` is the draft's */
    int32_t last_settled_id; /* higher field ids were not committed yet, so a rival may take them */
    bool spec_settled;
};

/* Takes references to what it needs of the target. For one thread at a time. */
struct data_writer *data_writer_new(const struct write_target *target, struct error *err);
int data_writer_add(struct data_writer *writer, const struct column *batch, struct error *err);
struct batch_sink data_writer_sink(struct data_writer *writer);
/* Adds the files to `out`; from then on they are the caller's to commit or discard. */
int data_writer_finish(struct data_writer *writer, struct new_files *out, struct error *err);
/* Removes the files that data_writer_finish has not handed over. */
void data_writer_free(struct data_writer *writer);
DEFINE_AUTO(data_writer_free)

#endif
