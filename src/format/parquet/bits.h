/* Bit-packing, and the hybrid of it and run lengths that holds levels and dictionary indexes. */
#ifndef BERGFS_FORMAT_PARQUET_BITS_H
#define BERGFS_FORMAT_PARQUET_BITS_H

#include "base/buffer.h"
#include "base/byte_reader.h"

/* Decoders load whole words, so this many readable bytes must follow whatever they are given. */
#define PAGE_PADDING 16
#define LENGTH_BYTES 4 /* before a PLAIN byte array, or runs that say how long they are */

static inline uint32_t load_u32(const void *bytes)
{
    uint32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

static inline uint64_t load_u64(const void *bytes)
{
    uint64_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* Copies a value to a place that is padded too; short ones take a single move. */
static inline void copy_padded(char *to, const char *from, size_t size)
{
    if (size <= PAGE_PADDING)
        memcpy(to, from, PAGE_PADDING);
    else
        memcpy(to, from, size);
}

/* How many bits the numbers up to `highest` take. */
static inline unsigned bits_needed(uint32_t highest)
{
    return highest ? 32 - (unsigned)__builtin_clz(highest) : 0;
}

/* One of the numbers of `width` bits (0 to 64) that are packed from the lowest bit up. */
static inline uint64_t bits_get(const uint8_t *packed, unsigned width, size_t index)
{
    size_t bit = index * width;
    uint64_t word = load_u64(packed + bit / 8) >> bit % 8;
    if (width + bit % 8 > 64)
        word |= (uint64_t)packed[bit / 8 + 8] << (64 - bit % 8);
    return width < 64 ? word & (((uint64_t)1 << width) - 1) : word;
}

struct hybrid {
    struct byte_reader in;
    unsigned width;
    uint64_t run_left;
    uint32_t repeated;     /* the value of a run that is not packed */
    const uint8_t *packed; /* or NULL */
    size_t packed_next;
    bool from_highest_bit;
};

/* `width` is at most 32. */
struct hybrid hybrid_of_runs(struct slice bytes, unsigned width);
/* Bare packed numbers: PLAIN booleans, or from the highest bit down, BIT_PACKED levels. */
struct hybrid hybrid_of_packed(struct slice bytes, unsigned width, bool from_highest_bit);
/* Both are false if the numbers run out or one is above `highest`. */
bool hybrid_read(struct hybrid *hybrid, uint32_t *out, size_t count, uint32_t highest);
/* `highest_count` gets how many are `highest`. */
bool hybrid_read_bytes(struct hybrid *hybrid, uint8_t *out, size_t count, uint8_t highest,
                       size_t *highest_count);

/* These append. The width is 1 to 32. */
void hybrid_write(struct buffer *out, const uint32_t *numbers, size_t count, unsigned width);
void hybrid_write_bytes(struct buffer *out, const uint8_t *numbers, size_t count, unsigned width);
void hybrid_write_run(struct buffer *out, uint32_t number, size_t count, unsigned width);
void bits_write_booleans(struct buffer *out, const uint8_t *booleans, size_t count);

#endif
