#include "format/parquet/expand.h"

#include <inttypes.h>

#include "base/limits.h"
#include "format/parquet/bits.h"

/* Damage is left in `in.failed`. */
struct expansion {
    struct byte_reader in;
    size_t width; /* of a value; 0 for byte arrays */
    size_t most;
    bool too_large;
    struct buffer *out;
};

static bool expect(struct expansion *page, bool condition)
{
    page->in.failed |= !condition;
    return !page->in.failed;
}

/* Room for `size` more bytes, or NULL. */
static char *extend(struct expansion *page, struct buffer *out, uint64_t size)
{
    page->too_large |= size > (uint64_t)LIMIT_DECOMPRESSED_BYTES - out->size;
    return expect(page, !page->too_large) ? buffer_extend(out, size) : NULL;
}

static void store(char *out, size_t width, size_t index, uint64_t number)
{
    if (width == 4)
        memcpy(out + index * 4, &number, 4);
    else
        memcpy(out + index * 8, &number, 8);
}

/* DELTA_BINARY_PACKED into numbers of 4 or 8 bytes; returns how many. Sums wrap by design. */
static size_t read_deltas(struct expansion *page, size_t width, struct buffer *numbers)
{
    struct byte_reader *in = &page->in;
    uint64_t block_size = byte_reader_varint(in), miniblocks = byte_reader_varint(in);
    uint64_t count = byte_reader_varint(in), number = (uint64_t)byte_reader_zigzag(in);
    if (!miniblocks || !expect(page, block_size <= UINT32_MAX && count <= page->most)) {
        expect(page, false);
        return 0;
    }
    uint64_t miniblock_size = block_size / miniblocks;
    expect(page, miniblock_size && miniblock_size % 8 == 0 && block_size % miniblocks == 0);
    char *out = extend(page, numbers, count * width);
    if (!out || !count)
        return 0;
    store(out, width, 0, number);
    for (size_t done = 1; done < count;) {
        uint64_t least = (uint64_t)byte_reader_zigzag(in);
        const uint8_t *widths = byte_reader_take(in, miniblocks);
        if (!widths)
            return 0;
        for (size_t block = 0; block < miniblocks && done < count; block++) {
            unsigned bits = widths[block];
            size_t length = MIN(miniblock_size, count - done);
            if (!expect(page, bits <= 64 && (length * bits + 7) / 8 <= byte_reader_left(in)))
                return 0;
            /* The last miniblock may lack its padding. */
            const uint8_t *packed =
                byte_reader_take(in, MIN(miniblock_size * bits / 8, byte_reader_left(in)));
            for (size_t i = 0; i < length; i++) {
                number += least + bits_get(packed, bits, i);
                store(out, width, done++, number);
            }
        }
    }
    return count;
}

static void expand_deltas(struct expansion *page)
{
    read_deltas(page, page->width, page->out);
}

/* Each value is a prefix of the last one, if there are `prefixes`, and then a suffix. */
static void join_arrays(struct expansion *page, const char *prefixes, const char *suffixes,
                        size_t count)
{
    size_t header = page->width ? 0 : LENGTH_BYTES;
    uint32_t last_size = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t prefix = prefixes ? load_u32(prefixes + i * LENGTH_BYTES) : 0;
        uint32_t suffix = load_u32(suffixes + i * LENGTH_BYTES);
        uint64_t size = (uint64_t)prefix + suffix;
        const uint8_t *bytes = byte_reader_take(&page->in, suffix);
        expect(page, prefix <= last_size && (!page->width || size == page->width));
        char *out = extend(page, page->out, header + size);
        if (!out)
            return;
        memcpy(out, &size, header);
        memcpy(out + header, out - last_size, prefix);
        memcpy(out + header + prefix, bytes, suffix);
        last_size = (uint32_t)size;
    }
}

static void expand_delta_lengths(struct expansion *page)
{
    SCOPED(buffer_free) struct buffer lengths = {0};
    size_t count = read_deltas(page, LENGTH_BYTES, &lengths);
    join_arrays(page, NULL, lengths.data, count);
}

static void expand_delta_arrays(struct expansion *page)
{
    SCOPED(buffer_free) struct buffer prefixes = {0};
    SCOPED(buffer_free) struct buffer suffixes = {0};
    size_t count = read_deltas(page, LENGTH_BYTES, &prefixes);
    if (expect(page, read_deltas(page, LENGTH_BYTES, &suffixes) == count))
        join_arrays(page, prefixes.data, suffixes.data, count);
}

static void expand_split(struct expansion *page)
{
    size_t width = page->width, size = byte_reader_left(&page->in), count = size / width;
    expect(page, size % width == 0);
    char *out = extend(page, page->out, size);
    const uint8_t *streams = page->in.at;
    for (size_t byte = 0; out && byte < width; byte++)
        for (size_t i = 0; i < count; i++)
            out[i * width + byte] = (char)streams[byte * count + i];
}

/* The order and the precision of these products are part of the format. */
static void store_alp(char *out, size_t width, uint64_t digits, size_t factor, size_t exponent)
{
    static const double up[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    static const double down[] = {1e0,   1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,
                                  1e-7,  1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
                                  1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
    if (width == sizeof(float)) {
        float value = (float)(int32_t)digits * (float)up[factor] * (float)down[exponent];
        memcpy(out, &value, sizeof value);
    } else {
        double value = (double)(int64_t)digits * up[factor] * down[exponent];
        memcpy(out, &value, sizeof value);
    }
}

static void expand_alp_vector(struct expansion *page, size_t count)
{
    struct byte_reader *in = &page->in;
    size_t width = page->width;
    size_t exponent = byte_reader_number(in, 1), factor = byte_reader_number(in, 1);
    size_t exception_count = byte_reader_number(in, 2);
    uint64_t base = byte_reader_number(in, width);
    unsigned bits = (unsigned)byte_reader_number(in, 1);
    expect(page, exponent <= (width == sizeof(float) ? 10U : 18U) && factor <= exponent &&
                     bits <= 8 * width);
    const uint8_t *packed = byte_reader_take(in, (count * bits + 7) / 8);
    const uint8_t *positions = byte_reader_take(in, exception_count * 2);
    const uint8_t *exceptions = byte_reader_take(in, exception_count * width);
    char *out = extend(page, page->out, count * width);
    if (!out)
        return;
    for (size_t i = 0; i < count; i++)
        store_alp(out + i * width, width, base + bits_get(packed, bits, i), factor, exponent);
    for (size_t i = 0; i < exception_count; i++) {
        size_t position = bits_get(positions, 16, i);
        if (expect(page, position < count))
            memcpy(out + position * width, exceptions + i * width, width);
    }
}

static void expand_alp(struct expansion *page)
{
    struct byte_reader *in = &page->in;
    uint64_t modes = byte_reader_number(in, 2), log_size = byte_reader_number(in, 1);
    size_t count = byte_reader_number(in, 4);
    if (!expect(page, modes == 0 && log_size >= 3 && log_size <= 15 && count <= page->most))
        return;
    size_t vector_size = (size_t)1 << log_size;
    /* The vectors follow their offsets with no gaps. */
    byte_reader_take(in, (count + vector_size - 1) / vector_size * 4);
    for (size_t done = 0; done < count && !in->failed; done += vector_size)
        expand_alp_vector(page, MIN(vector_size, count - done));
}

#define INTEGERS (1U << PHYSICAL_INT32 | 1U << PHYSICAL_INT64)
#define REALS (1U << PHYSICAL_FLOAT | 1U << PHYSICAL_DOUBLE)
#define ARRAYS (1U << PHYSICAL_BYTES | 1U << PHYSICAL_FIXED)

static const struct expander {
    enum encoding encoding;
    unsigned physical_types;
    void (*expand)(struct expansion *page);
} expanders[] = {
    {ENCODING_DELTA_BINARY_PACKED, INTEGERS, expand_deltas},
    {ENCODING_DELTA_LENGTH_BYTE_ARRAY, ARRAYS, expand_delta_lengths},
    {ENCODING_DELTA_BYTE_ARRAY, ARRAYS, expand_delta_arrays},
    {ENCODING_BYTE_STREAM_SPLIT, INTEGERS | REALS | 1U << PHYSICAL_FIXED, expand_split},
    {ENCODING_ALP, REALS, expand_alp},
};

int page_expand(const struct leaf *leaf, enum encoding encoding, struct slice encoded, size_t most,
                struct buffer *out, struct error *err)
{
    const struct expander *row = expanders, *end = expanders + COUNT_OF(expanders);
    while (row < end && row->encoding != encoding)
        row++;
    if (row == end || !(row->physical_types & 1U << leaf->element->physical))
        return error_set(err, ENOTSUP, "Parquet encoding %d is not supported for its type",
                         (int)encoding);
    struct expansion page = {.in = byte_reader_of(encoded),
                             .width = leaf->primitive.stored_width,
                             .most = most,
                             .out = out};
    out->size = 0;
    if (encoded.size)
        row->expand(&page);
    if (page.too_large)
        return error_set(err, EFBIG, "a page holds more than %" PRId64 " bytes",
                         LIMIT_DECOMPRESSED_BYTES);
    if (page.in.failed)
        return error_set(err, EIO, "the encoded values of a page are damaged");
    buffer_reserve(out, PAGE_PADDING);
    return 0;
}
