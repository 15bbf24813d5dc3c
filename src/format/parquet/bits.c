#include "format/parquet/bits.h"

#include "base/varint.h"

#define GROUP 8         /* packed runs come in groups of this many numbers */
#define MIN_RUN_BITS 32 /* a shorter run saves nothing over staying packed */

struct hybrid hybrid_of_runs(struct slice bytes, unsigned width)
{
    return (struct hybrid){.in = byte_reader_of(bytes), .width = width};
}

struct hybrid hybrid_of_packed(struct slice bytes, unsigned width, bool from_highest_bit)
{
    return (struct hybrid){.in = byte_reader_of(SLICE("")),
                           .width = width,
                           .run_left = bytes.size * 8 / width,
                           .packed = (const uint8_t *)bytes.data,
                           .from_highest_bit = from_highest_bit};
}

static bool start_run(struct hybrid *hybrid)
{
    struct byte_reader *in = &hybrid->in;
    uint64_t header = byte_reader_varint(in);
    uint64_t length = MIN(header >> 1, UINT32_MAX);
    hybrid->packed = NULL;
    hybrid->repeated = 0;
    if (!(header & 1)) {
        hybrid->run_left = length;
        hybrid->repeated = (uint32_t)byte_reader_number(in, (hybrid->width + 7) / 8);
    } else if (!hybrid->width) {
        hybrid->run_left = length * GROUP;
    } else {
        /* Some writers leave out the padding of the last group. */
        size_t size = MIN(length * hybrid->width, byte_reader_left(in));
        hybrid->run_left = size * 8 / hybrid->width;
        hybrid->packed = byte_reader_take(in, size);
        hybrid->packed_next = 0;
    }
    return !in->failed;
}

/* Takes up to `most` numbers of one run, and returns how many: 0 when there are no more. */
static size_t take_run(struct hybrid *hybrid, size_t most)
{
    while (!hybrid->run_left)
        if (!start_run(hybrid))
            return 0;
    size_t count = hybrid->in.failed ? 0 : MIN(most, hybrid->run_left);
    hybrid->run_left -= count;
    return count;
}

INLINE uint32_t unpack(const uint8_t *packed, size_t bit, unsigned width)
{
    return (uint32_t)(load_u64(packed + bit / 8) >> bit % 8 & (((uint64_t)1 << width) - 1));
}

static uint32_t unpack_from_highest_bit(const uint8_t *packed, size_t bit, unsigned width)
{
    return (uint32_t)(__builtin_bswap64(load_u64(packed + bit / 8)) << bit % 8 >> (64 - width));
}

/* The loops below are written once, for numbers of `size` bytes, and inlined for each size. */
INLINE uint32_t number_at(const void *numbers, size_t size, size_t index)
{
    return size == 1 ? ((const uint8_t *)numbers)[index] : ((const uint32_t *)numbers)[index];
}

INLINE void fill(char *out, size_t size, uint32_t number, size_t count)
{
    if (size == 1)
        memset(out, (uint8_t)number, count);
    for (size_t i = 0; size > 1 && i < count; i++)
        memcpy(out + i * size, &number, size);
}

INLINE bool read_runs(struct hybrid *hybrid, char *out, size_t size, size_t count, uint32_t highest,
                      size_t *highest_count)
{
    unsigned width = hybrid->width;
    bool backwards = size == 1 && hybrid->from_highest_bit; /* only levels are packed so */
    uint32_t greatest = 0;
    size_t matches = 0;
    for (size_t length; count; count -= length, out += length * size) {
        length = take_run(hybrid, count);
        if (!length)
            return false;
        const uint8_t *packed = hybrid->packed;
        if (!packed) {
            greatest = MAX(greatest, hybrid->repeated);
            matches += hybrid->repeated == highest ? length : 0;
            fill(out, size, hybrid->repeated, length);
            continue;
        }
        for (size_t i = 0, bit = hybrid->packed_next * width; i < length; i++, bit += width) {
            uint32_t number = backwards ? unpack_from_highest_bit(packed, bit, width)
                                        : unpack(packed, bit, width);
            greatest = MAX(greatest, number);
            matches += number == highest;
            memcpy(out + i * size, &number, size);
        }
        hybrid->packed_next += length;
    }
    *highest_count = matches;
    return greatest <= highest;
}

bool hybrid_read(struct hybrid *hybrid, uint32_t *out, size_t count, uint32_t highest)
{
    return read_runs(hybrid, (char *)out, sizeof *out, count, highest, &(size_t){0});
}

bool hybrid_read_bytes(struct hybrid *hybrid, uint8_t *out, size_t count, uint8_t highest,
                       size_t *highest_count)
{
    return read_runs(hybrid, (char *)out, sizeof *out, count, highest, highest_count);
}

/* Pads the last group with zeros. */
INLINE void pack(struct buffer *out, const void *numbers, size_t size, size_t first, size_t end,
                 unsigned width)
{
    size_t bytes = (end - first + GROUP - 1) / GROUP * width;
    char *at = buffer_reserve(out, bytes + sizeof(uint64_t));
    char *stop = at + bytes;
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = first; i < end; i++) {
        word |= (uint64_t)number_at(numbers, size, i) << filled;
        filled += width;
        if (filled >= 32) {
            memcpy(at, &word, 4);
            at += 4;
            word >>= 32;
            filled -= 32;
        }
    }
    memset(at, 0, (size_t)(stop - at));
    memcpy(at, &word, 4);
    out->size += bytes;
}

INLINE void write_packed_run(struct buffer *out, const void *numbers, size_t size, size_t first,
                             size_t end, unsigned width)
{
    if (first < end) {
        varint_add(out, (end - first + GROUP - 1) / GROUP << 1 | 1);
        pack(out, numbers, size, first, end, width);
    }
}

void hybrid_write_run(struct buffer *out, uint32_t number, size_t count, unsigned width)
{
    varint_add(out, count << 1);
    buffer_add(out, &number, (width + 7) / 8);
}

/* Looks for a run only where a packed group would start. */
INLINE void write_runs(struct buffer *out, const void *numbers, size_t size, size_t count,
                       unsigned width)
{
    size_t min_run = MAX(GROUP, MIN_RUN_BITS / width);
    size_t written = 0;
    for (size_t at = 0; at < count;) {
        uint32_t number = number_at(numbers, size, at);
        size_t end = at + 1;
        if (at + GROUP <= count && number_at(numbers, size, at + GROUP - 1) == number)
            while (end < count && number_at(numbers, size, end) == number)
                end++;
        if (end - at < min_run) {
            at += GROUP;
            continue;
        }
        write_packed_run(out, numbers, size, written, at, width);
        hybrid_write_run(out, number, end - at, width);
        written = at = end;
    }
    write_packed_run(out, numbers, size, written, count, width);
}

void hybrid_write(struct buffer *out, const uint32_t *numbers, size_t count, unsigned width)
{
    write_runs(out, numbers, sizeof *numbers, count, width);
}

void hybrid_write_bytes(struct buffer *out, const uint8_t *numbers, size_t count, unsigned width)
{
    write_runs(out, numbers, sizeof *numbers, count, width);
}

void bits_write_booleans(struct buffer *out, const uint8_t *booleans, size_t count)
{
    pack(out, booleans, sizeof *booleans, 0, count, 1);
}
