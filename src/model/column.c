#include "model/column.h"

static bool has_offsets(const struct type *type)
{
    return type_is_byte_array(type) || type->kind == TYPE_LIST || type->kind == TYPE_MAP;
}

static void add_offset(struct column *column, size_t end)
{
    buffer_add(&column->offsets, &(uint32_t){(uint32_t)end}, sizeof(uint32_t));
}

void column_init(struct column *column, const struct type *type)
{
    *column = (struct column){.type = type};
    if (has_offsets(type))
        add_offset(column, 0);
    if (type_is_byte_array(type))
        buffer_reserve(&column->values, 0); /* so that an empty value has an address */
    if (type->field_count)
        column->children = mem_zalloc(type->field_count, sizeof(*column->children));
    column->child_count = type->field_count;
    for (size_t i = 0; i < type->field_count; i++)
        column_init(&column->children[i], &type->fields[i].type);
}

void column_free(struct column *column)
{
    for (size_t i = 0; i < column->child_count; i++)
        column_free(&column->children[i]);
    free(column->children);
    buffer_free(&column->nulls);
    buffer_free(&column->values);
    buffer_free(&column->offsets);
    *column = (struct column){0};
}

void column_truncate(struct column *column, size_t length)
{
    column->length = length = MIN(length, column->length);
    column->nulls.size = MIN(column->nulls.size, length);
    size_t content = length; /* values or child rows that stay */
    if (has_offsets(column->type)) {
        column->offsets.size = length ? (length + 1) * sizeof(uint32_t) : 0;
        if (!length) /* the buffer may have been taken */
            add_offset(column, 0);
        content = column_offsets(column)[length];
        column->values.size = type_is_nested(column->type) ? 0 : content;
    } else {
        column->values.size = length * type_width(column->type);
    }
    for (size_t i = 0; i < column->child_count; i++)
        column_truncate(&column->children[i], content);
}

size_t column_bytes(const struct column *column)
{
    size_t bytes = column->nulls.size + column->values.size + column->offsets.size;
    for (size_t i = 0; i < column->child_count; i++)
        bytes += column_bytes(&column->children[i]);
    return bytes;
}

struct value column_get(const struct column *column, size_t row)
{
    if (column_is_null(column, row))
        return NULL_VALUE;
    switch (column->type->kind) {
    case TYPE_BOOLEAN:
        return (struct value){.integer = COLUMN_VALUES(column, uint8_t)[row]};
    case TYPE_INT:
    case TYPE_DATE:
        return (struct value){.integer = COLUMN_VALUES(column, int32_t)[row]};
    case TYPE_LONG:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMP_NS:
    case TYPE_TIMESTAMPTZ_NS:
        return (struct value){.integer = COLUMN_VALUES(column, int64_t)[row]};
    case TYPE_FLOAT:
        return (struct value){.real = COLUMN_VALUES(column, float)[row]};
    case TYPE_DOUBLE:
        return (struct value){.real = COLUMN_VALUES(column, double)[row]};
    case TYPE_DECIMAL:
        return (struct value){.decimal = COLUMN_VALUES(column, int128)[row]};
    case TYPE_STRING:
    case TYPE_BINARY:
    case TYPE_VARIANT:
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
        return (struct value){.bytes = column_slice(column, row)};
    case TYPE_UUID:
    case TYPE_FIXED: {
        size_t width = type_width(column->type);
        return (struct value){.bytes = {column->values.data + row * width, width}};
    }
    default:
        return NULL_VALUE;
    }
}

const struct column *column_find_id(const struct column *batch, int32_t id)
{
    for (size_t i = 0; batch->type->kind == TYPE_STRUCT && i < batch->child_count; i++) {
        const struct column *found = &batch->children[i];
        if (batch->type->fields[i].id == id || (found = column_find_id(found, id)))
            return found;
    }
    return NULL;
}

void column_add_key(struct buffer *key, const struct column *column, size_t row)
{
    if (!type_is_nested(column->type) || column_is_null(column, row)) {
        struct value value = column_get(column, row);
        value_add_key(key, column->type, &value);
        return;
    }
    buffer_add_char(key, 1);
    size_t first = row, end = row + 1;
    if (has_offsets(column->type)) {
        first = column_offsets(column)[row];
        end = column_offsets(column)[row + 1];
        buffer_add(key, &(uint32_t){(uint32_t)(end - first)}, sizeof(uint32_t));
    }
    for (size_t item = first; item < end; item++)
        for (size_t i = 0; i < column->child_count; i++)
            column_add_key(key, &column->children[i], item);
}

void column_end_nested(struct column *column)
{
    if (has_offsets(column->type))
        add_offset(column, column->children[0].length);
    column_count_row(column);
}

/* Counts `count` new rows and returns their null flags, to be filled in. */
static char *extend_nulls(struct column *column, size_t count)
{
    size_t missing = column->length - column->nulls.size;
    memset(buffer_extend(&column->nulls, missing), 0, missing);
    column->length += count;
    return buffer_extend(&column->nulls, count);
}

void column_append_nulls(struct column *column, size_t count)
{
    if (!count)
        return;
    if (has_offsets(column->type)) {
        size_t end = column_offsets(column)[column->length];
        for (size_t i = 0; i < count; i++)
            add_offset(column, end);
    } else if (column->type->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            column_append_nulls(&column->children[i], count);
    } else {
        size_t bytes = count * type_width(column->type);
        memset(buffer_extend(&column->values, bytes), 0, bytes);
    }
    memset(extend_nulls(column, count), 1, count);
}

void column_append_value(struct column *column, const struct value *value)
{
    const struct type *type = column->type;
    if (value->is_null || (type->kind >= TYPE_UNKNOWN && !type_is_byte_array(type))) {
        column_append_nulls(column, 1);
        return;
    }
    /* But for decimals, a column holds values as bounds do. */
    if (type->kind == TYPE_DECIMAL)
        buffer_add(&column->values, &value->decimal, sizeof(value->decimal));
    else
        value_encode(&column->values, type, value);
    if (has_offsets(type))
        add_offset(column, column->values.size);
    else if (type->kind == TYPE_UUID || type->kind == TYPE_FIXED) {
        /* A damaged manifest must not shift the rows that follow. */
        size_t end = (column->length + 1) * type_width(type);
        while (column->values.size < end)
            buffer_add_char(&column->values, 0);
        column->values.size = end;
    }
    column_count_row(column);
}

static void count_valid_rows(struct column *column, size_t count)
{
    if (column->nulls.size)
        memset(extend_nulls(column, count), 0, count);
    else
        column->length += count;
}

/* Appends the values or child rows from `first` to `end` that offsets index. */
static void append_content(struct column *column, const struct column *from, size_t first,
                           size_t end)
{
    if (!type_is_nested(column->type) && end > first)
        buffer_add(&column->values, from->values.data + first, end - first);
    for (size_t i = 0; i < column->child_count; i++)
        column_append_range(&column->children[i], &from->children[i], first, end - first);
}

void column_append_range(struct column *column, const struct column *from, size_t first,
                         size_t count)
{
    if (!count)
        return;
    size_t width = type_width(column->type);
    if (has_offsets(column->type)) {
        const uint32_t *source = column_offsets(from) + first;
        uint32_t shift = column_offsets(column)[column->length] - source[0];
        uint32_t *offsets = buffer_extend(&column->offsets, count * sizeof(uint32_t));
        for (size_t i = 0; i < count; i++)
            offsets[i] = source[i + 1] + shift;
        append_content(column, from, source[0], source[count]);
    } else if (column->type->kind == TYPE_STRUCT) {
        append_content(column, from, first, first + count);
    } else {
        append_content(column, from, first * width, (first + count) * width);
    }
    if (from->nulls.size)
        memcpy(extend_nulls(column, count), from->nulls.data + first, count);
    else
        count_valid_rows(column, count);
}

static inline void gather(char *out, const char *values, const uint32_t *rows, size_t count,
                          size_t width)
{
    for (size_t i = 0; i < count; i++)
        memcpy(out + i * width, values + rows[i] * width, width);
}

static void gather_fixed(struct column *column, const struct column *from, const uint32_t *rows,
                         size_t count)
{
    size_t width = type_width(column->type);
    char *out = buffer_extend(&column->values, count * width);
    /* Constant widths turn the copies into moves. */
    if (width == 4)
        gather(out, from->values.data, rows, count, 4);
    else if (width == 8)
        gather(out, from->values.data, rows, count, 8);
    else if (width)
        gather(out, from->values.data, rows, count, width);
}

void column_append_rows(struct column *column, const struct column *from, const uint32_t *rows,
                        size_t count)
{
    if (!count)
        return;
    if (has_offsets(column->type)) {
        const uint32_t *source = column_offsets(from);
        uint32_t end = column_offsets(column)[column->length];
        uint32_t *offsets = buffer_extend(&column->offsets, count * sizeof(uint32_t));
        for (size_t i = 0; i < count; i++) {
            append_content(column, from, source[rows[i]], source[rows[i] + 1]);
            offsets[i] = end += source[rows[i] + 1] - source[rows[i]];
        }
    } else if (column->type->kind == TYPE_STRUCT) {
        for (size_t i = 0; i < column->child_count; i++)
            column_append_rows(&column->children[i], &from->children[i], rows, count);
    } else {
        gather_fixed(column, from, rows, count);
    }
    if (from->nulls.size)
        gather(extend_nulls(column, count), from->nulls.data, rows, count, 1);
    else
        count_valid_rows(column, count);
}
