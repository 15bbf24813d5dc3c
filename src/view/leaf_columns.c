#include "view/leaf_columns.h"

static void add_leaves(struct leaf_columns *leaves, const struct type *type, const char *prefix,
                       bool is_plain)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        bool stays_plain = is_plain && type->kind == TYPE_STRUCT && !field->initial_default;
        AUTO(free) char *name = mem_printf("%s%s%s", prefix, *prefix ? "." : "", field->name);
        if (type_is_nested(&field->type))
            add_leaves(leaves, &field->type, name, stays_plain);
        else
            VECTOR_PUSH(leaves, (struct leaf_column){TAKE(name), field, stays_plain});
    }
}

struct leaf_columns leaf_columns_of(const struct schema *schema)
{
    struct leaf_columns leaves = {0};
    add_leaves(&leaves, &schema->root, "", true);
    return leaves;
}

void leaf_columns_free(struct leaf_columns *leaves)
{
    for (size_t i = 0; i < leaves->count; i++)
        free(leaves->items[i].name);
    free(leaves->items);
}
