/* Integers of seven bits a byte, as Avro and Thrift write them. */
#ifndef BERGFS_BASE_VARINT_H
#define BERGFS_BASE_VARINT_H

#include "base/buffer.h"

#define VARINT_MOST_BYTES 10

static inline void varint_add(struct buffer *out, uint64_t number)
{
    char *at = buffer_reserve(out, VARINT_MOST_BYTES);
    for (; number >= 0x80; number >>= 7)
        *at++ = (char)(number | 0x80);
    *at++ = (char)number;
    out->size = (size_t)(at - out->data);
}

/* Signed numbers go in the order 0, -1, 1, -2..., so that small ones stay short. */
static inline uint64_t zigzag_encode(int64_t value)
{
    return ((uint64_t)value * 2) ^ -(uint64_t)(value < 0);
}

static inline int64_t zigzag_decode(uint64_t number)
{
    return (int64_t)((number >> 1) ^ -(number & 1));
}

#endif
