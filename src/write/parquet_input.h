/* A Parquet file that was sent as input. Damage is EINVAL here. */
#ifndef BERGFS_WRITE_PARQUET_INPUT_H
#define BERGFS_WRITE_PARQUET_INPUT_H

#include "format/parquet/reader.h"
#include "format/text/reader.h"
#include "write/data_writer.h"
#include "write/input_kind.h"

/* Zero is closed. */
struct parquet_input {
    struct spool *bytes;
    struct parquet_file *file;
};

int parquet_input_open(struct parquet_input *input, struct spool *spool, struct error *err);
void parquet_input_close(struct parquet_input *input);

/* Sends all rows, checked and matched by name to the schema. */
int parquet_input_read(const struct parquet_input *input, struct read_request request,
                       struct error *err);
/* Returns 1 after adding the file to `out` unchanged, or 0 if it has to be rewritten. */
int parquet_input_store(const struct parquet_input *input, const struct write_target *target,
                        struct new_files *out, struct error *err);

#endif
