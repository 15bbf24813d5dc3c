#include "format/parquet/decoder.h"

#include <inttypes.h>

#include "base/limits.h"
#include "format/parquet/expand.h"

void decoder_drop_dictionary(struct decoder *decoder)
{
    column_free(&decoder->dictionary);
    decoder->dictionary = (struct column){0};
}

void decoder_free(struct decoder *decoder)
{
    decoder_drop_dictionary(decoder);
    buffer_free(&decoder->expanded);
    buffer_free(&decoder->indexes);
}

int batch_check_room(const struct buffer *buffer, uint64_t size, struct error *err)
{
    if (buffer->size + size <= LIMIT_BATCH_BYTES)
        return 0;
    return error_set(err, EFBIG, "a few rows hold more than %" PRId64 " bytes", LIMIT_BATCH_BYTES);
}

static int fail_short(struct error *err)
{
    return error_set(err, EIO, "a page has fewer values than it claims");
}

/* Adds `size` bytes to the values, with padding after them; or NULL. */
static char *extend_values(struct column *out, uint64_t size, struct error *err)
{
    if (batch_check_room(&out->values, size, err))
        return NULL;
    buffer_reserve(&out->values, size + PAGE_PADDING);
    return buffer_extend(&out->values, size);
}

static int read_plain_fixed(struct decoder *decoder, size_t count, struct column *out,
                            struct error *err)
{
    const struct primitive *primitive = &decoder->leaf->primitive;
    const uint8_t *stored = byte_reader_take(&decoder->plain, count * primitive->stored_width);
    if (!stored)
        return fail_short(err);
    char *values = extend_values(out, count * type_width(out->type), err);
    if (!values)
        return -1;
    return primitive_convert(primitive, (const char *)stored, primitive->stored_width, count,
                             decoder->exact, values, err);
}

static int read_plain_decimals(struct decoder *decoder, size_t count, struct column *out,
                               struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        size_t size = byte_reader_number(&decoder->plain, LENGTH_BYTES);
        const uint8_t *stored = byte_reader_take(&decoder->plain, size);
        if (!stored)
            return fail_short(err);
        char *value = extend_values(out, sizeof(int128), err);
        if (!value || primitive_convert(&decoder->leaf->primitive, (const char *)stored, size, 1,
                                        decoder->exact, value, err))
            return -1;
    }
    return 0;
}

static int read_plain_arrays(struct decoder *decoder, size_t count, struct column *out,
                             struct error *err)
{
    const char *stored = (const char *)decoder->plain.at;
    size_t available = byte_reader_left(&decoder->plain);
    if (count > available / LENGTH_BYTES)
        return fail_short(err);
    uint32_t *ends = buffer_extend(&out->offsets, count * sizeof *ends);
    size_t used = 0, first = out->values.size, end = first;
    for (size_t i = 0; i < count; i++) {
        size_t size = load_u32(stored + used);
        used += LENGTH_BYTES + size;
        if (used > available)
            return fail_short(err);
        end += size;
        ends[i] = (uint32_t)end;
    }
    if (!extend_values(out, end - first, err))
        return -1;
    char *values = out->values.data;
    for (size_t i = 0, start = first; i < count; start = ends[i++]) {
        size_t size = ends[i] - start;
        copy_padded(values + start, stored + LENGTH_BYTES, size);
        stored += LENGTH_BYTES + size;
    }
    decoder->plain.at += used;
    return 0;
}

static int read_booleans(struct decoder *decoder, size_t count, struct column *out,
                         struct error *err)
{
    size_t true_count;
    uint8_t *values = (uint8_t *)extend_values(out, count, err);
    if (!values)
        return -1;
    return hybrid_read_bytes(&decoder->numbers, values, count, 1, &true_count) ? 0
                                                                               : fail_short(err);
}

INLINE void gather(char *out, const char *entries, size_t width, const uint32_t *indexes,
                   size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, entries + indexes[i] * width, width);
}

static int gather_fixed(const struct column *dictionary, const uint32_t *indexes, size_t count,
                        struct column *out, struct error *err)
{
    size_t width = type_width(out->type);
    const char *entries = dictionary->values.data;
    char *values = extend_values(out, count * width, err);
    if (!values)
        return -1;
    if (width == 4)
        gather(values, entries, 4, indexes, count);
    else if (width == 8)
        gather(values, entries, 8, indexes, count);
    else if (width == 16)
        gather(values, entries, 16, indexes, count);
    else
        gather(values, entries, width, indexes, count);
    return 0;
}

static int gather_arrays(const struct column *dictionary, const uint32_t *indexes, size_t count,
                         struct column *out, struct error *err)
{
    const uint32_t *starts = column_offsets(dictionary);
    uint32_t *ends = buffer_extend(&out->offsets, count * sizeof *ends);
    uint64_t first = out->values.size, end = first;
    for (size_t i = 0; i < count; i++) {
        end += starts[indexes[i] + 1] - starts[indexes[i]];
        ends[i] = (uint32_t)end;
    }
    if (!extend_values(out, end - first, err))
        return -1;
    char *values = out->values.data;
    const char *entries = dictionary->values.data;
    for (size_t i = 0, start = first; i < count; start = ends[i++])
        copy_padded(values + start, entries + starts[indexes[i]], ends[i] - start);
    return 0;
}

static int read_indexes(struct decoder *decoder, size_t count, struct column *out,
                        struct error *err)
{
    const struct column *dictionary = &decoder->dictionary;
    uint32_t *indexes = (void *)buffer_reserve(&decoder->indexes, count * sizeof *indexes);
    if (!dictionary->length)
        return error_set(err, EIO, "a page refers to a dictionary that is not there");
    if (!hybrid_read(&decoder->numbers, indexes, count, (uint32_t)dictionary->length - 1))
        return error_set(err, EIO, "the dictionary indexes of a page are damaged");
    return type_width(out->type) ? gather_fixed(dictionary, indexes, count, out, err)
                                 : gather_arrays(dictionary, indexes, count, out, err);
}

int decoder_read(struct decoder *decoder, size_t count, struct column *out, struct error *err)
{
    if (!count)
        return 0;
    if (decoder->mode == DECODE_INDEXES)
        return read_indexes(decoder, count, out, err);
    if (decoder->mode == DECODE_BOOLEANS)
        return read_booleans(decoder, count, out, err);
    if (decoder->leaf->primitive.stored_width)
        return read_plain_fixed(decoder, count, out, err);
    if (out->type->kind == TYPE_DECIMAL)
        return read_plain_decimals(decoder, count, out, err);
    return read_plain_arrays(decoder, count, out, err);
}

static void start_plain(struct decoder *decoder, struct slice values, size_t count)
{
    bool is_boolean = decoder->leaf->element->physical == PHYSICAL_BOOLEAN;
    size_t width = type_width(&decoder->leaf->primitive.type);
    decoder->mode = is_boolean ? DECODE_BOOLEANS : DECODE_PLAIN;
    decoder->numbers = hybrid_of_packed(values, 1, false);
    decoder->plain = byte_reader_of(values);
    decoder->value_bytes = width ? width : values.size / MAX(count, 1);
}

int decoder_set_dictionary(struct decoder *decoder, const struct page *page, struct error *err)
{
    const struct type *type = &decoder->leaf->primitive.type;
    struct column *dictionary = &decoder->dictionary;
    size_t count = (size_t)page->header.value_count;
    if (type->kind == TYPE_UNKNOWN)
        return 0;
    if (dictionary->type || count / 8 > page->body.size ||
        (page->header.encoding != ENCODING_PLAIN &&
         page->header.encoding != ENCODING_PLAIN_DICTIONARY))
        return error_set(err, EIO, "a dictionary page is damaged or out of place");
    column_init(dictionary, type);
    start_plain(decoder, page->body, count);
    if (decoder_read(decoder, count, dictionary, err))
        return -1;
    dictionary->length = count;
    decoder->longest_entry = 0;
    for (size_t i = 0; i < count && dictionary->offsets.size; i++)
        decoder->longest_entry = MAX(decoder->longest_entry, column_slice(dictionary, i).size);
    return 0;
}

/* The runs come after a header: the bit width of indexes, or the size of booleans. */
static struct hybrid runs_after(struct slice values, size_t header_size, unsigned width)
{
    return hybrid_of_runs(slice_after(values, MIN(header_size, values.size)), width);
}

int decoder_start_page(struct decoder *decoder, const struct page_header *header,
                       struct slice values, struct error *err)
{
    size_t count = (size_t)header->value_count;
    enum encoding encoding = header->encoding;
    if (encoding == ENCODING_PLAIN_DICTIONARY || encoding == ENCODING_RLE_DICTIONARY) {
        unsigned width = values.size ? (uint8_t)values.data[0] : 0;
        if (width > 32)
            return error_set(err, EIO, "the dictionary indexes of a page are damaged");
        decoder->mode = DECODE_INDEXES;
        decoder->numbers = runs_after(values, 1, width);
        decoder->value_bytes =
            MAX(decoder->longest_entry, type_width(&decoder->leaf->primitive.type));
    } else if (encoding == ENCODING_RLE && decoder->leaf->element->physical == PHYSICAL_BOOLEAN) {
        decoder->mode = DECODE_BOOLEANS;
        decoder->numbers = runs_after(values, LENGTH_BYTES, 1);
        decoder->value_bytes = 1;
    } else if (encoding == ENCODING_PLAIN) {
        start_plain(decoder, values, count);
    } else {
        if (page_expand(decoder->leaf, encoding, values, count, &decoder->expanded, err))
            return -1;
        start_plain(decoder, buffer_slice(&decoder->expanded), count);
    }
    return 0;
}
