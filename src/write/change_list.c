#include "write/change_list.h"

/* The last column has a byte for "removes", then any for "leaves out", one a column. */
static const struct field flags_field = {NO_FIELD_ID, .name = "", .type.kind = TYPE_BINARY};

void change_list_begin(struct change_list *list, const struct schema *columns)
{
    struct schema *schema = list->schema = schema_copy(columns);
    size_t count = schema->root.field_count;
    struct field *fields = ARENA_NEW(&schema->arena, struct field, count + 1);
    for (size_t i = 0; i < count; i++) {
        fields[i] = schema->root.fields[i];
        fields[i].required = false;
    }
    fields[count] = flags_field;
    schema->root.fields = fields;
    schema->root.field_count++;
}

void change_list_free(struct change_list *list)
{
    schema_unref(list->schema);
    spill_free(&list->spill);
    free(list->batches.items);
    *list = (struct change_list){0};
}

int change_list_add(struct change_list *list, const struct column *batch, const bool *removes,
                    const char *absent, struct error *err)
{
    size_t count = list->schema->root.field_count - 1;
    SCOPED(column_free) struct column flags = {0};
    SCOPED(buffer_free) struct buffer bytes = {0};
    column_init(&flags, &flags_field.type);
    for (size_t row = 0; row < batch->length; row++) {
        bytes.size = 0;
        buffer_add_char(&bytes, (char)(removes && removes[row]));
        if (absent)
            buffer_add(&bytes, absent + row * batch->child_count, count);
        column_append_value(&flags, &(struct value){.bytes = buffer_slice(&bytes)});
    }
    AUTO(free) struct column *borrowed = mem_zalloc(count + 1, sizeof *borrowed);
    memcpy(borrowed, batch->children, count * sizeof *borrowed);
    borrowed[count] = flags;
    const struct column whole = {
        .length = batch->length, .children = borrowed, .child_count = count + 1};
    VECTOR_PUSH(&list->batches, (struct spill_link){0});
    list->rows += (int64_t)batch->length;
    return spill_add(&list->spill, &list->batches.items[list->batches.count - 1], &whole, err);
}

int change_list_send(struct change_list *list, bool newest_first, struct batch_sink sink,
                     struct error *err)
{
    if (spill_flush(&list->spill, err) < 0)
        return -1;
    SCOPED(column_free) struct column scratch = {0};
    column_init(&scratch, &list->schema->root);
    for (size_t i = 0, count = list->batches.count; i < count; i++)
        if (spill_send(&list->spill, list->batches.items[newest_first ? count - 1 - i : i],
                       &scratch, sink, err) < 0)
            return -1;
    return 0;
}

static struct slice flags_of(const struct column *batch, size_t row)
{
    return column_slice(&batch->children[batch->child_count - 1], row);
}

bool change_removes(const struct column *batch, size_t row)
{
    return flags_of(batch, row).data[0];
}

bool change_leaves_out(const struct column *batch, size_t row, size_t column)
{
    struct slice flags = flags_of(batch, row);
    return flags.size > 1 && flags.data[1 + column];
}
