#include "format/parquet/bloom.h"

#include <math.h>
/* Most values are a few bytes, for which a call costs more than the hash. */
#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#include "base/limits.h"
#include "format/parquet/thrift.h"

#define WORDS 8
#define BLOCK_BYTES (WORDS * sizeof(uint32_t))
#define HEADER_BYTES 64        /* more than any has */
#define SMALL_FILTER (8 * KIB) /* is read whole at once, */
#define MOST_SINGLE_PROBES 4   /* as is any after these */
#define LARGEST_FILTER (128 * MIB)
#define ONLY_CHOICE 1 /* of algorithm, hash and compression: blocks, xxHash, none */

static uint32_t bit_of_word(uint64_t hash, size_t word)
{
    static const uint32_t salts[WORDS] = {0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d,
                                          0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31};
    return 1U << ((uint32_t)hash * salts[word] >> 27);
}

static size_t block_offset(uint64_t hash, size_t block_count)
{
    return (size_t)((hash >> 32) * block_count >> 32) * BLOCK_BYTES;
}

void bloom_reader_free(struct bloom_reader *reader)
{
    buffer_free(&reader->bytes);
}

static bool read_start(struct bloom_reader *reader, int64_t size)
{
    struct error ignored; /* reading the pages will report it, if it lasts */
    reader->bytes.size = 0;
    return size > 0 &&
           !object_read(reader->object, reader->place.offset,
                        buffer_extend(&reader->bytes, (size_t)size), (size_t)size, &ignored);
}

/* The numbers are the field ids of BloomFilterHeader in parquet.thrift. */
static bool read_header(struct bloom_reader *reader)
{
    int64_t room = object_size(reader->object) - reader->place.offset, size = reader->place.size;
    if (!read_start(reader, MIN(size > 0 && size <= SMALL_FILTER ? size : HEADER_BYTES, room)))
        return false;
    struct byte_reader in = byte_reader_of(buffer_slice(&reader->bytes));
    struct thrift_value root = thrift_root(&in);
    int64_t bitset_size = 0;
    int known_choices = 0;
    for (struct thrift_value field = thrift_fields(&root); thrift_next_field(&field);) {
        if (field.id == 1)
            bitset_size = thrift_i32(&field);
        else if (field.id <= 4)
            known_choices += thrift_union_id(&field) == ONLY_CHOICE;
    }
    reader->header_size = reader->bytes.size - byte_reader_left(&in);
    reader->block_count = (size_t)bitset_size / BLOCK_BYTES;
    return !in.failed && known_choices == 3 && bitset_size > 0 && bitset_size <= LARGEST_FILTER &&
           (size_t)bitset_size % BLOCK_BYTES == 0 &&
           bitset_size <= room - (int64_t)reader->header_size;
}

static bool read_block(struct bloom_reader *reader, uint64_t hash, uint32_t *block)
{
    if (reader->state == BLOOM_UNREAD)
        reader->state = read_header(reader) ? BLOOM_IN_FILE : BLOOM_UNUSABLE;
    if (reader->state == BLOOM_UNUSABLE)
        return false;
    size_t size = reader->header_size + reader->block_count * BLOCK_BYTES;
    size_t offset = reader->header_size + block_offset(hash, reader->block_count);
    if (reader->state == BLOOM_IN_FILE && reader->bytes.size < size &&
        reader->probes++ < MOST_SINGLE_PROBES) {
        struct error ignored;
        return !object_read(reader->object, reader->place.offset + (int64_t)offset, block,
                            BLOCK_BYTES, &ignored);
    }
    bool has_all = reader->bytes.size >= size || read_start(reader, (int64_t)size);
    reader->state = has_all ? BLOOM_IN_MEMORY : BLOOM_UNUSABLE;
    if (has_all)
        memcpy(block, reader->bytes.data + offset, BLOCK_BYTES);
    return has_all;
}

/* False where equal values can be stored in several ways, or the way back is not simple. */
static bool hash_as_stored(const struct leaf *leaf, const struct value *value, uint64_t *hash)
{
    const struct primitive *primitive = &leaf->primitive;
    enum value_class class = value_class_of(&primitive->type);
    size_t width = primitive->stored_width;
    char big_endian[sizeof(int128)];
    float single = class == VALUE_REAL ? (float)value->real : 0;
    const void *bytes = &value->integer; /* little-endian, so also the start of a narrower number */
    if (primitive->conversion == CONVERT_BYTES_TO_DECIMAL && width && width <= sizeof big_endian) {
        decimal_to_bytes(value->decimal, big_endian, width);
        bytes = big_endian;
    } else if ((primitive->conversion != CONVERT_NOTHING &&
                primitive->conversion != CONVERT_INT_TO_DECIMAL) ||
               primitive->type.kind == TYPE_BOOLEAN ||
               (class == VALUE_REAL && (value->real == 0 || isnan(value->real)))) {
        return false;
    } else if (class == VALUE_BYTES) {
        bytes = value->bytes.data;
        width = value->bytes.size;
    } else if (primitive->type.kind == TYPE_FLOAT) {
        bytes = &single;
    }
    *hash = XXH64(bytes, width, 0);
    return true;
}

bool bloom_may_hold(struct bloom_reader *reader, const struct value *value)
{
    uint64_t hash;
    uint32_t block[WORDS];
    if (!hash_as_stored(reader->leaf, value, &hash) || !read_block(reader, hash, block))
        return true;
    for (size_t word = 0; word < WORDS; word++)
        if (!(block[word] & bit_of_word(hash, word)))
            return false;
    return true;
}

/* A power of two, since Arrow reads no other. */
static size_t choose_size(size_t count, struct bloom_options options)
{
    double needed = -(double)count / log1p(-pow(options.false_positives, 1.0 / WORDS));
    size_t size = BLOCK_BYTES;
    while ((double)size < needed && size * 2 <= MIN(options.most_bytes, (size_t)LARGEST_FILTER))
        size *= 2;
    return size;
}

void bloom_write(struct buffer *out, const struct dense *values, struct bloom_options options)
{
    size_t size = choose_size(values->count, options);
    struct thrift_struct header = {.out = out};
    thrift_put_i32(&header, 1, (int32_t)size);
    for (int id = 2; id <= 4; id++) {
        struct thrift_struct choice = thrift_put_struct(&header, id);
        thrift_put_empty_struct(&choice, ONLY_CHOICE);
        thrift_end(&choice);
    }
    thrift_end(&header);
    AUTO(free) uint32_t *bitset = mem_zalloc(size, 1);
    for (size_t i = 0; i < values->count; i++) {
        struct slice value = dense_get(values, i);
        uint64_t hash = XXH64(value.data ? value.data : "", value.size, 0);
        uint32_t *block = bitset + block_offset(hash, size / BLOCK_BYTES) / sizeof *bitset;
        for (size_t word = 0; word < WORDS; word++)
            block[word] |= bit_of_word(hash, word);
    }
    buffer_add(out, bitset, size);
}
