/* Takes numbers and runs of bytes from the front of a slice. */
#ifndef BERGFS_BASE_BYTE_READER_H
#define BERGFS_BASE_BYTE_READER_H

#include "base/slice.h"

/* A failure sticks, and every read after it gives zero. */
struct byte_reader {
    const uint8_t *at, *end;
    bool failed;
    bool hit_end; /* the failure was that the bytes stopped early */
};

struct byte_reader byte_reader_of(struct slice bytes);
void byte_reader_fail_at_end(struct byte_reader *in);
/* NULL if there are fewer. */
const uint8_t *byte_reader_take(struct byte_reader *in, uint64_t size);
/* A little-endian unsigned number of up to eight bytes. */
uint64_t byte_reader_number(struct byte_reader *in, size_t size);
uint64_t byte_reader_varint(struct byte_reader *in);
int64_t byte_reader_zigzag(struct byte_reader *in);

static inline size_t byte_reader_left(const struct byte_reader *in)
{
    return (size_t)(in->end - in->at);
}

#endif
