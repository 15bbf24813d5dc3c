#include "base/byte_reader.h"

#include "base/varint.h"

struct byte_reader byte_reader_of(struct slice bytes)
{
    const uint8_t *start = (const uint8_t *)(bytes.data ? bytes.data : "");
    return (struct byte_reader){.at = start, .end = start + bytes.size};
}

void byte_reader_fail_at_end(struct byte_reader *in)
{
    in->hit_end |= !in->failed;
    in->failed = true;
}

const uint8_t *byte_reader_take(struct byte_reader *in, uint64_t size)
{
    if (in->failed || size > byte_reader_left(in)) {
        byte_reader_fail_at_end(in);
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

uint64_t byte_reader_number(struct byte_reader *in, size_t size)
{
    const uint8_t *bytes = byte_reader_take(in, size);
    uint64_t number = 0;
    for (size_t i = 0; bytes && i < size; i++)
        number |= (uint64_t)bytes[i] << (8 * i);
    return number;
}

uint64_t byte_reader_varint(struct byte_reader *in)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        const uint8_t *byte = byte_reader_take(in, 1);
        if (!byte)
            return 0;
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (*byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

int64_t byte_reader_zigzag(struct byte_reader *in)
{
    return zigzag_decode(byte_reader_varint(in));
}
