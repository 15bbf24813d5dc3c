#include "format/avro/container.h"

#include "base/compress.h"
#include "base/digest.h"
#include "base/limits.h"

#define SNAPPY_CHECKSUM_BYTES 4
/* Below this, compressing costs a commit more time than the smaller file saves. */
#define COMPRESS_FROM_BYTES (32 * KIB)
#define DEFLATE_LEVEL 1

static const struct avro_codec {
    const char *name;
    enum codec codec;
} codecs[] = {
    {"null", CODEC_NONE},
    {"deflate", CODEC_DEFLATE},
    {"snappy", CODEC_SNAPPY},
    {"zstandard", CODEC_ZSTD},
};

/* Reads the header's map of keys, and returns the value of one. */
static struct slice read_keys(struct avro_cursor *in, const char *wanted)
{
    struct slice found = {0};
    for (size_t count; (count = avro_read_count(in));) {
        for (; count && !in->failed; count--) {
            struct slice key = avro_read_bytes(in), value = avro_read_bytes(in);
            if (slice_is(key, wanted))
                found = value;
        }
    }
    return found;
}

struct slice avro_reader_key(const struct avro_reader *reader, const char *key)
{
    struct avro_cursor in = avro_cursor_of(reader->header);
    return read_keys(&in, key);
}

static int find_codec(struct avro_reader *reader, struct error *err)
{
    struct slice name = avro_reader_key(reader, "avro.codec");
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        if (!name.data || slice_is(name, codecs[i].name)) {
            reader->codec = &codecs[i];
            return 0;
        }
    }
    return error_set(err, ENOTSUP, "the Avro codec \"%.*s\" is not supported", SLICE_ARGS(name));
}

int avro_reader_open(struct avro_reader *reader, struct slice bytes,
                     const struct avro_known_field *known, struct error *err)
{
    struct avro_cursor *file = &reader->file;
    *file = avro_cursor_of(bytes);
    if (!slice_equal(avro_read_fixed(file, AVRO_MAGIC.size), AVRO_MAGIC))
        return error_set(err, EIO, "it is not an Avro file");
    reader->header = (struct slice){file->at, avro_left(file)};
    struct slice schema = read_keys(file, "avro.schema");
    reader->sync = avro_read_fixed(file, AVRO_SYNC_BYTES);
    if (file->failed)
        return error_set(err, EIO, "its Avro header is cut short or damaged");
    if (!schema.data)
        return error_set(err, EIO, "its Avro header has no schema");
    if (find_codec(reader, err) < 0)
        return -1;
    reader->schema = avro_schema_compile(schema, known, err);
    return reader->schema ? 0 : -1;
}

void avro_reader_free(struct avro_reader *reader)
{
    avro_schema_unref(reader->schema);
    buffer_free(&reader->block);
}

int avro_block_unpack(const struct avro_reader *reader, struct slice *bytes, struct buffer *room,
                      struct error *err)
{
    enum codec codec = reader->codec->codec;
    if (codec == CODEC_NONE)
        return 0;
    uint32_t checksum = 0;
    if (codec == CODEC_SNAPPY) {
        if (bytes->size < SNAPPY_CHECKSUM_BYTES)
            return error_set(err, EIO, "an Avro block has no checksum");
        bytes->size -= SNAPPY_CHECKSUM_BYTES;
        memcpy(&checksum, bytes->data + bytes->size, SNAPPY_CHECKSUM_BYTES);
    }
    room->size = 0;
    if (codec_decompress(codec, *bytes, LIMIT_DECOMPRESSED_BYTES, room, err) < 0)
        return error_wrap(err, "an Avro block cannot be read");
    *bytes = buffer_slice(room);
    if (codec == CODEC_SNAPPY && crc32_add(0, *bytes) != __builtin_bswap32(checksum))
        return error_set(err, EIO, "an Avro block fails its checksum");
    return 0;
}

static int read_block(struct avro_reader *reader, struct error *err)
{
    reader->left_in_block = avro_read_long(&reader->file);
    struct slice bytes = avro_read_bytes(&reader->file);
    struct slice sync = avro_read_fixed(&reader->file, AVRO_SYNC_BYTES);
    if (reader->left_in_block < 0 || !slice_equal(sync, reader->sync))
        return error_set(err, EIO, "an Avro block is cut short or damaged");
    if (avro_block_unpack(reader, &bytes, &reader->block, err) < 0)
        return -1;
    reader->bytes_read += (int64_t)bytes.size;
    if (reader->bytes_read > LIMIT_METADATA_BYTES)
        return error_set(err, EFBIG, "it decompresses to over %d MiB",
                         (int)(LIMIT_METADATA_BYTES / MIB));
    reader->in = avro_cursor_of(bytes);
    reader->block_size = bytes.size;
    return 0;
}

int avro_reader_next(struct avro_reader *reader, struct error *err)
{
    if (reader->in.failed)
        return error_set(err, EIO, "Avro record %lld is damaged", (long long)reader->records_read);
    while (!reader->left_in_block) {
        if (reader->in.at != reader->in.end)
            return error_set(err, EIO, "an Avro block holds more than its records");
        if (!avro_left(&reader->file))
            return 0;
        if (read_block(reader, err) < 0)
            return -1;
    }
    reader->left_in_block--;
    reader->records_read++;
    reader->record_offset = reader->block_size - avro_left(&reader->in);
    return 1;
}

bool avro_reader_may_be_cut(const struct avro_reader *reader)
{
    /* The sizes at which the Avro libraries of Rust, C++ and Java close a block. */
    static const size_t full_sizes[] = {16000, 16384, 64000};
    for (size_t i = 0; i < COUNT_OF(full_sizes); i++)
        if (reader->record_offset < full_sizes[i] && reader->block_size >= full_sizes[i])
            return true;
    return !reader->records_read;
}

void avro_records_free(struct avro_records *records)
{
    buffer_free(&records->bytes);
    free(records->blocks.items);
}

void avro_records_end(struct avro_records *records, size_t block_size)
{
    size_t count = records->blocks.count;
    if (!count || records->blocks.items[count - 1].size >= block_size)
        VECTOR_PUSH(&records->blocks, (struct avro_block){0});
    struct avro_block *block = &records->blocks.items[records->blocks.count - 1];
    block->size += records->bytes.size - records->counted;
    block->count++;
    records->counted = records->bytes.size;
}

static void write_key(struct buffer *out, const char *name, const char *value)
{
    avro_write_bytes(out, slice_of(name));
    avro_write_bytes(out, slice_of(value));
}

int avro_write_file(struct buffer *out, const char *schema, const struct avro_key *keys,
                    size_t key_count, const struct avro_records *records, struct error *err)
{
    bool compressed = records->bytes.size >= COMPRESS_FROM_BYTES;
    const uint64_t sync[] = {random_u64(), random_u64()};

    buffer_add_slice(out, AVRO_MAGIC);
    avro_write_long(out, (int64_t)key_count + 2);
    write_key(out, "avro.schema", schema);
    write_key(out, "avro.codec", compressed ? "deflate" : "null");
    for (size_t i = 0; i < key_count; i++)
        write_key(out, keys[i].name, keys[i].value);
    avro_write_long(out, 0);
    buffer_add(out, sync, AVRO_SYNC_BYTES);

    SCOPED(buffer_free) struct buffer packed = {0};
    const char *start = records->bytes.data;
    for (size_t i = 0; i < records->blocks.count; i++) {
        const struct avro_block *block = &records->blocks.items[i];
        struct slice bytes = {start, block->size};
        packed.size = 0;
        if (compressed && codec_compress(CODEC_DEFLATE, DEFLATE_LEVEL, bytes, &packed, err) < 0)
            return -1;
        avro_write_long(out, (int64_t)block->count);
        avro_write_bytes(out, compressed ? buffer_slice(&packed) : bytes);
        buffer_add(out, sync, AVRO_SYNC_BYTES);
        start += block->size;
    }
    return 0;
}
