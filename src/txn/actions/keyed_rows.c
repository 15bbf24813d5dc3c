#include "txn/actions/keyed_rows.h"

#include "txn/actions/actions.h"
#include "txn/draft/evolution.h"

static int add_key_column(struct schema *schema, const char *name, struct error *err)
{
    const struct field *field = argument_column(schema, name, err);
    if (!field)
        return -1;
    if (type_is_nested(&field->type) || value_class_of(&field->type) == VALUE_REAL)
        return error_set(err, EINVAL, "column '%s' is %s, which a key cannot hold", name,
                         type_text(&field->type).text);
    if (schema_is_identifier(schema, field->id))
        return error_set(err, EINVAL, "column '%s' is named twice", name);
    schema->identifier_ids[schema->identifier_count++] = field->id;
    return 0;
}

const struct schema *keyed_schema(const struct draft *draft, struct error *err)
{
    const struct schema *own = draft_view(draft)->schema;
    const struct strings *names = &draft->intent->options.key;
    if (!names->count && !own->identifier_count) {
        error_fill(err, EINVAL,
                   "it needs a primary key, which the action primary-key sets, or the option key=");
        return NULL;
    }
    if (!names->count)
        return evolution_check_primary_key(own, err) < 0 ? NULL : schema_ref(own);
    AUTO(schema_unref) struct schema *schema = schema_copy(own);
    schema->identifier_ids = ARENA_NEW(&schema->arena, int32_t, names->count);
    schema->identifier_count = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (add_key_column(schema, names->items[i], err) < 0) {
            error_prepend(err, "key=");
            return NULL;
        }
    }
    return TAKE(schema);
}

struct removal_filter removal_by_keys(struct input_keys *keys, const char *mode)
{
    return (struct removal_filter){.rows = input_keys_filter(keys),
                                   .load_part = input_keys_load_part,
                                   .parts = keys->parts,
                                   .mode = mode};
}
