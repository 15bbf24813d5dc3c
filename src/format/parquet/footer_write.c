/* Writes a footer. The numbers are the field ids of parquet.thrift. */
#include "format/parquet/statistics.h"
#include "format/parquet/thrift.h"
#include "model/variant.h"

#define CREATED_BY "bergfs version " PACKAGE_VERSION

static void put_annotation(struct thrift_struct *to, int id, const struct annotation *annotation)
{
    struct thrift_struct choice = thrift_put_struct(to, id);
    struct thrift_struct member = thrift_put_struct(&choice, annotation->kind);
    if (annotation->kind == LOGICAL_DECIMAL) {
        thrift_put_i32(&member, 1, annotation->scale);
        thrift_put_i32(&member, 2, annotation->precision);
    } else if (annotation->kind == LOGICAL_VARIANT) {
        thrift_put_i8(&member, 1, VARIANT_VERSION);
    } else if (annotation->kind == LOGICAL_GEOMETRY || annotation->kind == LOGICAL_GEOGRAPHY) {
        if (annotation->crs)
            thrift_put_binary(&member, 1, slice_of(annotation->crs));
        if (annotation->kind == LOGICAL_GEOGRAPHY)
            thrift_put_i32(&member, 2, annotation->edges);
    } else if (annotation->unit != UNIT_NONE) {
        thrift_put_bool(&member, 1, annotation->is_utc);
        struct thrift_struct unit = thrift_put_struct(&member, 2);
        thrift_put_empty_struct(&unit, annotation->unit);
        thrift_end(&unit);
    }
    thrift_end(&member);
    thrift_end(&choice);
}

static void add_element(struct buffer *out, const struct element *element)
{
    struct thrift_struct to = {.out = out};
    int32_t converted = annotation_to_converted(element->annotation);
    if (element->physical != PHYSICAL_NONE)
        thrift_put_i32(&to, 1, element->physical);
    if (element->physical == PHYSICAL_FIXED)
        thrift_put_i32(&to, 2, element->length);
    if (element->parent)
        thrift_put_i32(&to, 3, element->repetition);
    thrift_put_binary(&to, 4, slice_of(element->name));
    if (element->physical == PHYSICAL_NONE)
        thrift_put_i32(&to, 5, element->child_count);
    if (converted >= 0)
        thrift_put_i32(&to, 6, converted);
    if (element->annotation.kind == LOGICAL_DECIMAL) {
        thrift_put_i32(&to, 7, element->annotation.scale);
        thrift_put_i32(&to, 8, element->annotation.precision);
    }
    if (element->field_id != NO_FIELD_ID)
        thrift_put_i32(&to, 9, element->field_id);
    if (element->annotation.kind != LOGICAL_NONE)
        put_annotation(&to, 10, &element->annotation);
    thrift_end(&to);
}

static void put_statistics(struct thrift_struct *to, int id, const struct chunk *chunk,
                           const struct element *element)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct stored_bounds bounds = bounds_to_store(element, chunk->min, chunk->max, &scratch);
    struct slice min = bounds.min, max = bounds.max;
    struct thrift_struct statistics = thrift_put_struct(to, id);
    thrift_put_i64(&statistics, 3, chunk->null_count);
    /* To DuckDB and Spark NaN is the greatest value, so bounds without it would hide rows. */
    if (min.data && max.data && chunk->nan_count <= 0) {
        thrift_put_binary(&statistics, 5, max);
        thrift_put_binary(&statistics, 6, min);
        thrift_put_bool(&statistics, 7, slice_equal(max, chunk->max));
        thrift_put_bool(&statistics, 8, slice_equal(min, chunk->min));
    }
    if (chunk->nan_count >= 0)
        thrift_put_i64(&statistics, 9, chunk->nan_count);
    thrift_end(&statistics);
}

static void put_path(struct thrift_struct *to, int id, const struct element *element, size_t below)
{
    if (!element->parent) {
        thrift_put_list(to, id, THRIFT_BINARY, below);
        return;
    }
    put_path(to, id, element->parent, below + 1);
    thrift_add_binary(to->out, slice_of(element->name));
}

static void add_page_count(struct buffer *out, enum page_type type, enum encoding encoding,
                           int32_t count)
{
    struct thrift_struct to = {.out = out};
    thrift_put_i32(&to, 1, type);
    thrift_put_i32(&to, 2, encoding);
    thrift_put_i32(&to, 3, count);
    thrift_end(&to);
}

/* The size follows the offset, in the next field. */
static void put_extent(struct thrift_struct *to, int id, struct extent extent)
{
    if (!extent.size)
        return;
    thrift_put_i64(to, id, extent.offset);
    thrift_put_i32(to, id + 1, (int32_t)extent.size);
}

static void add_chunk(struct buffer *out, const struct chunk *chunk, const struct element *element)
{
    bool has_dictionary = chunk->dictionary_offset >= 0;
    struct thrift_struct outer = {.out = out};
    thrift_put_i64(&outer, 2, chunk_start(chunk));
    struct thrift_struct to = thrift_put_struct(&outer, 3);
    thrift_put_i32(&to, 1, chunk->physical);
    thrift_put_list(&to, 2, THRIFT_I32, (size_t)__builtin_popcount(chunk->encodings));
    for (uint32_t left = chunk->encodings; left; left &= left - 1)
        thrift_add_int(out, __builtin_ctz(left));
    put_path(&to, 3, element, 0);
    thrift_put_i32(&to, 4, chunk->compression);
    thrift_put_i64(&to, 5, chunk->value_count);
    thrift_put_i64(&to, 6, chunk->plain_size);
    thrift_put_i64(&to, 7, chunk->stored_size);
    thrift_put_i64(&to, 9, chunk->data_offset);
    if (has_dictionary)
        thrift_put_i64(&to, 11, chunk->dictionary_offset);
    put_statistics(&to, 12, chunk, element);
    thrift_put_list(&to, 13, THRIFT_STRUCT, has_dictionary ? 2 : 1);
    if (has_dictionary)
        add_page_count(out, PAGE_DICTIONARY, ENCODING_PLAIN, 1);
    add_page_count(out, PAGE_DATA, has_dictionary ? ENCODING_RLE_DICTIONARY : ENCODING_PLAIN,
                   chunk->data_page_count);
    put_extent(&to, 14, chunk->bloom);
    thrift_end(&to);
    put_extent(&outer, 4, chunk->offset_index);
    put_extent(&outer, 6, chunk->column_index);
    thrift_end(&outer);
}

static void put_sorting(struct thrift_struct *to, int id, const struct footer *footer)
{
    thrift_put_list(to, id, THRIFT_STRUCT, footer->sorting.count);
    for (size_t i = 0; i < footer->sorting.count; i++) {
        struct thrift_struct column = {.out = to->out};
        thrift_put_i32(&column, 1, footer->sorting.items[i].leaf);
        thrift_put_bool(&column, 2, footer->sorting.items[i].descending);
        thrift_put_bool(&column, 3, footer->sorting.items[i].nulls_first);
        thrift_end(&column);
    }
}

static void add_group(struct buffer *out, const struct row_group *group,
                      const struct footer *footer)
{
    const struct element *element = footer->elements.items;
    int64_t plain_size = 0, stored_size = 0;
    struct thrift_struct to = {.out = out};
    thrift_put_list(&to, 1, THRIFT_STRUCT, group->chunk_count);
    for (size_t i = 0; i < group->chunk_count; i++, element++) {
        while (element->physical == PHYSICAL_NONE)
            element++;
        add_chunk(out, &group->chunks[i], element);
        plain_size += group->chunks[i].plain_size;
        stored_size += group->chunks[i].stored_size;
    }
    thrift_put_i64(&to, 2, plain_size);
    thrift_put_i64(&to, 3, group->rows);
    if (footer->sorting.count)
        put_sorting(&to, 4, footer);
    thrift_put_i64(&to, 5, chunk_start(&group->chunks[0]));
    thrift_put_i64(&to, 6, stored_size);
    thrift_end(&to);
}

void footer_write(struct buffer *out, const struct footer *footer)
{
    size_t start = out->size;
    struct thrift_struct to = {.out = out};
    thrift_put_i32(&to, 1, 1);
    thrift_put_list(&to, 2, THRIFT_STRUCT, footer->elements.count);
    for (size_t i = 0; i < footer->elements.count; i++)
        add_element(out, &footer->elements.items[i]);
    thrift_put_i64(&to, 3, footer->rows);
    thrift_put_list(&to, 4, THRIFT_STRUCT, footer->groups.count);
    for (size_t i = 0; i < footer->groups.count; i++)
        add_group(out, &footer->groups.items[i], footer);
    thrift_put_binary(&to, 6, SLICE(CREATED_BY));
    thrift_put_list(&to, 7, THRIFT_STRUCT, footer->orders.count);
    for (size_t i = 0; i < footer->orders.count; i++) {
        struct thrift_struct order = {.out = out};
        thrift_put_empty_struct(&order, ORDER_OF_TYPE); /* the only one that every reader knows */
        thrift_end(&order);
    }
    thrift_end(&to);
    uint32_t size = (uint32_t)(out->size - start);
    buffer_add(out, &size, sizeof size);
    buffer_add_text(out, PARQUET_MAGIC);
}
