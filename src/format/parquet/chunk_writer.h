/* Encodes one leaf of a row group: levels, values, compressed pages and statistics. */
#ifndef BERGFS_FORMAT_PARQUET_CHUNK_WRITER_H
#define BERGFS_FORMAT_PARQUET_CHUNK_WRITER_H

#include "format/parquet/layout.h"
#include "model/column.h"

struct chunk_options {
    enum compression compression;
    int level;
    size_t page_bytes, page_rows, dictionary_bytes;
};

/*
 * Replaces `pages`. The chunk's offsets count from their start, and its bounds, which are in the
 * order of IEEE 754, are from `arena`.
 */
int chunk_write(struct chunk *chunk, struct buffer *pages, const struct column *rows,
                const struct leaf *leaf, const struct chunk_options *options, struct arena *arena,
                struct error *err);

#endif
