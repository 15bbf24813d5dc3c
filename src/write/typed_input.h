/* A Parquet, ORC or Avro file that was sent as input, perhaps packed. Damage is EINVAL here. */
#ifndef BERGFS_WRITE_TYPED_INPUT_H
#define BERGFS_WRITE_TYPED_INPUT_H

#include "format/file_reader.h"
#include "write/input_kind.h"
#include "write/parquet_input.h"

/* Zero is closed. */
struct typed_input {
    const struct type *type;          /* of its rows */
    struct parquet_input parquet;     /* which alone may be stored as it is */
    const struct file_reader *reader; /* for the other two, */
    void *opened;                     /* as is this */
};

/* It must be closed even after a failure. */
int typed_input_open(struct typed_input *input, struct spool *spool, enum input_kind kind,
                     struct error *err);
void typed_input_close(struct typed_input *input);
/* Sends all rows, checked and matched by name to the schema. */
int typed_input_read(const struct typed_input *input, struct read_request request,
                     struct error *err);

#endif
