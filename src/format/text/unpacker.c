#include "format/text/unpacker.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/cancel.h"
#include "base/limits.h"

#define GZIP_ONLY (16 + MAX_WBITS)

struct unpacker {
    struct sink sink;
    const char *name;
    z_stream gzip;
    ZSTD_DCtx *zstd; /* NULL for gzip */
    bool in_member;
    int64_t produced;
    size_t filled;
    Bytef out[128 * KIB];
};

enum packing packing_of(struct slice head, bool complete)
{
    /* pzstd starts with a frame to be skipped. */
    const struct {
        struct slice magic;
        enum packing packing;
    } starts[] = {{SLICE("\x1f\x8b"), PACKING_GZIP},
                  {SLICE("\x28\xb5\x2f\xfd"), PACKING_ZSTD},
                  {SLICE("\x50\x2a\x4d\x18"), PACKING_ZSTD}};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (slice_starts_with(head, starts[i].magic))
            return starts[i].packing;
        if (!complete && slice_starts_with(starts[i].magic, head))
            return PACKING_UNDECIDED;
    }
    return PACKING_NONE;
}

static void *allocate(void *unused __attribute__((unused)), uInt count, uInt size)
{
    return mem_zalloc(count, size);
}

struct unpacker *unpacker_new(enum packing packing, struct sink sink)
{
    struct unpacker *unpacker = NEW(struct unpacker);
    unpacker->sink = sink;
    unpacker->name = packing == PACKING_ZSTD ? "zstd" : "gzip";
    unpacker->gzip.zalloc = allocate;
    /* Only a lack of memory fails either, and then so does inflate. */
    if (packing == PACKING_ZSTD)
        unpacker->zstd = ZSTD_createDCtx();
    else
        (void)inflateInit2(&unpacker->gzip, GZIP_ONLY);
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (unpacker && unpacker->zstd)
        ZSTD_freeDCtx(unpacker->zstd);
    else if (unpacker)
        inflateEnd(&unpacker->gzip);
    free(unpacker);
}

/* Both take from `bytes` and fill `out`. They return NULL, or what the damage is. */

static const char *step_gzip(struct unpacker *unpacker, struct slice *bytes)
{
    z_stream *stream = &unpacker->gzip;
    uInt offered = MIN(bytes->size, (size_t)GIB);
    stream->next_in = (const Bytef *)bytes->data;
    stream->avail_in = offered;
    stream->next_out = unpacker->out;
    stream->avail_out = sizeof unpacker->out;
    int status = inflate(stream, Z_NO_FLUSH);
    *bytes = slice_after(*bytes, offered - stream->avail_in);
    unpacker->filled = sizeof unpacker->out - stream->avail_out;
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END)
        return stream->msg ? stream->msg : zError(status);
    unpacker->in_member = status != Z_STREAM_END;
    if (!unpacker->in_member)
        inflateReset(stream);
    return NULL;
}

static const char *step_zstd(struct unpacker *unpacker, struct slice *bytes)
{
    ZSTD_inBuffer in = {bytes->data, bytes->size, 0};
    ZSTD_outBuffer out = {unpacker->out, sizeof unpacker->out, 0};
    size_t wanted = ZSTD_decompressStream(unpacker->zstd, &out, &in);
    *bytes = slice_after(*bytes, in.pos);
    unpacker->filled = out.pos;
    unpacker->in_member = wanted != 0;
    return ZSTD_isError(wanted) ? ZSTD_getErrorName(wanted) : NULL;
}

/* What came out before any damage is still sent, so that the first fault is the one told. */
static int unpack_some(struct unpacker *unpacker, struct slice *bytes, struct error *err)
{
    const char *damage = (unpacker->zstd ? step_zstd : step_gzip)(unpacker, bytes);
    struct slice out = {(const char *)unpacker->out, unpacker->filled};
    unpacker->produced += (int64_t)out.size;
    if (unpacker->produced > LIMIT_STAGED_BYTES)
        return error_set(err, EFBIG, "the %s data unpacks to more than the limit of %d GiB",
                         unpacker->name, (int)(LIMIT_STAGED_BYTES / GIB));
    if (out.size && sink_write(unpacker->sink, out, err) < 0)
        return -1;
    return damage ? error_set(err, EINVAL, "the %s data is damaged: %s", unpacker->name, damage)
                  : 0;
}

int unpacker_feed(struct unpacker *unpacker, struct slice bytes, struct error *err)
{
    for (bool more = bytes.size; more;
         more = bytes.size || (unpacker->in_member && unpacker->filled == sizeof unpacker->out))
        if (cancel_check(err) < 0 || unpack_some(unpacker, &bytes, err) < 0)
            return -1;
    return 0;
}

int unpacker_finish(const struct unpacker *unpacker, struct error *err)
{
    return unpacker->in_member ? error_set(err, EINVAL, "the %s data is cut short", unpacker->name)
                               : 0;
}
