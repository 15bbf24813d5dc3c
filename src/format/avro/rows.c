#include "format/avro/rows.h"

#include "base/limits.h"

static void refuse(struct avro_decoding *decoding, const char *problem)
{
    if (!decoding->in.failed)
        decoding->problem = problem;
    avro_fail(&decoding->in);
}

static bool spend(struct avro_decoding *decoding, size_t bytes)
{
    decoding->bytes += bytes;
    if (decoding->bytes > LIMIT_BATCH_BYTES)
        avro_fail(&decoding->in);
    return !decoding->in.failed;
}

static void read_integer(struct avro_decoding *decoding, const struct avro_node *node,
                         struct column *column)
{
    int64_t number = avro_read_long(&decoding->in);
    if (column->type->kind == TYPE_INT || column->type->kind == TYPE_DATE) {
        if (number != (int32_t)number)
            avro_fail(&decoding->in);
        buffer_add(&column->values, &(int32_t){(int32_t)number}, sizeof(int32_t));
        return;
    }
    if (__builtin_mul_overflow(number, node->multiplier, &number))
        refuse(decoding, "a time is out of Iceberg's range");
    buffer_add(&column->values, &number, sizeof number);
}

static struct slice read_bytes(struct avro_cursor *in, const struct avro_type *stored)
{
    if (!stored->symbols)
        return stored->kind == AVRO_BYTES ? avro_read_bytes(in) : avro_read_fixed(in, stored->size);
    uint64_t index = (uint64_t)avro_read_long(in);
    if (index < stored->symbol_count)
        return stored->symbols[index];
    avro_fail(in);
    return SLICE("");
}

static void read_primitive(struct avro_decoding *decoding, const struct avro_node *node,
                           const struct avro_type *stored, struct column *column)
{
    if (stored->kind == AVRO_LONG && !stored->symbols) {
        read_integer(decoding, node, column);
        return;
    }
    struct slice bytes = read_bytes(&decoding->in, stored);
    if (column->type->kind == TYPE_DECIMAL) {
        int128 unscaled = 0;
        if (!decimal_from_bytes(&unscaled, bytes))
            refuse(decoding, "a decimal has more digits than its type allows");
        buffer_add(&column->values, &unscaled, sizeof unscaled);
    } else if (column->type->kind == TYPE_BOOLEAN) {
        buffer_add_char(&column->values, (char)(bytes.size && bytes.data[0]));
    } else if (!type_is_byte_array(column->type)) {
        buffer_add_slice(&column->values, bytes);
    } else if (spend(decoding, bytes.size)) {
        buffer_add_slice(&column->values, bytes);
        buffer_add(&column->offsets, &(uint32_t){(uint32_t)column->values.size}, sizeof(uint32_t));
    }
}

static void read_value(struct avro_decoding *decoding, const struct avro_node *node,
                       struct column *column);

static void read_fields(struct avro_decoding *decoding, const struct avro_node *node,
                        struct column *column)
{
    for (size_t i = 0; i < column->child_count && !decoding->in.failed; i++)
        read_value(decoding, &node->children[i], &column->children[i]);
}

static void read_items(struct avro_decoding *decoding, const struct avro_node *node,
                       struct column *column)
{
    size_t item_bytes = 0;
    for (size_t i = 0; i < column->child_count; i++)
        item_bytes += node->children[i].row_bytes;
    for (size_t count; (count = avro_read_count(&decoding->in));)
        for (spend(decoding, count * item_bytes); count && !decoding->in.failed; count--)
            read_fields(decoding, node, column);
}

static void read_value(struct avro_decoding *decoding, const struct avro_node *node,
                       struct column *column)
{
    const struct avro_type *stored = avro_resolve(&decoding->in, node->stored);
    if (decoding->in.failed)
        return;
    if (!stored) {
        column_append_nulls(column, 1);
    } else if (column->type->kind == TYPE_OPAQUE) {
        avro_skip(&decoding->in, stored);
        column_append_nulls(column, 1);
    } else if (type_is_nested(column->type)) {
        (stored->kind == AVRO_RECORD ? read_fields : read_items)(decoding, node, column);
        column_end_nested(column);
    } else {
        read_primitive(decoding, node, stored, column);
        column_count_row(column);
    }
}

void avro_read_row(struct avro_decoding *decoding, const struct avro_layout *layout,
                   const bool *wanted, struct column *batch)
{
    for (size_t i = 0; i < batch->child_count; i++) {
        const struct avro_node *node = &layout->node.children[i];
        if (wanted && !wanted[i])
            avro_skip(&decoding->in, node->stored);
        else if (spend(decoding, node->row_bytes))
            read_value(decoding, node, &batch->children[i]);
    }
    batch->length++;
}
