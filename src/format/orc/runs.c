#include "format/orc/runs.h"

#include "base/varint.h"

#define SHORTEST_REPEAT 3
#define MOST_PATCHES 31
/* Its header, a base and a delta, then values and patches of 64 bits. */
#define LONGEST_RUN_BYTES (4 + 2 * VARINT_MOST_BYTES + 8 * (ORC_LONGEST_RUN + MOST_PATCHES))

enum run_kind { RUN_SHORT_REPEAT, RUN_DIRECT, RUN_PATCHED_BASE, RUN_DELTA };

/* By their five-bit codes. */
static const uint8_t widths[] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

static unsigned next_byte(struct byte_reader *in)
{
    return (unsigned)byte_reader_number(in, 1);
}

static uint64_t read_big_endian(struct byte_reader *in, unsigned size)
{
    return __builtin_bswap64(byte_reader_number(in, size)) >> (64 - 8 * size);
}

static uint64_t with_sign(const struct orc_runs *runs, uint64_t stored)
{
    return runs->is_signed ? (uint64_t)zigzag_decode(stored) : stored;
}

/* Widths over 32 bits are whole bytes, so each number lies in one word. */
static void unpack(struct byte_reader *in, unsigned width, uint64_t *out, size_t count)
{
    const uint8_t *packed = byte_reader_take(in, (count * width + 7) / 8);
    for (size_t i = 0, bit = 0; packed && i < count; i++, bit += width) {
        uint64_t word;
        memcpy(&word, packed + bit / 8, sizeof word);
        out[i] = __builtin_bswap64(word) << bit % 8 >> (64 - width);
    }
}

static void fill_steps(struct orc_runs *runs, uint64_t first, uint64_t step)
{
    for (size_t i = 0, count = runs->count; i < count; i++, first += step)
        runs->values[i] = first;
}

static uint64_t read_plain_value(struct orc_runs *runs)
{
    struct byte_reader *in = &runs->stream.in;
    return runs->coding == ORC_INTEGERS_V1 ? with_sign(runs, byte_reader_varint(in))
                                           : (uint64_t)(int8_t)next_byte(in);
}

/* Of bytes, or of integers in version 1. */
static void read_simple_run(struct orc_runs *runs)
{
    struct byte_reader *in = &runs->stream.in;
    int header = (next_byte(in) ^ 0x80) - 0x80; /* a signed byte */
    runs->count = (size_t)(header < 0 ? -header : header + SHORTEST_REPEAT);
    if (header >= 0) {
        int64_t step = runs->coding == ORC_INTEGERS_V1 ? (int8_t)next_byte(in) : 0;
        fill_steps(runs, read_plain_value(runs), (uint64_t)step);
    }
    for (size_t i = 0; header < 0 && i < runs->count; i++)
        runs->values[i] = read_plain_value(runs);
}

static void read_direct(struct orc_runs *runs, unsigned width)
{
    unpack(&runs->stream.in, width, runs->values, runs->count);
    for (size_t i = 0, count = runs->is_signed ? runs->count : 0; i < count; i++)
        runs->values[i] = (uint64_t)zigzag_decode(runs->values[i]);
}

/* Small offsets from a base. A list of patches has the high bits of the few that are larger. */
static void read_patched(struct orc_runs *runs, unsigned width)
{
    struct byte_reader *in = &runs->stream.in;
    unsigned third = next_byte(in), fourth = next_byte(in);
    unsigned base_bytes = third / 32 + 1, patch_width = widths[third % 32];
    unsigned gap_width = fourth / 32 + 1, patch_count = fourth % 32;
    uint64_t base = read_big_endian(in, base_bytes), sign = (uint64_t)1 << (8 * base_bytes - 1);
    base = base & sign ? -(base - sign) : base;
    const uint8_t *entry_width = widths;
    in->failed |= patch_width + gap_width > 64 || width == 64;
    while (!in->failed && *entry_width < patch_width + gap_width)
        entry_width++;
    uint64_t patches[MOST_PATCHES] = {0};
    unpack(in, width, runs->values, runs->count);
    unpack(in, *entry_width, patches, patch_count);
    for (size_t i = 0, at = 0; i < patch_count && !in->failed; i++) {
        at += patches[i] >> patch_width;
        in->failed = at >= runs->count;
        if (!in->failed)
            runs->values[at] |= (patches[i] & (((uint64_t)1 << patch_width) - 1)) << width;
    }
    for (size_t i = 0, count = runs->count; i < count; i++)
        runs->values[i] += base;
}

/* The first step has the sign of all. With a width of 0 they are all the same. */
static void read_deltas(struct orc_runs *runs, unsigned width)
{
    struct byte_reader *in = &runs->stream.in;
    uint64_t value = with_sign(runs, byte_reader_varint(in));
    int64_t step = byte_reader_zigzag(in);
    if (!width || runs->count <= 2) {
        fill_steps(runs, value, (uint64_t)step);
        return;
    }
    unpack(in, width, runs->values + 2, runs->count - 2);
    runs->values[0] = value;
    runs->values[1] = value += (uint64_t)step;
    for (size_t i = 2, count = runs->count; i < count; i++)
        runs->values[i] = value += step < 0 ? -runs->values[i] : runs->values[i];
}

static void read_run_v2(struct orc_runs *runs)
{
    struct byte_reader *in = &runs->stream.in;
    unsigned header = next_byte(in), code = header / 2 % 32;
    enum run_kind kind = header / 64;
    if (kind == RUN_SHORT_REPEAT) {
        runs->count = header % 8 + SHORTEST_REPEAT;
        fill_steps(runs, with_sign(runs, read_big_endian(in, header / 8 + 1)), 0);
        return;
    }
    runs->count = header % 2 * 256 + next_byte(in) + 1;
    if (kind == RUN_DIRECT)
        read_direct(runs, widths[code]);
    else if (kind == RUN_PATCHED_BASE)
        read_patched(runs, widths[code]);
    else
        read_deltas(runs, code ? widths[code] : 0);
}

static int read_run(struct orc_runs *runs, struct error *err)
{
    if (orc_stream_fill(&runs->stream, LONGEST_RUN_BYTES, err) < 0)
        return -1;
    (runs->coding == ORC_INTEGERS_V2 ? read_run_v2 : read_simple_run)(runs);
    runs->next = 0;
    if (!runs->stream.in.failed)
        return 0;
    runs->count = 0;
    return orc_fail_damaged(err);
}

void orc_runs_begin(struct orc_runs *runs, enum orc_coding coding, bool is_signed)
{
    runs->coding = coding;
    runs->is_signed = is_signed;
    runs->next = runs->count = runs->bits_left = 0;
}

int orc_runs_read(struct orc_runs *runs, int64_t *out, size_t count, struct error *err)
{
    for (size_t done = 0, piece; done < count; done += piece) {
        if (runs->next == runs->count && read_run(runs, err) < 0)
            return -1;
        piece = MIN(count - done, runs->count - runs->next);
        if (out)
            memcpy(out + done, runs->values + runs->next, piece * sizeof *out);
        runs->next += piece;
    }
    return 0;
}

int orc_runs_read_booleans(struct orc_runs *runs, char *out, size_t count, struct error *err)
{
    for (size_t i = 0; i < count;) {
        if (!runs->bits_left) {
            if (runs->next == runs->count && read_run(runs, err) < 0)
                return -1;
            runs->next++;
            runs->bits_left = 8;
        }
        uint64_t byte = (uint8_t)runs->values[runs->next - 1];
        if (runs->bits_left < 8 || count - i < 8) {
            out[i++] = (char)(byte >> --runs->bits_left & 1);
            continue;
        }
        /* The product has each bit, from the highest down, at the top of a byte of its own. */
        uint64_t spread = byte * 0x8040201008040201 >> 7 & 0x0101010101010101;
        memcpy(out + i, &spread, sizeof spread);
        runs->bits_left = 0;
        i += 8;
    }
    return 0;
}

size_t orc_runs_position_count(const struct orc_runs *runs)
{
    return 1 + (size_t)(runs->stream.source->compression != ORC_NONE) + (runs->coding != ORC_RAW) +
           (runs->coding == ORC_BOOLEANS);
}

int orc_runs_seek(struct orc_runs *runs, const uint64_t **positions, struct error *err)
{
    orc_runs_begin(runs, runs->coding, runs->is_signed);
    if (orc_stream_seek(&runs->stream, positions, err) < 0)
        return -1;
    uint64_t values = runs->coding != ORC_RAW ? *(*positions)++ : 0;
    uint64_t bits = runs->coding == ORC_BOOLEANS ? *(*positions)++ : 0;
    char skipped[8];
    if (values > UINT16_MAX || bits > sizeof skipped)
        return error_set(err, EIO, "an ORC row index points outside its run");
    if (orc_runs_read(runs, NULL, values, err) < 0)
        return -1;
    return orc_runs_read_booleans(runs, skipped, bits, err);
}
