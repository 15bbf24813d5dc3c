#include "model/lineage.h"

int64_t metadata_next_row_id(const struct metadata *metadata)
{
    int64_t id;
    return json_int64(json_get(metadata->other, "next-row-id"), &id) ? MAX(id, 0) : 0;
}

/* Readers go by the id, so the name gives way to a column of the table. */
static void add_field(struct schema *schema, int32_t id, const char *name)
{
    SCOPED(buffer_free) struct buffer free_name = {0};
    buffer_add_text(&free_name, name);
    while (type_index_of_name(&schema->root, buffer_text(&free_name)) >= 0)
        buffer_add_char(&free_name, '_');
    schema->root.fields[schema->root.field_count++] = (struct field){
        id, .name = arena_strdup(&schema->arena, buffer_text(&free_name)), .type.kind = TYPE_LONG};
}

struct schema *schema_with_lineage(const struct schema *schema)
{
    struct schema *copy = schema_copy(schema);
    struct field *fields = ARENA_NEW(&copy->arena, struct field, copy->root.field_count + 2);
    for (size_t i = 0; i < copy->root.field_count; i++)
        fields[i] = copy->root.fields[i];
    copy->root.fields = fields;
    add_field(copy, ROW_ID_FIELD, ROW_ID_NAME);
    add_field(copy, LAST_UPDATED_FIELD, LAST_UPDATED_NAME);
    return copy;
}

static void fill_nulls(struct column *column, uint64_t first, uint64_t step)
{
    uint64_t *values = (void *)column->values.data;
    for (size_t row = 0; row < column->nulls.size; row++)
        if (column->nulls.data[row])
            values[row] = first + row * step;
    column->nulls.size = 0;
}

void lineage_inherit(struct column *batch, const struct data_file *file, int64_t first_position)
{
    /* Until its commit, a file has only what is stored in it. */
    if (file->sequence_number == NO_SEQUENCE_NUMBER)
        return;
    for (size_t i = 0; i < batch->child_count; i++) {
        struct column *column = &batch->children[i];
        int32_t id = batch->type->fields[i].id;
        if ((id != ROW_ID_FIELD && id != LAST_UPDATED_FIELD) || column->type->kind != TYPE_LONG)
            continue;
        if (file->first_row_id == NO_ROW_ID) {
            column_truncate(column, 0);
            column_append_nulls(column, batch->length);
        } else if (id == ROW_ID_FIELD) {
            fill_nulls(column, (uint64_t)file->first_row_id + (uint64_t)first_position, 1);
        } else {
            fill_nulls(column, (uint64_t)file->sequence_number, 0);
        }
    }
}
