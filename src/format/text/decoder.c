#include "format/text/decoder.h"

#include <iconv.h>
#include <inttypes.h>
#include <strings.h>

#include "base/limits.h"
#include "format/text/unpacker.h"

#define PIECE_BYTES ((size_t)MIB)
#define LONGEST_SIGNATURE 8

enum encoding { UNDECIDED, UTF8, UTF16_LITTLE, UTF16_BIG, UTF32, PACKED, FOREIGN };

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
    {BYTES("\xff\xfe\0\0"), UTF32, 0, "UTF-32; save it as UTF-8, or give encoding=UTF-32"},
    {BYTES("\0\0\xfe\xff"), UTF32, 0, "UTF-32; save it as UTF-8, or give encoding=UTF-32"},
    {BYTES("\xff\xfe"), UTF16_LITTLE, 2, NULL},
    {BYTES("\xfe\xff"), UTF16_BIG, 2, NULL},
    {BYTES("PK\3\4"), FOREIGN, 0, "a zip archive or a spreadsheet; unpack it, or save it as CSV"},
    {BYTES("\xd0\xcf\x11\xe0"), FOREIGN, 0, "a spreadsheet; save it as CSV"},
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
    const char *name; /* of the encoding, for iconv */
    bool is_unpacked; /* it reads what came out of an unpacker */
    char head[LONGEST_SIGNATURE];
    size_t head_size;

    struct unpacker *unpacker;
    struct text_decoder *unpacked;

    iconv_t converter;         /* or NULL */
    struct buffer unconverted; /* the start of a character, between pieces */
    struct buffer converted;
    int64_t lines; /* that have been converted */
    bool has_text;
};

struct text_decoder *text_decoder_new(const char *encoding, struct sink sink)
{
    struct text_decoder *decoder = NEW(struct text_decoder);
    decoder->sink = sink;
    decoder->name = encoding;
    return decoder;
}

void text_decoder_free(struct text_decoder *decoder)
{
    if (!decoder)
        return;
    unpacker_free(decoder->unpacker);
    text_decoder_free(decoder->unpacked);
    if (decoder->converter)
        iconv_close(decoder->converter);
    buffer_free(&decoder->unconverted);
    buffer_free(&decoder->converted);
    free(decoder);
}

bool text_encoding_is_known(const char *encoding)
{
    /* After a slash, iconv takes orders to drop or replace characters. */
    iconv_t converter = strchr(encoding, '/') ? (iconv_t)-1 : iconv_open("UTF-8", encoding);
    return converter != (iconv_t)-1 && iconv_close(converter) == 0;
}

static int send_converted(struct text_decoder *decoder, struct slice text, struct error *err)
{
    for (size_t i = 0; i < text.size; i++)
        decoder->lines += text.data[i] == '\n';
    if (text.size && !decoder->has_text && slice_starts_with(text, SLICE("\xef\xbb\xbf")))
        text = slice_after(text, 3);
    decoder->has_text |= text.size > 0;
    return text.size ? sink_write(decoder->sink, text, err) : 0;
}

/* Sends the text in UTF-8. With no bytes, sends what the converter has held back. */
static int convert(struct text_decoder *decoder, struct slice piece, struct error *err)
{
    struct buffer *input = &decoder->unconverted;
    buffer_add_slice(input, piece);
    size_t left = input->size;
    char *from = input->data;
    int problem = E2BIG;
    while (problem == E2BIG) {
        size_t room = 2 * left + 64;
        char *start = buffer_reserve(&decoder->converted, room), *to = start;
        size_t result = iconv(decoder->converter, piece.size ? &from : NULL, &left, &to, &room);
        problem = result == (size_t)-1 ? errno : 0;
        if (send_converted(decoder, (struct slice){start, (size_t)(to - start)}, err) < 0)
            return -1;
    }
    if (problem == EILSEQ)
        return error_set(err, EINVAL,
                         "line %" PRId64 ": the text is not valid %s (the byte 0x%02x); name its "
                         "encoding with encoding=NAME",
                         decoder->lines + 1, decoder->name, (uint8_t)*from);
    if (piece.size)
        memmove(input->data, from, input->size = left);
    return 0;
}

static int decode(struct text_decoder *decoder, struct slice bytes, struct error *err)
{
    if (decoder->encoding == PACKED)
        return unpacker_feed(decoder->unpacker, bytes, err);
    for (size_t done = 0; done < bytes.size; done += PIECE_BYTES) {
        struct slice piece = {bytes.data + done, MIN(bytes.size - done, PIECE_BYTES)};
        if ((decoder->converter ? convert(decoder, piece, err)
                                : sink_write(decoder->sink, piece, err)) < 0)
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

static int begin_unpacking(struct text_decoder *decoder, enum packing packing, struct error *err)
{
    if (decoder->is_unpacked)
        return error_set(err, EINVAL, "the input is compressed twice; send it through %s",
                         packing == PACKING_ZSTD ? "zstdcat" : "zcat");
    decoder->encoding = PACKED;
    decoder->unpacked = text_decoder_new(decoder->name, decoder->sink);
    decoder->unpacked->is_unpacked = true;
    decoder->unpacker = unpacker_new(packing, (struct sink){feed_unpacked, decoder->unpacked});
    return decode(decoder, (struct slice){decoder->head, decoder->head_size}, err);
}

static int decide(struct text_decoder *decoder, bool last, struct error *err)
{
    struct slice head = {decoder->head, decoder->head_size};
    enum packing packing = packing_of(head, last);
    if (packing != PACKING_NONE)
        return packing == PACKING_UNDECIDED ? 0 : begin_unpacking(decoder, packing, err);
    const struct signature *signature = find_signature(head, last);
    if (!signature)
        return 0;
    bool is_stated = decoder->name[0] && strcasecmp(decoder->name, "UTF-8") != 0;
    if (signature->encoding == FOREIGN || (signature->encoding == UTF32 && !is_stated))
        return error_set(err, EINVAL, "the input is %s", signature->refusal);
    if (!is_stated)
        decoder->name = signature->encoding == UTF16_BIG ? "UTF-16BE" : "UTF-16LE";
    if (is_stated || signature->encoding != UTF8) {
        iconv_t converter = iconv_open("UTF-8", decoder->name);
        if (converter == (iconv_t)-1)
            return error_set(err, ENOTSUP, "this system's iconv cannot read %s", decoder->name);
        decoder->converter = converter;
    }
    decoder->encoding = signature->encoding;
    return decode(decoder, slice_after(head, is_stated ? 0 : signature->mark_size), err);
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
    if (decoder->encoding == PACKED)
        return unpacker_finish(decoder->unpacker, err) < 0
                   ? -1
                   : text_decoder_finish(decoder->unpacked, err);
    if (decoder->unconverted.size)
        return error_set(err, EINVAL, "the %s text ends in the middle of a character",
                         decoder->name);
    return decoder->converter ? convert(decoder, (struct slice){0}, err) : 0;
}
