#include "format/orc/lzo.h"

#include "base/byte_reader.h"

#define FIRST_LITERALS_BIAS 17
#define MANY_LITERALS 4
#define FAR_DISTANCE 16384

struct lzo {
    struct byte_reader in;
    char *out;
    size_t size, limit;
};

/* Repeats earlier output, and is followed by up to three literals. */
struct match {
    size_t length, distance, literals;
};

static size_t next_byte(struct lzo *lzo)
{
    return byte_reader_number(&lzo->in, 1);
}

/* The low bits of an instruction. If they are zero, the length goes on in the next bytes. */
static size_t read_length(struct lzo *lzo, size_t instruction, size_t mask)
{
    if (instruction & mask)
        return instruction & mask;
    size_t length = mask, byte;
    while (!(byte = next_byte(lzo)) && !lzo->in.failed)
        length += UINT8_MAX;
    return length + byte;
}

static void copy_literals(struct lzo *lzo, size_t count)
{
    const uint8_t *bytes = byte_reader_take(&lzo->in, count);
    lzo->in.failed |= count > lzo->limit - lzo->size;
    if (lzo->in.failed)
        return;
    memcpy(lzo->out + lzo->size, bytes, count);
    lzo->size += count;
}

/* A distance of 0 is the end. */
static struct match read_match(struct lzo *lzo, size_t instruction, size_t literals_before)
{
    if (instruction < 16) {
        bool is_long = literals_before >= MANY_LITERALS;
        size_t distance = next_byte(lzo) * 4 + instruction / 4 + (is_long ? 2049 : 1);
        return (struct match){2 + is_long, distance, instruction % 4};
    }
    if (instruction >= 64)
        return (struct match){instruction / 32 + 1, next_byte(lzo) * 8 + instruction / 4 % 8 + 1,
                              instruction % 4};
    bool is_far = instruction < 32;
    size_t length = 2 + read_length(lzo, instruction, is_far ? 7 : 31);
    size_t word = byte_reader_number(&lzo->in, 2);
    if (!is_far)
        return (struct match){length, word / 4 + 1, word % 4};
    size_t beyond = word / 4 + (instruction & 8 ? FAR_DISTANCE : 0);
    return (struct match){length, beyond ? FAR_DISTANCE + beyond : 0, word % 4};
}

static void read_block(struct lzo *lzo)
{
    size_t literals = 0;
    if (*lzo->in.at > FIRST_LITERALS_BIAS)
        copy_literals(lzo, literals = next_byte(lzo) - FIRST_LITERALS_BIAS);
    while (!lzo->in.failed) {
        size_t instruction = next_byte(lzo);
        if (instruction < 16 && !literals) {
            copy_literals(lzo, literals = 3 + read_length(lzo, instruction, 15));
            continue;
        }
        struct match match = read_match(lzo, instruction, literals);
        lzo->in.failed |=
            match.distance > lzo->size || (match.distance && match.length > lzo->limit - lzo->size);
        if (lzo->in.failed || !match.distance)
            return;
        for (; match.length; match.length--, lzo->size++)
            lzo->out[lzo->size] = lzo->out[lzo->size - match.distance];
        copy_literals(lzo, literals = match.literals);
    }
}

int lzo_decompress(struct slice input, size_t limit, struct buffer *out, struct error *err)
{
    struct lzo lzo = {byte_reader_of(input), buffer_reserve(out, limit), 0, limit};
    while (byte_reader_left(&lzo.in) && !lzo.in.failed)
        read_block(&lzo);
    if (lzo.in.failed)
        return error_set(err, EIO, "the LZO data is damaged or cut short");
    out->size += lzo.size;
    return 0;
}
