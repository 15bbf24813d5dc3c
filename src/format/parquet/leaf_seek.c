/* Moves a leaf reader forward: by the offset index if there is one, then by reading and dropping.
 */
#include "format/parquet/leaf_reader.h"

#define SKIPPED_ROWS 512 /* at a time: they are decoded for nothing, so in little memory */

static int64_t page_end(const struct page_entry *page)
{
    return page->place.offset + page->place.size;
}

static bool wants_index(const struct leaf_reader *reader)
{
    const struct chunk *chunk = reader->source.chunk;
    return !reader->has_read_index && chunk->offset_index.size && chunk->data_page_count != 1;
}

void leaf_reader_expect_index(const struct leaf_reader *reader)
{
    if (wants_index(reader))
        object_expect(reader->source.object, reader->source.chunk->offset_index.offset,
                      reader->source.chunk->offset_index.size);
}

void leaf_reader_expect(const struct leaf_reader *reader, struct row_range wanted)
{
    if (!reader->index.pages.count)
        return;
    int64_t start = page_index_find(&reader->index, wanted.first)->place.offset;
    int64_t size = page_end(page_index_find(&reader->index, wanted.end - 1)) - start;
    object_expect(reader->source.object, start, MIN(size, (int64_t)reader->source.read_size));
}

/* The page that has the row, if pages that have not been opened lie before it; else NULL. */
static const struct page_entry *page_to_jump_to(const struct leaf_reader *reader, int64_t row)
{
    const struct page_entry *page =
        reader->index.pages.count ? page_index_find(&reader->index, row) : NULL;
    return page && page->first_row > reader->row &&
                   page->place.offset >= page_source_position(&reader->source)
               ? page
               : NULL;
}

/* The more pages have been wanted one after another, the further it reads ahead. */
static int64_t ahead_end(const struct leaf_reader *reader, struct row_range wanted)
{
    int64_t end = page_end(page_index_find(&reader->index, wanted.end - 1));
    int64_t start = page_index_find(&reader->index, wanted.first)->place.offset;
    return end + (reader->run_start ? 2 * MAX(start - reader->run_start, 0) : 0);
}

int leaf_reader_aim(struct leaf_reader *reader, struct row_range wanted, int64_t group_rows,
                    struct error *err)
{
    struct page_source *source = &reader->source;
    if (wanted.end - wanted.first < group_rows && wants_index(reader)) {
        if (page_index_read(&reader->index, source->object, source->chunk, group_rows, err))
            return -1;
        reader->has_read_index = true;
    }
    if (!reader->index.pages.count) {
        page_source_allow(source, INT64_MAX);
        return 0;
    }
    const struct page_entry *page = page_index_find(&reader->index, wanted.first);
    bool leaves_gap = page_to_jump_to(reader, wanted.first) &&
                      page->place.offset > MAX(page_source_position(source), source->next_offset);
    if (leaves_gap || !reader->run_start)
        reader->run_start = page->place.offset;
    if (leaves_gap) {
        page_source_allow(source, reader->index.pages.items[0].place.offset); /* the dictionary */
        leaf_reader_expect(reader, wanted);
    } else {
        page_source_allow(source, ahead_end(reader, wanted));
    }
    return 0;
}

static int jump(struct leaf_reader *reader, const struct page_entry *page, struct row_range wanted,
                struct error *err)
{
    struct page_source *source = &reader->source;
    struct page first;
    if (page_source_position(source) < reader->index.pages.items[0].place.offset) {
        if (page_source_header(source, &first, err) || page_source_body(source, &first, err))
            return -1;
        if (first.header.type != PAGE_DICTIONARY)
            return error_set(err, EIO, "its offset index leaves out a page");
        if (decoder_set_dictionary(&reader->decoder, &first, err))
            return -1;
    }
    page_source_skip_to(source, page->place.offset, ahead_end(reader, wanted));
    reader->page_left = reader->window_left = 0;
    reader->row = page->first_row;
    reader->has_jumped = true;
    /* Exact unless it repeats; then next_page sees the end of the chunk by its offset. */
    reader->chunk_left = source->chunk->value_count - page->first_row;
    return 0;
}

int leaf_reader_skip(struct leaf_reader *reader, struct row_range wanted, struct error *err)
{
    const struct page_entry *page = page_to_jump_to(reader, wanted.first);
    if (page && jump(reader, page, wanted, err))
        return -1;
    while (reader->row < wanted.first) {
        reader->skips_to = wanted.first;
        size_t rows = SKIPPED_ROWS;
        column_truncate(reader->column, 0);
        reader->repetitions.size = reader->definitions.size = 0;
        if (leaf_reader_limit(reader, &rows, err))
            return -1;
        rows = MIN(rows, (size_t)(wanted.first - reader->row));
        if (rows && leaf_reader_read(reader, rows, err))
            return -1;
    }
    return 0;
}
