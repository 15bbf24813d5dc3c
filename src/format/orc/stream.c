#include "format/orc/stream.h"

#include "base/compress.h"
#include "base/limits.h"
#include "format/orc/lzo.h"

#define CHUNK_HEADER_BYTES 3
#define LZ_MOST_RATIO 256 /* of LZ4 and LZO */

int orc_fail_damaged(struct error *err)
{
    return error_set(err, EIO, "an ORC stream is damaged or cut short");
}

static int64_t end_of(const struct orc_stream *stream)
{
    return stream->place.offset + stream->place.size;
}

static void move_to(struct orc_stream *stream, int64_t offset)
{
    stream->next = offset;
    stream->plain.size = 0;
    stream->in = byte_reader_of(SLICE(""));
}

void orc_stream_open(struct orc_stream *stream, const struct orc_source *source,
                     struct orc_budget *budget, struct orc_place place)
{
    stream->source = source;
    stream->budget = budget;
    stream->place = place;
    stream->stored.size = 0;
    move_to(stream, place.offset);
}

void orc_stream_free(struct orc_stream *stream)
{
    buffer_free(&stream->stored);
    buffer_free(&stream->plain);
}

/* Appends at least `size` bytes from `offset` on, and has a remote store start on the next. */
static int read_on(struct orc_stream *stream, int64_t offset, size_t size, struct buffer *out,
                   struct error *err)
{
    struct object *object = stream->source->object;
    size = MIN(MAX(size, stream->budget->read_size), (size_t)(end_of(stream) - offset));
    int64_t after = offset + (int64_t)size;
    if (after < end_of(stream))
        object_expect(object, after, MIN((int64_t)size, end_of(stream) - after));
    if (object_read(object, offset, buffer_reserve(out, size), size, err) < 0)
        return -1;
    out->size += size;
    return 0;
}

static int take_stored(struct orc_stream *stream, size_t size, struct slice *out, struct error *err)
{
    struct buffer *stored = &stream->stored;
    if ((int64_t)size > end_of(stream) - stream->next)
        return orc_fail_damaged(err);
    int64_t stored_end = stream->stored_offset + (int64_t)stored->size;
    bool is_inside = stream->next >= stream->stored_offset && stream->next < stored_end;
    size_t kept = is_inside ? (size_t)(stored_end - stream->next) : 0;
    if (kept < size || !kept) {
        if (kept)
            memmove(stored->data, stored->data + stored->size - kept, kept);
        stored->size = kept;
        stream->stored_offset = stream->next;
        if (read_on(stream, stream->next + (int64_t)kept, size - kept, stored, err) < 0)
            return -1;
    }
    *out = (struct slice){stored->data + (stream->next - stream->stored_offset), size};
    stream->next += (int64_t)size;
    return 0;
}

static int decompress(const struct orc_source *source, struct slice bytes, struct buffer *out,
                      struct error *err)
{
    static const enum codec codecs[] = {[ORC_ZLIB] = CODEC_DEFLATE,
                                        [ORC_SNAPPY] = CODEC_SNAPPY,
                                        [ORC_LZ4] = CODEC_LZ4,
                                        [ORC_ZSTD] = CODEC_ZSTD,
                                        [ORC_BROTLI] = CODEC_BROTLI};
    enum orc_compression compression = source->compression;
    size_t most = source->chunk_bytes;
    if (compression == ORC_LZO || compression == ORC_LZ4)
        most = MIN(most, (bytes.size + 1) * LZ_MOST_RATIO);
    if (compression == ORC_LZO)
        return lzo_decompress(bytes, most, out, err);
    if (compression == ORC_LZ4 || compression == ORC_BROTLI) /* these cannot ask for more room */
        buffer_reserve(out, most + 1);
    if (codec_decompress(codecs[compression], bytes, (int64_t)most, out, err) == 0)
        return 0;
    err->code = EIO; /* the file itself has set the limit */
    return -1;
}

static int add_chunk(struct orc_stream *stream, struct error *err)
{
    if (stream->source->compression == ORC_NONE) {
        size_t before = stream->plain.size;
        if (read_on(stream, stream->next, 1, &stream->plain, err) < 0)
            return -1;
        stream->next += (int64_t)(stream->plain.size - before);
        return 0;
    }
    struct slice bytes;
    uint32_t header = 0;
    if (take_stored(stream, CHUNK_HEADER_BYTES, &bytes, err) < 0)
        return -1;
    memcpy(&header, bytes.data, CHUNK_HEADER_BYTES);
    if (header / 2 && take_stored(stream, header / 2, &bytes, err) < 0)
        return -1;
    bytes.size = header / 2;
    if (header % 2 == 0 && bytes.size)
        return decompress(stream->source, bytes, &stream->plain, err);
    buffer_add_slice(&stream->plain, bytes);
    return 0;
}

int orc_stream_fill(struct orc_stream *stream, size_t size, struct error *err)
{
    struct buffer *plain = &stream->plain;
    size_t left = byte_reader_left(&stream->in);
    if (left >= size || stream->next == end_of(stream))
        return 0;
    if (left && plain->data)
        memmove(plain->data, stream->in.at, left);
    plain->size = left;
    stream->in = byte_reader_of(SLICE(""));
    while (plain->size < size && stream->next < end_of(stream))
        if (add_chunk(stream, err) < 0)
            return -1;
    memset(buffer_reserve(plain, ORC_PADDING), 0, ORC_PADDING);
    stream->in = byte_reader_of(buffer_slice(plain));

    size_t held = plain->capacity + stream->stored.capacity;
    stream->budget->held_bytes += held - stream->counted_bytes;
    stream->counted_bytes = held;
    if (stream->budget->held_bytes > LIMIT_READER_BYTES)
        return error_set(err, EFBIG, "reading its columns takes more than %d MiB",
                         (int)(LIMIT_READER_BYTES / MIB));
    return 0;
}

int orc_stream_take(struct orc_stream *stream, size_t size, struct buffer *out, struct error *err)
{
    while (size) {
        if (orc_stream_fill(stream, 1, err) < 0)
            return -1;
        size_t piece = MIN(size, byte_reader_left(&stream->in));
        if (!piece)
            return orc_fail_damaged(err);
        if (out)
            buffer_add(out, stream->in.at, piece);
        stream->in.at += piece;
        size -= piece;
    }
    return 0;
}

int orc_stream_seek(struct orc_stream *stream, const uint64_t **positions, struct error *err)
{
    uint64_t offset = *(*positions)++;
    uint64_t within = stream->source->compression == ORC_NONE ? 0 : *(*positions)++;
    if (offset > (uint64_t)stream->place.size || within > stream->source->chunk_bytes)
        return error_set(err, EIO, "an ORC row index points outside its stream");
    move_to(stream, stream->place.offset + (int64_t)offset);
    return orc_stream_take(stream, within, NULL, err);
}

int orc_read_whole(const struct orc_source *source, struct orc_place place, struct buffer *out,
                   struct error *err)
{
    struct orc_budget budget = {.read_size = MIB};
    SCOPED(orc_stream_free) struct orc_stream stream = {0};
    orc_stream_open(&stream, source, &budget, place);
    if (orc_stream_fill(&stream, LIMIT_DECOMPRESSED_BYTES + 1, err) < 0)
        return -1;
    if (stream.plain.size > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, EFBIG, "an ORC footer or index has more than %d MiB",
                         (int)(LIMIT_DECOMPRESSED_BYTES / MIB));
    out->size = 0;
    buffer_add_slice(out, buffer_slice(&stream.plain));
    return 0;
}
