#include "format/text/decoder.h"

#include "base/limits.h"
#include "format/text/gunzip.h"

#define PIECE_BYTES ((size_t)MIB)
#define LONGEST_SIGNATURE 8

enum encoding { UNDECIDED, UTF8, UTF16_LITTLE, UTF16_BIG, GZIP, FOREIGN };

/* The first that matches counts. `?` stands for any byte but NUL. */
static const struct signature {
    struct slice bytes;
    enum encoding encoding;
    size_t mark_size;
    const char *refusal;
} signatures[] = {
#define BYTES(literal)                                                                             \
    {                                                                                              \
        (literal), sizeof(literal) - 1                                                             \
    }
    {BYTES("\xef\xbb\xbf"), UTF8, 3, NULL},
    {BYTES("\xff\xfe\0\0"), FOREIGN, 0, "UTF-32; save it as UTF-8"},
    {BYTES("\0\0\xfe\xff"), FOREIGN, 0, "UTF-32; save it as UTF-8"},
    {BYTES("\xff\xfe"), UTF16_LITTLE, 2, NULL},
    {BYTES("\xfe\xff"), UTF16_BIG, 2, NULL},
    {BYTES("\x1f\x8b"), GZIP, 0, NULL},
    {BYTES("PK\3\4"), FOREIGN, 0, "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {BYTES("\xd0\xcf\x11\xe0"), FOREIGN, 0, "a spreadsheet; save it as CSV"},
    {BYTES("\x28\xb5\x2f\xfd"), FOREIGN, 0, "compressed with zstd; send it through zstdcat"},
    {BYTES("\xfd\x37zXZ"), FOREIGN, 0, "compressed with xz; send it through xzcat"},
    {BYTES("BZh?1AY&"), FOREIGN, 0, "compressed with bzip2; send it through bzcat"},
    {BYTES("Obj\1"), FOREIGN, 0, "an Avro file; convert it to Parquet"},
    {BYTES("ARROW1\0"), FOREIGN, 0, "an Arrow file; convert it to Parquet"},
    {BYTES("?\0?\0"), UTF16_LITTLE, 0, NULL},
    {BYTES("\0?\0?"), UTF16_BIG, 0, NULL},
    {BYTES(""), UTF8, 0, NULL},
#undef BYTES
};

struct text_decoder {
    struct sink sink;
    enum encoding encoding;
    bool is_unpacked; /* it reads what came out of gzip */
    char head[LONGEST_SIGNATURE];
    size_t head_size;

    struct gunzip *gunzip;
    struct text_decoder *unpacked;

    bool has_odd_byte;
    uint8_t odd_byte;
    uint32_t high_surrogate; /* or 0 */
    struct buffer converted;
};

struct text_decoder *text_decoder_new(struct sink sink)
{
    struct text_decoder *decoder = NEW(struct text_decoder);
    decoder->sink = sink;
    return decoder;
}

void text_decoder_free(struct text_decoder *decoder)
{
    if (!decoder)
        return;
    gunzip_free(decoder->gunzip);
    text_decoder_free(decoder->unpacked);
    buffer_free(&decoder->converted);
    free(decoder);
}

static void add_character(struct buffer *out, uint32_t code_point)
{
    out->size += utf8_encode(code_point, buffer_reserve(out, 4));
}

static void add_utf16_unit(struct text_decoder *decoder, uint32_t unit)
{
    uint32_t high = decoder->high_surrogate;
    decoder->high_surrogate = 0;
    if (high && (unit & 0xfc00) == 0xdc00)
        unit = 0x10000 + ((high - 0xd800) << 10) + (unit - 0xdc00);
    else if (high)
        add_character(&decoder->converted, high);
    if (unit >= 0xd800 && unit < 0xdc00)
        decoder->high_surrogate = unit;
    else
        add_character(&decoder->converted, unit);
}

static struct slice convert_utf16(struct text_decoder *decoder, struct slice bytes)
{
    decoder->converted.size = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        uint32_t first = decoder->odd_byte, second = (uint8_t)bytes.data[i];
        if (decoder->has_odd_byte)
            add_utf16_unit(decoder, decoder->encoding == UTF16_BIG ? first << 8 | second
                                                                   : second << 8 | first);
        decoder->odd_byte = second;
        decoder->has_odd_byte = !decoder->has_odd_byte;
    }
    return buffer_slice(&decoder->converted);
}

static int decode(struct text_decoder *decoder, struct slice bytes, struct error *err)
{
    if (decoder->encoding == GZIP)
        return gunzip_feed(decoder->gunzip, bytes, err);
    for (size_t done = 0; done < bytes.size; done += PIECE_BYTES) {
        struct slice piece = {bytes.data + done, MIN(bytes.size - done, PIECE_BYTES)};
        if (decoder->encoding != UTF8)
            piece = convert_utf16(decoder, piece);
        if (piece.size && sink_write(decoder->sink, piece, err) < 0)
            return -1;
    }
    return 0;
}

/* NULL while more bytes could change the answer. */
static const struct signature *find_signature(struct slice head, bool last)
{
    for (const struct signature *signature = signatures;; signature++) {
        struct slice bytes = signature->bytes;
        size_t same = 0;
        while (
            same < MIN(head.size, bytes.size) &&
            (bytes.data[same] == '?' ? head.data[same] != 0 : head.data[same] == bytes.data[same]))
            same++;
        if (same == bytes.size)
            return signature;
        if (same == head.size && !last)
            return NULL;
    }
}

static int feed_unpacked(void *decoder, struct slice bytes, struct error *err)
{
    return text_decoder_feed(decoder, bytes, err);
}

static int decide(struct text_decoder *decoder, bool last, struct error *err)
{
    const struct signature *signature =
        find_signature((struct slice){decoder->head, decoder->head_size}, last);
    if (!signature)
        return 0;
    if (signature->encoding == FOREIGN)
        return error_set(err, EINVAL, "the input is %s", signature->refusal);
    if (signature->encoding == GZIP) {
        if (decoder->is_unpacked)
            return error_set(err, EINVAL, "the input is compressed twice; send it through zcat");
        decoder->unpacked = text_decoder_new(decoder->sink);
        decoder->unpacked->is_unpacked = true;
        decoder->gunzip = gunzip_new((struct sink){feed_unpacked, decoder->unpacked});
    }
    decoder->encoding = signature->encoding;
    size_t mark = signature->mark_size;
    return decode(decoder, (struct slice){decoder->head + mark, decoder->head_size - mark}, err);
}

int text_decoder_feed(struct text_decoder *decoder, struct slice bytes, struct error *err)
{
    for (; bytes.size && decoder->encoding == UNDECIDED; bytes.size--) {
        decoder->head[decoder->head_size++] = *bytes.data++;
        if (decide(decoder, false, err) < 0)
            return -1;
    }
    return decode(decoder, bytes, err);
}

int text_decoder_finish(struct text_decoder *decoder, struct error *err)
{
    if (decoder->encoding == UNDECIDED && decide(decoder, true, err) < 0)
        return -1;
    if (decoder->encoding == GZIP)
        return gunzip_finish(decoder->gunzip, err) < 0
                   ? -1
                   : text_decoder_finish(decoder->unpacked, err);
    if (decoder->has_odd_byte || decoder->high_surrogate)
        return error_set(err, EINVAL, "the UTF-16 text ends in the middle of a character");
    return 0;
}
