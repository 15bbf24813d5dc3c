/* Encodes one leaf of a row group: levels, values, compressed pages and statistics. */
#ifndef BERGFS_FORMAT_PARQUET_CHUNK_WRITER_H
#define BERGFS_FORMAT_PARQUET_CHUNK_WRITER_H

#include "base/compress.h"
#include "format/parquet/bloom.h"
#include "format/parquet/page_index.h"
#include "model/column.h"

struct chunk_options {
    enum compression compression;
    int level;
    size_t page_bytes, page_rows, dictionary_bytes;
};

/* Offsets count from the start of `pages`. The owner sets the first member. */
struct encoded_chunk {
    struct bloom_options bloom_options;
    struct chunk chunk; /* its bounds are in the order of IEEE 754 */
    struct buffer pages, bloom;
    struct page_index index;
    struct arena bounds; /* of all chunks so far */
    struct arena page_bounds;
    struct zstd_tuning tuning; /* for data pages */
};

void encoded_chunk_free(struct encoded_chunk *encoded);
/* Replaces the chunk that `out` holds. */
int chunk_write(struct encoded_chunk *out, const struct column *rows, const struct leaf *leaf,
                const struct chunk_options *options, struct error *err);

#endif
