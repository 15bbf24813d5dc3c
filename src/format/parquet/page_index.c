/* The numbers are the field ids of OffsetIndex, PageLocation and ColumnIndex in parquet.thrift. */
#include "format/parquet/page_index.h"

#include "base/limits.h"
#include "format/parquet/thrift.h"

#define LARGEST_INDEX (16 * MIB)
#define BOUNDARY_UNORDERED 0

void page_index_free(struct page_index *index)
{
    free(index->pages.items);
    buffer_free(&index->bytes);
}

/* Leaves `out` empty for an extent that is missing or makes no sense. */
static int read_extent(struct object *object, struct extent extent, struct buffer *out,
                       struct error *err)
{
    out->size = 0;
    if (extent.offset <= 0 || extent.size <= 0 || extent.size > LARGEST_INDEX ||
        extent.offset > object_size(object) - extent.size)
        return 0;
    size_t size = (size_t)extent.size;
    return object_read(object, extent.offset, buffer_extend(out, size), size, err);
}

static struct page_entry parse_location(struct thrift_value *value)
{
    struct page_entry page = {.first_row = -1, .null_count = -1};
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        if (field.id == 1)
            page.place.offset = thrift_i64(&field);
        else if (field.id == 2)
            page.place.size = thrift_i32(&field);
        else if (field.id == 3)
            page.first_row = thrift_i64(&field);
    }
    if (page.first_row < 0 || page.place.size <= 0)
        value->in->failed = true;
    return page;
}

/* False unless the pages follow each other to the end of the chunk, and share out its rows. */
static bool count_rows(struct page_index *index, const struct chunk *chunk, int64_t rows)
{
    int64_t start = chunk_start(chunk), end = start + chunk->stored_size;
    for (size_t i = index->pages.count; i--;) {
        struct page_entry *page = &index->pages.items[i];
        if (page->first_row >= rows || page->place.offset != end - page->place.size ||
            page->place.offset < start)
            return false;
        page->rows = rows - page->first_row;
        rows = page->first_row;
        end = page->place.offset;
    }
    return rows == 0;
}

int page_index_read(struct page_index *index, struct object *object, const struct chunk *chunk,
                    int64_t rows, struct error *err)
{
    index->pages.count = 0;
    if (read_extent(object, chunk->offset_index, &index->bytes, err))
        return -1;
    struct byte_reader in = byte_reader_of(buffer_slice(&index->bytes));
    struct thrift_value root = thrift_root(&in);
    for (struct thrift_value field = thrift_fields(&root); thrift_next_field(&field);)
        if (field.id == 1)
            for (struct thrift_value item = thrift_items(&field); thrift_next_item(&item);)
                VECTOR_PUSH(&index->pages, parse_location(&item));
    if (in.failed || !count_rows(index, chunk, rows))
        index->pages.count = 0;
    return 0;
}

static void parse_list(struct page_index *index, struct thrift_value *list)
{
    struct thrift_value item = thrift_items(list);
    list->in->failed |= item.items_left != index->pages.count;
    for (struct page_entry *page = index->pages.items; thrift_next_item(&item); page++) {
        if (list->id == 1)
            page->has_only_nulls = thrift_i32(&item) == THRIFT_TRUE;
        else if (list->id == 5)
            page->null_count = thrift_i64(&item);
        else
            *(list->id == 2 ? &page->min : &page->max) = thrift_binary(&item);
    }
}

int page_index_read_bounds(struct page_index *index, struct object *object,
                           const struct chunk *chunk, struct error *err)
{
    if (read_extent(object, chunk->column_index, &index->bytes, err))
        return -1;
    struct byte_reader in = byte_reader_of(buffer_slice(&index->bytes));
    struct thrift_value root = thrift_root(&in);
    for (struct thrift_value field = thrift_fields(&root); thrift_next_field(&field);)
        if ((field.id >= 1 && field.id <= 3) || field.id == 5)
            parse_list(index, &field);
    for (size_t i = 0; i < index->pages.count; i++) {
        struct page_entry *page = &index->pages.items[i];
        /* Where it has kept no statistics, Java's writer calls every page one of nulls. */
        bool is_sound = !in.failed && page->has_only_nulls == (page->null_count == page->rows);
        if (!is_sound || page->has_only_nulls)
            page->min = page->max = (struct slice){0};
        if (!is_sound) {
            page->has_only_nulls = false;
            page->null_count = -1;
        }
    }
    return 0;
}

const struct page_entry *page_index_find(const struct page_index *index, int64_t row)
{
    size_t low = 0, high = index->pages.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(index->pages.items[middle].first_row <= row ? &low : &high) = middle;
    }
    return &index->pages.items[low];
}

void page_index_write(struct buffer *out, const struct page_index *index, int64_t chunk_offset)
{
    struct thrift_struct to = {.out = out};
    thrift_put_list(&to, 1, THRIFT_STRUCT, index->pages.count);
    for (size_t i = 0; i < index->pages.count; i++) {
        const struct page_entry *page = &index->pages.items[i];
        struct thrift_struct location = {.out = out};
        thrift_put_i64(&location, 1, chunk_offset + page->place.offset);
        thrift_put_i32(&location, 2, (int32_t)page->place.size);
        thrift_put_i64(&location, 3, page->first_row);
        thrift_end(&location);
    }
    thrift_end(&to);
}

void page_index_write_bounds(struct buffer *out, const struct page_index *index)
{
    const struct page_entry *pages = index->pages.items;
    size_t count = index->pages.count;
    for (size_t i = 0; i < count; i++)
        if (!pages[i].has_only_nulls && (!pages[i].min.data || !pages[i].max.data))
            return;
    struct thrift_struct to = {.out = out};
    thrift_put_list(&to, 1, THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        buffer_add_char(out, pages[i].has_only_nulls ? THRIFT_TRUE : THRIFT_FALSE);
    thrift_put_list(&to, 2, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++)
        thrift_add_binary(out, pages[i].min);
    thrift_put_list(&to, 3, THRIFT_BINARY, count);
    for (size_t i = 0; i < count; i++)
        thrift_add_binary(out, pages[i].max);
    thrift_put_i32(&to, 4, BOUNDARY_UNORDERED);
    thrift_put_list(&to, 5, THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        thrift_add_int(out, pages[i].null_count);
    thrift_end(&to);
}
