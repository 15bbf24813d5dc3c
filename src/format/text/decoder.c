#include "format/text/decoder.h"

#include <iconv.h>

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

    iconv_t converter;         /* or NULL */
    struct buffer unconverted; /* the start of a character, between pieces */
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
    if (decoder->converter)
        iconv_close(decoder->converter);
    buffer_free(&decoder->unconverted);
    buffer_free(&decoder->converted);
    free(decoder);
}

/* Replaces `piece` with its text in UTF-8. */
static int convert(struct text_decoder *decoder, struct slice *piece, struct error *err)
{
    struct buffer *input = &decoder->unconverted;
    buffer_add_slice(input, *piece);
    size_t left = input->size, room = 2 * left;
    char *from = input->data, *start = buffer_reserve(&decoder->converted, room), *to = start;
    if (iconv(decoder->converter, &from, &left, &to, &room) == (size_t)-1 && errno != EINVAL)
        return error_set(err, EINVAL, "the UTF-16 text holds half a character");
    memmove(input->data, from, input->size = left);
    *piece = (struct slice){start, (size_t)(to - start)};
    return 0;
}

static int decode(struct text_decoder *decoder, struct slice bytes, struct error *err)
{
    if (decoder->encoding == GZIP)
        return gunzip_feed(decoder->gunzip, bytes, err);
    for (size_t done = 0; done < bytes.size; done += PIECE_BYTES) {
        struct slice piece = {bytes.data + done, MIN(bytes.size - done, PIECE_BYTES)};
        if (decoder->converter && convert(decoder, &piece, err) < 0)
            return -1;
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
    } else if (signature->encoding != UTF8) {
        iconv_t converter =
            iconv_open("UTF-8", signature->encoding == UTF16_BIG ? "UTF-16BE" : "UTF-16LE");
        if (converter == (iconv_t)-1)
            return error_set(err, ENOTSUP, "this system's iconv cannot read UTF-16");
        decoder->converter = converter;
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
    if (decoder->unconverted.size)
        return error_set(err, EINVAL, "the UTF-16 text ends in the middle of a character");
    return 0;
}
