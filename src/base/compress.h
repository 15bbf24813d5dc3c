/* Compression codecs behind one interface. Thread-safe. */
#ifndef BERGFS_BASE_COMPRESS_H
#define BERGFS_BASE_COMPRESS_H

#include "base/buffer.h"

enum codec {
    CODEC_NONE,
    CODEC_DEFLATE, /* raw, as in Avro */
    CODEC_GZIP,    /* one member or several */
    CODEC_SNAPPY,  /* raw */
    CODEC_ZSTD,
    CODEC_LZ4, /* one raw block */
    CODEC_BROTLI,
};

#define CODEC_DEFAULT_LEVEL (-1000)

/* Appends to `out`. */
int codec_compress(enum codec codec, int level, struct slice input, struct buffer *out,
                   struct error *err);
/* What suits one series of like inputs, such as the pages of a column. Zero at the start. */
struct zstd_tuning {
    size_t inputs, setting;
    double ratio; /* that the setting reached at its trial */
};

/* As codec_compress, with the cheapest setting that has lately done as well as the default level.
 */
int zstd_compress_tuned(struct zstd_tuning *tuning, struct slice input, struct buffer *out,
                        struct error *err);
/* For a known result size; any other size is EIO. */
int codec_decompress_exact(enum codec codec, struct slice input, void *out, size_t size,
                           struct error *err);
/* Appends to `out`. A result over `limit` is EFBIG, damage is EIO. Not for LZ4 or Brotli. */
int codec_decompress(enum codec codec, struct slice input, int64_t limit, struct buffer *out,
                     struct error *err);
bool codec_is_gzip(struct slice head);

#endif
