/* create, set-schema and primary-key: the actions that state a whole schema or its key. */
#include "txn/actions/schema_change.h"
#include "txn/draft/evolution.h"

static bool has_all_ids(const struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (type->fields[i].id <= 0 || type->fields[i].id > INT32_MAX / 2 ||
            !has_all_ids(&type->fields[i].type))
            return false;
    return true;
}

int action_create(struct draft *draft, struct step *step, struct error *err)
{
    if (draft_view(draft)->schema)
        return error_set(err, EEXIST, "the table already exists");
    if (format_version_set(draft, argument(step, "properties"), err) < 0)
        return -1;
    AUTO(schema_unref) struct schema *schema = schema_from_columns(argument(step, "columns"), err);
    if (!schema)
        return -1;
    if (!has_all_ids(&schema->root))
        type_assign_ids(&schema->root, &(int32_t){0});
    if (schema_check(schema, err) < 0 ||
        schema_set_primary_key(schema, argument(step, "primary-key"), err) < 0)
        return -1;
    AUTO(spec_unref)
    struct spec *spec =
        spec_from_terms(draft_view(draft), schema, argument(step, "partition-by"), err);
    if (!spec || draft_create_table(draft, schema, spec, err) < 0 ||
        action_set_sort_order(draft, step, err) < 0)
        return -1;
    return properties_set_all(draft, argument(step, "properties"), err);
}

/* The key that a table has stays, so its columns need not repeat that they are required. */
static struct json *primary_key_names(const struct schema *old, const struct schema *schema,
                                      struct error *err)
{
    AUTO(json_free) struct json *names = json_new_array();
    for (size_t i = 0; i < old->identifier_count; i++) {
        AUTO(free) char *name = schema_name_of(schema, old->identifier_ids[i]);
        if (!name) {
            error_fill(err, EINVAL, "a column of the primary key cannot be dropped");
            return NULL;
        }
        json_push(names, json_new_string(name));
    }
    return TAKE(names);
}

int action_set_schema(struct draft *draft, struct step *step, struct error *err)
{
    const struct schema *old = draft_view(draft)->schema;
    if (!old)
        return action_create(draft, step, err);
    int32_t last_id = draft_view(draft)->last_column_id;
    AUTO(schema_unref) struct schema *schema = schema_from_columns(argument(step, "columns"), err);
    if (!schema || type_reconcile(&schema->root, &old->root, &last_id, &schema->arena, err) < 0 ||
        schema_check(schema, err) < 0)
        return -1;
    const struct json *given = argument(step, "primary-key");
    AUTO(json_free)
    struct json *key = given ? json_copy(given) : primary_key_names(old, schema, err);
    if (!key || schema_set_primary_key(schema, key, err) < 0)
        return -1;
    return draft_change_schema(draft, schema, err);
}

int action_primary_key(struct draft *draft, struct step *step, struct error *err)
{
    AUTO(schema_unref) struct schema *schema = schema_copy(draft_view(draft)->schema);
    if (schema_set_primary_key(schema, argument(step, "columns"), err) < 0)
        return -1;
    return draft_change_schema(draft, schema, err);
}
