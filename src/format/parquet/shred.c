#include "format/parquet/shred.h"

#include "model/variant_column.h"

void shredded_free(struct shredded *shredded)
{
    buffer_free(&shredded->repetitions);
    buffer_free(&shredded->definitions);
    column_free(&shredded->part);
}

static uint8_t *spell_out(struct buffer *levels, size_t count, uint8_t level)
{
    if (!levels->size)
        memset(buffer_extend(levels, count), level, count);
    return (uint8_t *)levels->data;
}

/* Turns each entry that is a list or a map with items into an entry an item. */
static void enter_items(struct shredded *entries, const struct node *list)
{
    const struct node *item = &list->children[0];
    const uint32_t *offsets = column_offsets(entries->column);
    const uint8_t *definitions = spell_out(&entries->definitions, entries->count, list->defined);
    const uint8_t *repetitions = spell_out(&entries->repetitions, entries->count, 0);
    struct shredded items = {.column = entries->column};
    size_t most = entries->count + offsets[entries->column->length];
    char *new_definitions = buffer_reserve(&items.definitions, most);
    char *new_repetitions = buffer_reserve(&items.repetitions, most);
    for (size_t i = 0; i < entries->count; i++) {
        size_t length = 0;
        if (definitions[i] >= list->slot) {
            length = offsets[1] - offsets[0];
            offsets++;
        }
        new_definitions[items.count] = (char)(length ? item->slot : definitions[i]);
        new_repetitions[items.count++] = (char)repetitions[i];
        for (; length > 1; length--) {
            new_definitions[items.count] = (char)item->slot;
            new_repetitions[items.count++] = (char)item->repeat;
        }
    }
    items.definitions.size = items.repetitions.size = items.count;
    shredded_free(entries);
    *entries = items;
}

/* Raises the definition level of the entries that get as far as the node and are not null. */
static bool enter_node(struct shredded *entries, const struct node *node)
{
    const struct column *column = entries->column;
    bool has_nulls = column->nulls.size && memchr(column->nulls.data, 1, column->length);
    if (!has_nulls && (!entries->definitions.size || node->field->required))
        return true;
    uint8_t slot = node->slot, defined = node->defined, reached = defined - !node->field->required;
    uint8_t *definitions = spell_out(&entries->definitions, entries->count, reached);
    const char *nulls = has_nulls ? column->nulls.data : NULL;
    size_t null_count = 0;
    for (size_t i = 0, row = 0, count = entries->count; i < count; i++) {
        uint8_t level = definitions[i];
        if (level == reached) {
            bool is_null = nulls && nulls[row];
            null_count += is_null;
            definitions[i] = is_null ? reached : defined;
        }
        row += level >= slot;
    }
    return !null_count || !node->field->required;
}

int shred(struct shredded *out, const struct column *batch, const struct node *node,
          struct error *err)
{
    if (!node->parent) {
        *out = (struct shredded){.column = batch, .count = batch->length};
        return 0;
    }
    if (shred(out, batch, node->parent, err))
        return -1;
    if (node->repeat > node->parent->repeat)
        enter_items(out, node->parent);
    if (out->column->type->kind == TYPE_VARIANT) {
        column_init(&out->part, &node->field->type);
        variant_column_split(out->column, (enum variant_part)node->index, &out->part);
        out->column = &out->part;
    } else {
        out->column = &out->column->children[node->index];
    }
    return enter_node(out, node) ? 0 : error_set(err, EINVAL, "a required value is null");
}
