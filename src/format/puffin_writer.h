/* Writes Puffin files of deletion vectors. */
#ifndef BERGFS_FORMAT_PUFFIN_WRITER_H
#define BERGFS_FORMAT_PUFFIN_WRITER_H

#include "base/json.h"

/* Appends the blob for `bits`, laid out as for deletion_vector_mark. Returns how many are set. */
int64_t deletion_vector_write(struct buffer *out, struct slice bits);

/* Zero is a file with no blob yet. */
struct puffin_writer {
    struct buffer bytes;
    struct json *blobs;
};

/* Adds a blob of deletion_vector_write, and returns its offset. */
int64_t puffin_add_vector(struct puffin_writer *writer, struct slice blob, int64_t cardinality,
                          const char *data_file);
/* Ends a file of at least one blob. The bytes are the writer's. */
struct slice puffin_finish(struct puffin_writer *writer);
void puffin_writer_free(struct puffin_writer *writer);

#endif
