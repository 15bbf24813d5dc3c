#include "txn/actions/schema_change.h"

#include "base/limits.h"
#include "txn/draft/evolution.h"

/* Iceberg reserves the ids above this. */
#define HIGHEST_FIELD_ID (INT32_MAX - 200)

struct schema *schema_from_columns(const struct json *columns, struct error *err)
{
    AUTO(json_free) struct json *json = json_new_object();
    json_set_string(json, "type", "struct");
    json_set(json, "fields", json_copy(columns));
    AUTO(schema_unref) struct schema *schema = schema_new(NULL);
    if (type_from_json(&schema->root, json, TYPE_FROM_USER, &schema->arena, err) < 0)
        return NULL;
    return TAKE(schema);
}

int field_introduce(struct field *field, int32_t *last_id, struct error *err)
{
    if (!field->initial_default)
        field->initial_default = field->write_default;
    if (field->required && !field->initial_default)
        return error_set(err, EINVAL,
                         "the new column '%s' cannot be required, since older rows lack it; in "
                         "format v3, give it a \"default\"",
                         field->name);
    if (*last_id > HIGHEST_FIELD_ID - LIMIT_JSON_VALUES)
        return error_set(err, EFBIG, "the table has run out of field ids");
    field->id = ++*last_id;
    type_assign_ids(&field->type, last_id);
    return 0;
}

/* Equal but for ids and docs. */
static bool same_shape(const struct type *a, const struct type *b)
{
    if (!type_is_nested(a))
        return type_equal(a, b);
    bool same = a->kind == b->kind && a->field_count == b->field_count;
    for (size_t i = 0; same && i < a->field_count; i++)
        same = text_equal(a->fields[i].name, b->fields[i].name) &&
               a->fields[i].required == b->fields[i].required &&
               same_shape(&a->fields[i].type, &b->fields[i].type);
    return same;
}

int field_reconcile(struct field *wanted, const struct field *old, int32_t *last_id,
                    struct arena *arena, struct error *err)
{
    bool nested = type_is_nested(&old->type);
    if (wanted->required && !old->required)
        return error_set(err, EINVAL, "column '%s' cannot become required: rows may hold nulls",
                         old->name);
    if (nested ? wanted->type.kind != old->type.kind
               : old->type.kind != TYPE_UNKNOWN && !type_promotes_to(&old->type, &wanted->type))
        return error_set(err, EINVAL,
                         "column '%s' cannot change from %s to %s; only int to long, float to "
                         "double and a decimal's precision widen, and alter-column needs "
                         "\"rewrite\": true for the rest",
                         old->name, type_text(&old->type).text, type_text(&wanted->type).text);
    if (old->type.kind == TYPE_MAP &&
        !same_shape(&old->type.fields[0].type, &wanted->type.fields[0].type))
        return error_set(err, EINVAL, "the keys of map '%s' cannot change", old->name);
    wanted->id = old->id;
    wanted->initial_default = arena_strdup(arena, old->initial_default);
    if (!wanted->write_default)
        wanted->write_default = arena_strdup(arena, old->write_default);
    return type_reconcile(&wanted->type, &old->type, last_id, arena, err);
}

/* A name in another letter case is the same column, or its values would silently go. */
static int find_predecessor(const struct type *wanted, const char *name, const struct type *old)
{
    int index = type_index_of_name(old, name);
    if (index >= 0)
        return index;
    index = type_match_name(old, slice_of(name), NULL);
    return index >= 0 && type_index_of_name(wanted, old->fields[index].name) < 0 ? index : -1;
}

int type_reconcile(struct type *wanted, const struct type *old, int32_t *last_id,
                   struct arena *arena, struct error *err)
{
    for (size_t i = 0; i < wanted->field_count; i++) {
        struct field *field = &wanted->fields[i];
        int index = find_predecessor(wanted, field->name, old);
        if ((index < 0 ? field_introduce(field, last_id, err)
                       : field_reconcile(field, &old->fields[index], last_id, arena, err)) < 0)
            return -1;
    }
    return 0;
}

static bool require_path_to(struct type *type, const struct field *target)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        if (field == target || require_path_to(&field->type, target)) {
            field->required = true;
            return true;
        }
    }
    return false;
}

int schema_set_primary_key(struct schema *schema, const struct json *names, struct error *err)
{
    schema->identifier_ids = ARENA_NEW(&schema->arena, int32_t, json_count(names));
    schema->identifier_count = 0;
    JSON_EACH (name, names) {
        const struct field *field = schema_find_name(schema, json_string(name), NULL, err);
        if (!field)
            return -1;
        if (schema_is_identifier(schema, field->id))
            return error_set(err, EINVAL, "the primary key names '%s' twice", field->name);
        require_path_to(&schema->root, field);
        schema->identifier_ids[schema->identifier_count++] = field->id;
    }
    return 0;
}

/* Whether a field of `old` is gone from `type`, or has become required. */
static bool takes_away(const struct type *old, const struct type *type)
{
    for (size_t i = 0; i < old->field_count; i++) {
        bool is_in_place = i < type->field_count && type->fields[i].id == old->fields[i].id;
        int index = is_in_place ? (int)i : type_index_of_id(type, old->fields[i].id);
        if (index < 0 || type->fields[index].required > old->fields[i].required ||
            takes_away(&old->fields[i].type, &type->fields[index].type))
            return true;
    }
    return false;
}

static int check_kept(const struct metadata *view, const struct schema *schema, int32_t id,
                      const char *user, const char *user_name, struct error *err)
{
    const struct field *field = schema_find_id(view->schema, id);
    if (!field || schema_find_id(schema, id))
        return 0;
    return error_set(err, EINVAL, "column '%s' cannot go: %s %s uses it", field->name, user,
                     user_name);
}

/*
 * Java 1.4 binds every spec to the current schema. It cannot use a table at all once one of them
 * names a column that has gone, or has a field with the name of another column.
 */
static int check_old_specs(const struct metadata *view, const struct schema *schema,
                           struct error *err)
{
    for (size_t i = 0; i < view->specs.count; i++) {
        const struct spec *spec = view->specs.items[i];
        for (size_t j = 0; spec != view->spec && j < spec->field_count; j++) {
            const struct partition_field *field = &spec->fields[j];
            if (check_kept(view, schema, field->source_id, "an earlier spec's partition field",
                           field->name, err) < 0)
                return -1;
            if (partition_name_clashes(field, schema) &&
                !partition_name_clashes(field, view->schema))
                return error_set(
                    err, EINVAL,
                    "'%s' would name both a column and an earlier spec's partition field",
                    field->name);
        }
    }
    return 0;
}

static int check_equality_deletes(const struct metadata *view, const struct schema *schema,
                                  const struct file_list *deletes, struct error *err)
{
    for (size_t i = 0; i < deletes->count; i++) {
        const struct data_file *file = deletes->items[i];
        for (size_t j = 0; file->details && j < file->details->equality_count; j++)
            if (check_kept(view, schema, file->details->equality_ids[j],
                           "until it is compacted, the delete file", file->path, err) < 0)
                return -1;
    }
    return 0;
}

static int check_live_files(struct draft *draft, const struct schema *schema, struct error *err)
{
    SCOPED(file_list_free) struct file_list files = {0};
    const struct plan *plan = draft_live_files(draft, WITH_METRICS, &files, err);
    const struct metadata *view = draft_view(draft);
    if (!plan || check_equality_deletes(view, schema, &plan->deletes, err) < 0)
        return -1;
    return evolution_check_files(view->schema, schema, &files, err);
}

int draft_change_schema(struct draft *draft, const struct schema *schema, struct error *err)
{
    if (evolution_check_schema(draft_view(draft), schema, err) < 0 ||
        check_old_specs(draft_view(draft), schema, err) < 0)
        return -1;
    if (takes_away(&draft_view(draft)->schema->root, &schema->root) &&
        check_live_files(draft, schema, err) < 0)
        return -1;
    if (draft_set_shape(draft, schema, draft_view(draft)->spec, err) < 0)
        return -1;
    indexes_follow_names(draft);
    return 0;
}
