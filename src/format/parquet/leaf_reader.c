#include "format/parquet/leaf_reader.h"

#include <inttypes.h>

#include "base/limits.h"

#define WINDOW_ENTRIES ((size_t)4 * BATCH_ROWS)
#define ENTRY_BYTES 8 /* what an entry costs besides its value: levels, an offset, a null flag */

void leaf_reader_free(struct leaf_reader *reader)
{
    page_source_free(&reader->source);
    decoder_free(&reader->decoder);
    page_index_free(&reader->index);
    buffer_free(&reader->window);
    buffer_free(&reader->repetitions);
    buffer_free(&reader->definitions);
}

int leaf_reader_open(struct leaf_reader *reader, const struct chunk *chunk, struct error *err)
{
    if (chunk->is_encrypted)
        return error_set(err, ENOTSUP, "it is encrypted, which is not supported");
    if (chunk->is_elsewhere)
        return error_set(err, ENOTSUP, "it is stored in another file, which is not supported");
    page_source_seek_within(&reader->source, chunk, chunk_start(chunk), 0);
    decoder_drop_dictionary(&reader->decoder);
    reader->chunk_left = chunk->value_count;
    reader->page_left = reader->window_left = reader->index.pages.count = 0;
    reader->row = reader->skips_to = reader->run_start = 0;
    reader->has_read_index = reader->has_jumped = false;
    return 0;
}

static bool has_entries(const struct leaf_reader *reader)
{
    return reader->window_left || reader->page_left || reader->chunk_left;
}

int leaf_reader_close(const struct leaf_reader *reader, struct error *err)
{
    return has_entries(reader) ? error_set(err, EIO, "it has more rows than its row group") : 0;
}

/* Each page has a limit of its own, but a small file can have thousands of columns. */
static int account_memory(struct leaf_reader *reader, struct error *err)
{
    const struct decoder *decoder = &reader->decoder;
    *reader->total_bytes -= reader->held_bytes;
    reader->held_bytes = reader->source.stored.size + reader->source.plain.size +
                         decoder->expanded.size + column_bytes(&decoder->dictionary) +
                         column_bytes(reader->column) + reader->repetitions.size +
                         reader->definitions.size;
    *reader->total_bytes += reader->held_bytes;
    if (*reader->total_bytes <= LIMIT_READER_BYTES)
        return 0;
    return error_set(err, EFBIG, "reading its pages would take more than %" PRId64 " bytes",
                     LIMIT_READER_BYTES);
}

static int fail_levels(struct error *err)
{
    return error_set(err, EIO, "the levels of a page are damaged");
}

static struct slice take_slice(struct byte_reader *in, size_t size)
{
    const char *bytes = (const char *)byte_reader_take(in, size);
    return bytes ? (struct slice){bytes, size} : SLICE("");
}

/* In a version 1 page, the levels come before the values and say how long they are. */
static struct hybrid take_levels(struct byte_reader *in, enum encoding encoding, uint8_t highest,
                                 size_t count)
{
    unsigned width = bits_needed(highest);
    if (!width)
        return (struct hybrid){0};
    if (encoding == ENCODING_BIT_PACKED)
        return hybrid_of_packed(take_slice(in, (count * width + 7) / 8), width, true);
    in->failed |= encoding != ENCODING_RLE;
    return hybrid_of_runs(take_slice(in, byte_reader_number(in, LENGTH_BYTES)), width);
}

static int start_data_page(struct leaf_reader *reader, const struct page *page, struct error *err)
{
    const struct page_header *header = &page->header;
    const struct node *node = reader->node;
    size_t count = (size_t)header->value_count;
    struct byte_reader body = byte_reader_of(page->body);
    if (header->value_count > reader->chunk_left)
        return error_set(err, EIO, "its pages hold more values than the footer says");
    if (header->type == PAGE_DATA) {
        reader->repetition_runs =
            take_levels(&body, header->repetition_encoding, node->repeat, count);
        reader->definition_runs =
            take_levels(&body, header->definition_encoding, node->defined, count);
    } else {
        struct byte_reader levels = byte_reader_of(page->levels);
        reader->repetition_runs = hybrid_of_runs(
            take_slice(&levels, (size_t)header->repetition_size), bits_needed(node->repeat));
        reader->definition_runs = hybrid_of_runs(
            take_slice(&levels, (size_t)header->definition_size), bits_needed(node->defined));
    }
    if (body.failed)
        return fail_levels(err);
    reader->chunk_left -= header->value_count;
    if (reader->has_jumped && node->repeat &&
        page_source_position(&reader->source) >=
            chunk_start(reader->source.chunk) + reader->source.chunk->stored_size)
        reader->chunk_left = 0;
    reader->page_left = count;
    return decoder_start_page(&reader->decoder, header, take_slice(&body, byte_reader_left(&body)),
                              err);
}

/* Passes over a page of a leaf that does not repeat, if all its rows are to be skipped. */
static bool skip_page(struct leaf_reader *reader, const struct page_header *header)
{
    struct page_source *source = &reader->source;
    if (reader->node->repeat || header->value_count >= reader->chunk_left ||
        header->value_count > reader->skips_to - reader->row)
        return false;
    reader->row += header->value_count;
    reader->chunk_left -= header->value_count;
    page_source_skip_to(source, page_source_position(source) + header->stored_size,
                        source->ahead_end);
    return true;
}

/* A jump believes the index, so each page after one is held against it. */
static bool agrees_with_index(const struct leaf_reader *reader, const struct page_header *header)
{
    return !reader->has_jumped || reader->node->repeat || !header->value_count ||
           page_index_find(&reader->index, reader->row)->rows == header->value_count;
}

static int next_page(struct leaf_reader *reader, struct error *err)
{
    struct page page;
    if (!reader->chunk_left)
        return error_set(err, EIO, "it has fewer rows than its row group");
    if (page_source_header(&reader->source, &page, err))
        return -1;
    bool has_data = page.header.type == PAGE_DATA || page.header.type == PAGE_DATA_V2;
    if (has_data && !agrees_with_index(reader, &page.header))
        return error_set(err, EIO, "its offset index does not agree with its pages");
    if (has_data && skip_page(reader, &page.header))
        return 0;
    if (page_source_body(&reader->source, &page, err))
        return -1;
    if (page.header.type == PAGE_DICTIONARY)
        return decoder_set_dictionary(&reader->decoder, &page, err);
    return has_data && page.header.value_count ? start_data_page(reader, &page, err) : 0;
}

/* Makes sure that the window is not empty. It never spans two pages. */
static int fill_window(struct leaf_reader *reader, struct error *err)
{
    if (reader->window_left)
        return 0;
    while (!reader->page_left)
        if (next_page(reader, err) || account_memory(reader, err))
            return -1;
    size_t affordable = reader->step_bytes / (reader->decoder.value_bytes + ENTRY_BYTES);
    size_t count = MIN(reader->page_left, MAX(MIN(affordable, WINDOW_ENTRIES), 1));
    reader->page_left -= count;
    reader->window_left = count;
    if (!reader->node->repeat)
        return 0;
    size_t ignored;
    reader->window.size = 0;
    if (!hybrid_read_bytes(&reader->repetition_runs, buffer_extend(&reader->window, count), count,
                           reader->node->repeat, &ignored))
        return fail_levels(err);
    return 0;
}

static const uint8_t *window_levels(const struct leaf_reader *reader)
{
    return (const uint8_t *)reader->window.data + reader->window.size - reader->window_left;
}

/* How many entries of the window come before the start of row `*rows`; lowers that by the rows. */
static size_t count_entries(const struct leaf_reader *reader, size_t *rows)
{
    const uint8_t *levels = window_levels(reader);
    size_t count = 0, left = *rows;
    for (; count < reader->window_left && (left || levels[count]); count++)
        left -= !levels[count];
    *rows = left;
    return count;
}

int leaf_reader_limit(struct leaf_reader *reader, size_t *rows, struct error *err)
{
    if (fill_window(reader, err))
        return -1;
    if (!reader->node->repeat) {
        *rows = MIN(*rows, reader->window_left);
        return 0;
    }
    if (window_levels(reader)[0])
        return fail_levels(err);
    size_t beyond = *rows;
    count_entries(reader, &beyond);
    *rows -= beyond;
    return 0;
}

/* Moves `present` values from the front of `rows` places to those that are not null. */
INLINE void spread(char *values, size_t width, const char *nulls, size_t rows, size_t present)
{
    while (rows > present) {
        rows--;
        if (nulls[rows])
            memset(values + rows * width, 0, width);
        else
            memcpy(values + rows * width, values + --present * width, width);
    }
}

/* The column's last `rows` null flags are set, but only `present` values have been appended. */
static int make_room_for_nulls(struct column *column, size_t rows, size_t present,
                               struct error *err)
{
    const char *nulls = column->nulls.data + column->length;
    size_t width = type_width(column->type);
    if (column->offsets.size) {
        buffer_extend(&column->offsets, (rows - present) * sizeof(uint32_t));
        uint32_t *offsets = (uint32_t *)(void *)column->offsets.data + column->length;
        for (; rows > present; present -= !nulls[--rows])
            offsets[rows] = offsets[present];
        return 0;
    }
    if (batch_check_room(&column->values, (rows - present) * width, err))
        return -1;
    buffer_extend(&column->values, (rows - present) * width);
    char *values = column->values.data + column->length * width;
    if (width == 4)
        spread(values, 4, nulls, rows, present);
    else if (width == 8)
        spread(values, 8, nulls, rows, present);
    else if (width == 16)
        spread(values, 16, nulls, rows, present);
    else if (width)
        spread(values, width, nulls, rows, present);
    return 0;
}

/* Appends a flag for each entry that is a row of the leaf's column, and returns how many are. */
static size_t add_null_flags(struct column *column, const struct node *node,
                             const uint8_t *definitions, size_t count)
{
    if (!column->nulls.size)
        memset(buffer_extend(&column->nulls, column->length), 0, column->length);
    char *nulls = buffer_reserve(&column->nulls, count);
    uint8_t slot = node->slot, defined = node->defined;
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        nulls[rows] = (char)(definitions[i] < defined);
        rows += definitions[i] >= slot;
    }
    column->nulls.size += rows;
    return rows;
}

/* Takes entries from the window. */
static int take_entries(struct leaf_reader *reader, size_t count, struct error *err)
{
    const struct node *node = reader->node;
    struct column *column = reader->column;
    size_t rows = count, present = count;
    if (node->repeat)
        buffer_add(&reader->repetitions, window_levels(reader), count);
    reader->window_left -= count;
    if (node->defined) {
        /* The levels are charged for the offsets and flags that they will turn into. */
        if (batch_check_room(&reader->definitions, (reader->definitions.size + count) * ENTRY_BYTES,
                             err))
            return -1;
        uint8_t *definitions = buffer_extend(&reader->definitions, count);
        if (!hybrid_read_bytes(&reader->definition_runs, definitions, count, node->defined,
                               &present))
            return fail_levels(err);
        if (present < count || column->nulls.size)
            rows = add_null_flags(column, node, definitions, count);
    }
    if (present && column->type->kind == TYPE_UNKNOWN)
        return error_set(err, EIO, "it has the null type, but holds a value");
    if (decoder_read(&reader->decoder, present, column, err) ||
        (present < rows && make_room_for_nulls(column, rows, present, err)))
        return -1;
    column->length += rows;
    return account_memory(reader, err);
}

int leaf_reader_read(struct leaf_reader *reader, size_t rows, struct error *err)
{
    reader->row += (int64_t)rows;
    if (!reader->node->repeat)
        return take_entries(reader, rows, err);
    /* The last row goes on until the next one starts, which may be some pages later. */
    for (;;) {
        if (take_entries(reader, count_entries(reader, &rows), err))
            return -1;
        if (reader->window_left || !has_entries(reader))
            return 0;
        if (fill_window(reader, err))
            return -1;
    }
}
