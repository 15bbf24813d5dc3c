/* Reads a footer. The numbers in the switches are the field ids of parquet.thrift. */
#include "base/limits.h"
#include "format/parquet/footer.h"
#include "format/parquet/thrift.h"

/* A list or a map takes an element more than it has fields. */
#define MAX_ELEMENTS (2 * LIMIT_COLUMNS + 1)
#define MIN_CHUNK_BYTES 4

static void parse_parameter(struct annotation *annotation, struct thrift_value *field)
{
    bool is_first = field->id == 1;
    if (!is_first && field->id != 2)
        return;
    if (annotation->kind == LOGICAL_DECIMAL) {
        *(is_first ? &annotation->scale : &annotation->precision) = thrift_i32(field);
    } else if (annotation->kind == LOGICAL_INTEGER) {
        if (is_first)
            annotation->bits = thrift_i32(field);
        else
            annotation->is_unsigned = !thrift_bool(field);
    } else if (annotation->kind == LOGICAL_TIME || annotation->kind == LOGICAL_TIMESTAMP) {
        if (is_first)
            annotation->is_utc = thrift_bool(field);
        else
            annotation->unit = (enum time_unit)thrift_union_id(field);
    }
}

static struct annotation parse_annotation(struct thrift_value *value)
{
    struct annotation annotation = {0};
    for (struct thrift_value member = thrift_fields(value); thrift_next_field(&member);) {
        annotation = (struct annotation){.kind = (enum logical)member.id};
        for (struct thrift_value field = thrift_fields(&member); thrift_next_field(&field);)
            parse_parameter(&annotation, &field);
    }
    return annotation;
}

static int parse_element(struct footer *footer, struct thrift_value *value, struct error *err)
{
    struct element element = {.physical = PHYSICAL_NONE, .field_id = NO_FIELD_ID};
    struct slice name = SLICE("");
    int32_t converted = -1, scale = 0, precision = 0;
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        switch (field.id) {
        case 1:
            element.physical = (enum physical)thrift_i32(&field);
            break;
        case 2:
            element.length = thrift_i32(&field);
            break;
        case 3:
            element.repetition = (enum repetition)thrift_i32(&field);
            break;
        case 4:
            name = thrift_binary(&field);
            break;
        case 5:
            element.child_count = thrift_i32(&field);
            break;
        case 6:
            converted = thrift_i32(&field);
            break;
        case 7:
            scale = thrift_i32(&field);
            break;
        case 8:
            precision = thrift_i32(&field);
            break;
        case 9:
            element.field_id = thrift_i32(&field);
            break;
        case 10:
            element.annotation = parse_annotation(&field);
            break;
        }
    }
    /* INTERVAL has no logical type, so parquet-mr writes the null type there. */
    bool is_interval = element.annotation.kind == LOGICAL_NULL &&
                       annotation_from_converted(converted).kind == LOGICAL_INTERVAL;
    if (element.annotation.kind == LOGICAL_NONE || is_interval) {
        element.annotation = annotation_from_converted(converted);
        if (element.annotation.kind == LOGICAL_DECIMAL) {
            element.annotation.precision = precision;
            element.annotation.scale = scale;
        }
    }
    if (footer->elements.count == MAX_ELEMENTS)
        return error_set(err, EFBIG, "it has more than %d columns", LIMIT_COLUMNS);
    if (utf8_valid_prefix(name) != name.size || memchr(name.data, 0, name.size))
        return error_set(err, EIO, "a column name is not UTF-8 text");
    element.name = arena_copy(&footer->arena, name);
    element.field_id = MAX(element.field_id, NO_FIELD_ID);
    VECTOR_PUSH(&footer->elements, element);
    return 0;
}

static void parse_statistics(struct chunk *chunk, struct thrift_value *value)
{
    struct slice legacy_min = {0}, legacy_max = {0};
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        switch (field.id) {
        case 1:
            legacy_max = thrift_binary(&field);
            break;
        case 2:
            legacy_min = thrift_binary(&field);
            break;
        case 3:
            chunk->null_count = thrift_i64(&field);
            break;
        case 5:
            chunk->max = thrift_binary(&field);
            break;
        case 6:
            chunk->min = thrift_binary(&field);
            break;
        case 9:
            chunk->nan_count = thrift_i64(&field);
            break;
        }
    }
    if (!chunk->min.data && !chunk->max.data) {
        chunk->min = legacy_min;
        chunk->max = legacy_max;
        chunk->bounds_are_legacy = true;
    }
}

static uint32_t parse_encodings(struct thrift_value *value)
{
    uint32_t encodings = 0;
    for (struct thrift_value item = thrift_items(value); thrift_next_item(&item);) {
        uint32_t encoding = (uint32_t)thrift_i32(&item);
        encodings |= 1U << MIN(encoding, 31);
    }
    return encodings;
}

/* Some writers had put other things under the numbers that indexes later got. Those read as 0. */
static void parse_extent(struct extent *extent, struct thrift_value *field, int offset_id)
{
    if (field->type == (field->id == offset_id ? THRIFT_I64 : THRIFT_I32))
        *(field->id == offset_id ? &extent->offset : &extent->size) = thrift_i64(field);
}

/* Returns the encodings of the data pages, a bit for each. */
static uint32_t parse_page_counts(struct chunk *chunk, struct thrift_value *value)
{
    uint32_t encodings = 0;
    for (struct thrift_value item = thrift_items(value); thrift_next_item(&item);) {
        int32_t members[3] = {0}; /* the type of page, the encoding, the count */
        for (struct thrift_value field = thrift_fields(&item); thrift_next_field(&field);)
            if (field.id >= 1 && field.id <= 3)
                members[field.id - 1] = thrift_i32(&field);
        if (members[0] != PAGE_DATA && members[0] != PAGE_DATA_V2)
            continue;
        encodings |= 1U << MIN((uint32_t)members[1], 31);
        if (__builtin_add_overflow(chunk->data_page_count, members[2], &chunk->data_page_count))
            chunk->data_page_count = 0;
    }
    return encodings;
}

static void parse_chunk_metadata(struct chunk *chunk, struct thrift_value *value)
{
    const uint32_t of_indexes = 1U << ENCODING_PLAIN_DICTIONARY | 1U << ENCODING_RLE_DICTIONARY;
    const uint32_t of_levels = 1U << ENCODING_RLE | 1U << ENCODING_BIT_PACKED;
    uint32_t of_data = 0;
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        switch (field.id) {
        case 1:
            chunk->physical = (enum physical)thrift_i32(&field);
            break;
        case 2:
            chunk->encodings = parse_encodings(&field);
            break;
        case 4:
            chunk->compression = (enum compression)thrift_i32(&field);
            break;
        case 5:
            chunk->value_count = thrift_i64(&field);
            break;
        case 6:
            chunk->plain_size = thrift_i64(&field);
            break;
        case 7:
            chunk->stored_size = thrift_i64(&field);
            break;
        case 9:
            chunk->data_offset = thrift_i64(&field);
            break;
        case 11:
            chunk->dictionary_offset = thrift_i64(&field);
            break;
        case 12:
            parse_statistics(chunk, &field);
            break;
        case 13:
            of_data = field.type == THRIFT_LIST ? parse_page_counts(chunk, &field) : 0;
            break;
        case 14:
        case 15:
            parse_extent(&chunk->bloom, &field, 14);
            break;
        }
    }
    /* Without page counts, only the older name says that no page fell back to PLAIN. */
    chunk->is_all_dictionary =
        of_data ? !(of_data & ~of_indexes)
                : (chunk->encodings & ~of_levels) == 1U << ENCODING_PLAIN_DICTIONARY;
}

static void parse_chunk(struct chunk *chunk, struct thrift_value *value)
{
    *chunk = (struct chunk){
        .physical = PHYSICAL_NONE, .dictionary_offset = -1, .null_count = -1, .nan_count = -1};
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        if (field.id == 1)
            chunk->is_elsewhere = thrift_binary(&field).size > 0;
        else if (field.id == 3)
            parse_chunk_metadata(chunk, &field);
        else if (field.id == 4 || field.id == 5)
            parse_extent(&chunk->offset_index, &field, 4);
        else if (field.id == 6 || field.id == 7)
            parse_extent(&chunk->column_index, &field, 6);
        else if (field.id == 8)
            chunk->is_encrypted = true;
    }
}

static void parse_chunks(struct row_group *group, struct thrift_value *value, struct arena *arena)
{
    struct thrift_value item = thrift_items(value);
    const uint8_t *start = item.in->at;
    if (item.items_left > MAX_ELEMENTS) {
        item.in->failed = true;
        return;
    }
    group->chunks = ARENA_NEW(arena, struct chunk, item.items_left);
    group->chunk_count = 0;
    while (thrift_next_item(&item))
        parse_chunk(&group->chunks[group->chunk_count++], &item);
    /* Else a small footer could ask for a great deal of memory. */
    if ((size_t)(item.in->at - start) < group->chunk_count * MIN_CHUNK_BYTES)
        item.in->failed = true;
}

static void parse_group(struct footer *footer, struct thrift_value *value)
{
    struct row_group group = {.rows = -1};
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        if (field.id == 1)
            parse_chunks(&group, &field, &footer->arena);
        else if (field.id == 3)
            group.rows = thrift_i64(&field);
    }
    if (group.rows < 0)
        value->in->failed = true;
    VECTOR_PUSH(&footer->groups, group);
}

static void parse_key_value(struct footer *footer, struct thrift_value *value)
{
    struct slice key = {0};
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        if (field.id == 1)
            key = thrift_binary(&field);
        else if (field.id == 2 && slice_is(key, "ARROW:schema"))
            footer->arrow_schema = thrift_binary(&field);
    }
}

static int parse_list(struct footer *footer, struct thrift_value *list, struct error *err)
{
    for (struct thrift_value item = thrift_items(list); thrift_next_item(&item);) {
        if (list->id == 2 && parse_element(footer, &item, err))
            return -1;
        if (list->id == 4)
            parse_group(footer, &item);
        else if (list->id == 5)
            parse_key_value(footer, &item);
        else if (list->id == 7)
            VECTOR_PUSH(&footer->orders, (enum column_order)thrift_union_id(&item));
    }
    return 0;
}

int footer_parse(struct footer *footer, struct slice bytes, struct error *err)
{
    struct byte_reader in = byte_reader_of(bytes);
    struct thrift_value root = thrift_root(&in);
    bool has_groups = false;
    for (struct thrift_value field = thrift_fields(&root); thrift_next_field(&field);) {
        has_groups |= field.id == 4;
        switch (field.id) {
        case 2:
        case 4:
        case 5:
        case 7:
            if (parse_list(footer, &field, err))
                return -1;
            break;
        case 3:
            footer->rows = thrift_i64(&field);
            break;
        case 6:
            footer->created_by = thrift_binary(&field);
            break;
        }
    }
    if (in.failed || !footer->elements.count || !has_groups)
        return error_set(err, EIO, "its Parquet footer is damaged");
    return 0;
}
