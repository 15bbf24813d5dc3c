/* The bytes of one part of an ORC file, read and decompressed a chunk at a time. */
#ifndef BERGFS_FORMAT_ORC_STREAM_H
#define BERGFS_FORMAT_ORC_STREAM_H

#include "base/byte_reader.h"
#include "store/store.h"

/* Decoders load whole words, so this many readable bytes follow what a stream shows. */
#define ORC_PADDING 16

enum orc_compression { ORC_NONE, ORC_ZLIB, ORC_SNAPPY, ORC_LZO, ORC_LZ4, ORC_ZSTD, ORC_BROTLI };

struct orc_source {
    struct object *object;
    enum orc_compression compression;
    size_t chunk_bytes; /* the most that a chunk decompresses to */
};

struct orc_place {
    int64_t offset, size;
};

/* What the streams of one reader share. */
struct orc_budget {
    size_t read_size;  /* of each stream, at a time */
    size_t held_bytes; /* past LIMIT_READER_BYTES, reading is EFBIG */
};

/* Zero is empty. Its memory is kept from one opening to the next. */
struct orc_stream {
    struct byte_reader in; /* the plain bytes that are at hand */
    const struct orc_source *source;
    struct orc_budget *budget;
    struct orc_place place;
    int64_t next;          /* in the file: the first byte that is not yet in `plain` */
    int64_t stored_offset; /* in the file: the first byte of `stored` */
    struct buffer stored, plain;
    size_t counted_bytes; /* in the budget */
};

/* Borrows the source and the budget. The place lies in the file. */
void orc_stream_open(struct orc_stream *stream, const struct orc_source *source,
                     struct orc_budget *budget, struct orc_place place);
void orc_stream_free(struct orc_stream *stream);
/* Has `size` bytes at hand, or all that are left. */
int orc_stream_fill(struct orc_stream *stream, size_t size, struct error *err);
/* Appends the next `size` bytes to `out`, or drops them if that is NULL. Fewer is EIO. */
int orc_stream_take(struct orc_stream *stream, size_t size, struct buffer *out, struct error *err);
/* Moves to a position of a row index, and `*positions` past the one or two numbers of that. */
int orc_stream_seek(struct orc_stream *stream, const uint64_t **positions, struct error *err);
int orc_fail_damaged(struct error *err);

/* Replaces `out` with a whole footer or index, of at most LIMIT_DECOMPRESSED_BYTES. */
int orc_read_whole(const struct orc_source *source, struct orc_place place, struct buffer *out,
                   struct error *err);

#endif
