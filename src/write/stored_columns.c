#include "write/stored_columns.h"

static bool has_unknown(const struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (has_unknown(&type->fields[i].type))
            return true;
    return type->kind == TYPE_UNKNOWN;
}

/* Parquet has no list, map or struct of nothing, so there it stays, as a column of nulls. */
static void drop_unknown(struct type *type)
{
    size_t kept = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        drop_unknown(&type->fields[i].type);
        if (type->kind != TYPE_STRUCT || type->fields[i].type.kind != TYPE_UNKNOWN)
            type->fields[kept++] = type->fields[i];
    }
    type->field_count = kept ? kept : type->field_count;
}

const struct schema *stored_columns_of(const struct schema *schema)
{
    if (!has_unknown(&schema->root))
        return schema_ref(schema);
    struct schema *stored = schema_copy(schema);
    drop_unknown(&stored->root);
    return stored;
}

struct column stored_columns_view(const struct column *batch, const struct type *stored,
                                  struct arena *arena)
{
    struct column view = *batch;
    view.type = stored;
    view.child_count = stored->field_count;
    view.children = ARENA_NEW(arena, struct column, view.child_count);
    for (size_t i = 0, from = 0; i < view.child_count; i++, from++) {
        while (batch->type->fields[from].id != stored->fields[i].id)
            from++;
        view.children[i] =
            stored_columns_view(&batch->children[from], &stored->fields[i].type, arena);
    }
    return view;
}
