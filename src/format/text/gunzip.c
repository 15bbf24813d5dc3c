#include "format/text/gunzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/cancel.h"
#include "base/limits.h"

#define GZIP_ONLY (16 + MAX_WBITS)

struct gunzip {
    struct sink sink;
    z_stream stream;
    bool in_member;
    int64_t produced;
    Bytef out[128 * KIB];
};

static void *allocate(void *unused __attribute__((unused)), uInt count, uInt size)
{
    return mem_zalloc(count, size);
}

struct gunzip *gunzip_new(struct sink sink)
{
    struct gunzip *gunzip = NEW(struct gunzip);
    gunzip->sink = sink;
    gunzip->stream.zalloc = allocate;
    /* Only a lack of memory fails this, and then so does inflate. */
    (void)inflateInit2(&gunzip->stream, GZIP_ONLY);
    return gunzip;
}

void gunzip_free(struct gunzip *gunzip)
{
    if (gunzip)
        inflateEnd(&gunzip->stream);
    free(gunzip);
}

/* What came out before any damage is still sent, so that the first fault is the one told. */
static int inflate_some(struct gunzip *gunzip, struct slice *bytes, struct error *err)
{
    z_stream *stream = &gunzip->stream;
    uInt offered = MIN(bytes->size, (size_t)GIB);
    stream->next_in = (const Bytef *)bytes->data;
    stream->avail_in = offered;
    stream->next_out = gunzip->out;
    stream->avail_out = sizeof gunzip->out;
    int status = inflate(stream, Z_NO_FLUSH);
    *bytes = slice_after(*bytes, offered - stream->avail_in);

    struct slice out = {(const char *)gunzip->out, sizeof gunzip->out - stream->avail_out};
    gunzip->produced += (int64_t)out.size;
    if (gunzip->produced > LIMIT_STAGED_BYTES)
        return error_set(err, EFBIG, "the gzip data unpacks to more than the limit of %d GiB",
                         (int)(LIMIT_STAGED_BYTES / GIB));
    if (out.size && sink_write(gunzip->sink, out, err) < 0)
        return -1;
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END)
        return error_set(err, EINVAL, "the gzip data is damaged: %s",
                         stream->msg ? stream->msg : zError(status));
    gunzip->in_member = status != Z_STREAM_END;
    if (!gunzip->in_member)
        inflateReset(stream);
    return 0;
}

int gunzip_feed(struct gunzip *gunzip, struct slice bytes, struct error *err)
{
    for (bool more = bytes.size; more;
         more = bytes.size || (gunzip->in_member && !gunzip->stream.avail_out))
        if (cancel_check(err) < 0 || inflate_some(gunzip, &bytes, err) < 0)
            return -1;
    return 0;
}

int gunzip_finish(const struct gunzip *gunzip, struct error *err)
{
    return gunzip->in_member ? error_set(err, EINVAL, "the gzip data is cut short") : 0;
}
