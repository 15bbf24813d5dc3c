/* Avro's binary encoding of single values. */
#ifndef BERGFS_FORMAT_AVRO_BINARY_H
#define BERGFS_FORMAT_AVRO_BINARY_H

#include "base/varint.h"

/* Once it has failed it stays at the end and every read gives zero, so callers check it once. */
struct avro_cursor {
    const char *at, *end;
    bool failed;
};

static inline struct avro_cursor avro_cursor_of(struct slice bytes)
{
    const char *start = bytes.data ? bytes.data : "";
    return (struct avro_cursor){start, start + bytes.size, false};
}

static inline size_t avro_left(const struct avro_cursor *in)
{
    return (size_t)(in->end - in->at);
}

static inline void avro_fail(struct avro_cursor *in)
{
    in->at = in->end;
    in->failed = true;
}

/* Bits past the 64th are dropped: some writers put ids above INT64_MAX in a long. */
static inline int64_t avro_read_long(struct avro_cursor *in)
{
    uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 70 && in->at < in->end; shift += 7) {
        uint8_t byte = (uint8_t)*in->at++;
        zigzag |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return zigzag_decode(zigzag);
    }
    avro_fail(in);
    return 0;
}

static inline struct slice avro_read_fixed(struct avro_cursor *in, uint64_t size)
{
    if (size > avro_left(in)) {
        avro_fail(in);
        size = 0;
    }
    in->at += size;
    return (struct slice){in->at - size, size};
}

static inline struct slice avro_read_bytes(struct avro_cursor *in)
{
    return avro_read_fixed(in, (uint64_t)avro_read_long(in));
}

/*
 * The number of items in the next block of an array or a map, or 0 after the last. Items that take
 * no bytes are not supported, which bounds the count.
 */
static inline size_t avro_read_count(struct avro_cursor *in)
{
    int64_t stored = avro_read_long(in);
    uint64_t count = stored < 0 ? -(uint64_t)stored : (uint64_t)stored;
    if (stored < 0)
        avro_read_long(in); /* the block's size */
    if (count <= avro_left(in))
        return count;
    avro_fail(in);
    return 0;
}

static inline void avro_write_long(struct buffer *out, int64_t value)
{
    varint_add(out, zigzag_encode(value));
}

static inline void avro_write_bytes(struct buffer *out, struct slice bytes)
{
    avro_write_long(out, (int64_t)bytes.size);
    buffer_add_slice(out, bytes);
}

/* Picks the branch of a ["null", T] union. When it returns true, the caller writes the T. */
static inline bool avro_write_present(struct buffer *out, bool present)
{
    avro_write_long(out, present);
    return present;
}

static inline void avro_write_optional_long(struct buffer *out, bool present, int64_t value)
{
    if (avro_write_present(out, present))
        avro_write_long(out, value);
}

/* Null where `data` is NULL. */
static inline void avro_write_optional_bytes(struct buffer *out, struct slice bytes)
{
    if (avro_write_present(out, bytes.data != NULL))
        avro_write_bytes(out, bytes);
}

#endif
