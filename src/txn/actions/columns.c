/* add-column, drop-column, rename-column and alter-column. */
#include "model/default_value.h"
#include "txn/actions/schema_change.h"

/* A column in a copy of the schema. */
struct place {
    struct schema *schema;
    struct type *parent;
    struct field *field;
};

static void place_free(struct place *place)
{
    schema_unref(place->schema);
}

static bool is_in_map_key(const struct type *type, int32_t id)
{
    if (type->kind == TYPE_MAP &&
        (type->fields[0].id == id || type_find_id(&type->fields[0].type, id)))
        return true;
    for (size_t i = 0; i < type->field_count; i++)
        if (is_in_map_key(&type->fields[i].type, id))
            return true;
    return false;
}

static int place_find(struct place *place, const char *name, struct error *err)
{
    const struct type *parent = NULL;
    const struct field *field = schema_find_name(place->schema, name, &parent, err);
    if (!field)
        return -1;
    if (is_in_map_key(&place->schema->root, field->id))
        return error_set(err, EINVAL, "the keys of a map cannot change");
    place->parent = (struct type *)parent;
    place->field = (struct field *)field;
    return 0;
}

static int check_in_struct(const struct place *place, struct error *err)
{
    if (place->parent->kind != TYPE_STRUCT)
        return error_set(err, EINVAL, "'%s' is part of a %s, not a column of its own",
                         place->field->name, type_kind_name(place->parent->kind));
    return 0;
}

/* Engines that ignore case cannot tell such names apart. */
static int check_name_is_free(const struct type *parent, const char *name, const struct field *self,
                              struct error *err)
{
    for (size_t i = 0; i < parent->field_count; i++)
        if (&parent->fields[i] != self &&
            utf8_equal_ignoring_case(slice_of(parent->fields[i].name), slice_of(name)))
            return error_set(err, EEXIST, "there is already a column '%s'", parent->fields[i].name);
    return 0;
}

/* The struct that `a.b.new` is to go into; `*name` is left at its last part. */
static struct type *find_new_parent(struct place *place, const char **name, struct error *err)
{
    const char *dot = strrchr(*name, '.');
    if (!dot)
        return &place->schema->root;
    AUTO(free) char *parent_name = mem_strndup(*name, dot - *name);
    if (place_find(place, parent_name, err) < 0)
        return NULL;
    struct type *type = &place->field->type;
    if (type->kind == TYPE_LIST || type->kind == TYPE_MAP)
        type = &type->fields[type->field_count - 1].type;
    if (type->kind != TYPE_STRUCT) {
        error_fill(err, EINVAL, "column '%s' is %s, which holds no columns", parent_name,
                   type_text(&place->field->type).text);
        return NULL;
    }
    *name = dot + 1;
    return type;
}

int action_add_column(struct draft *draft, struct step *step, struct error *err)
{
    SCOPED(place_free) struct place place = {.schema = schema_copy(draft_view(draft)->schema)};
    struct arena *arena = &place.schema->arena;
    const char *name = argument_string(step, "name");
    struct type *parent = find_new_parent(&place, &name, err);
    if (!parent || check_name_is_free(parent, name, NULL, err) < 0)
        return -1;
    struct field field = {.name = name,
                          .doc = argument_string(step, "doc"),
                          .required = argument_is_true(step, "required")};
    int32_t last_id = draft_view(draft)->last_column_id;
    if (type_from_json(&field.type, argument(step, "type"), TYPE_FROM_USER, arena, err) < 0 ||
        default_from_user(&field.write_default, &field.type, argument(step, "default"), arena,
                          err) < 0 ||
        field_introduce(&field, &last_id, err) < 0)
        return -1;
    struct field *fields = ARENA_NEW(arena, struct field, parent->field_count + 1);
    for (size_t i = 0; i < parent->field_count; i++)
        fields[i] = parent->fields[i];
    fields[parent->field_count++] = field;
    parent->fields = fields;
    return draft_change_schema(draft, place.schema, err);
}

int action_drop_column(struct draft *draft, struct step *step, struct error *err)
{
    SCOPED(place_free) struct place place = {.schema = schema_copy(draft_view(draft)->schema)};
    if (place_find(&place, argument_string(step, "name"), err) < 0 ||
        check_in_struct(&place, err) < 0)
        return -1;
    size_t later = --place.parent->field_count - (size_t)(place.field - place.parent->fields);
    memmove(place.field, place.field + 1, later * sizeof *place.field);
    return draft_change_schema(draft, place.schema, err);
}

int action_rename_column(struct draft *draft, struct step *step, struct error *err)
{
    SCOPED(place_free) struct place place = {.schema = schema_copy(draft_view(draft)->schema)};
    const char *name = argument_string(step, "name"), *to = argument_string(step, "to");
    if (place_find(&place, name, err) < 0 || check_in_struct(&place, err) < 0)
        return -1;
    /* `a.b` to `a.c` means `c`. */
    const char *dot = place.parent == &place.schema->root ? NULL : strrchr(name, '.');
    if (dot && strncmp(name, to, dot + 1 - name) == 0)
        to += dot + 1 - name;
    if (strchr(to, '.'))
        return error_set(err, EINVAL, "a column cannot move into or out of a struct");
    if (check_name_is_free(place.parent, to, place.field, err) < 0)
        return -1;
    place.field->name = to;
    return draft_change_schema(draft, place.schema, err);
}

/* `wanted` takes the place of the field, under a new id. */
static int rewrite_column(struct draft *draft, struct step *step, const struct place *place,
                          struct field wanted, struct error *err)
{
    struct column_rewrite *state = step_state(step, sizeof *state, column_rewrite_free);
    struct schema *schema = place->schema;
    int32_t old_id = place->field->id, last_id = draft_view(draft)->last_column_id;
    const char *branch;
    if (check_in_struct(place, err) < 0)
        return error_wrap(err, "give the whole column's type");
    int is_used = branches_use_field(state, draft, old_id, &branch, err);
    if (is_used)
        return is_used < 0 ? -1
                           : error_set(err, EINVAL,
                                       "branch '%s' has values in column '%s' too, which it would "
                                       "lose; drop that branch first",
                                       branch, wanted.name);
    bool required = wanted.required;
    const char *write_default = wanted.write_default;
    wanted.required = false;
    wanted.write_default = wanted.initial_default = NULL;
    if (field_introduce(&wanted, &last_id, err) < 0)
        return -1;
    wanted.required = required;
    wanted.write_default = write_default;
    *place->field = wanted;
    for (size_t i = 0; i < schema->identifier_count; i++)
        if (schema->identifier_ids[i] == old_id)
            schema->identifier_ids[i] = wanted.id;
    return draft_rewrite_columns(state, draft, schema, &old_id, 1, err);
}

int action_alter_column(struct draft *draft, struct step *step, struct error *err)
{
    SCOPED(place_free) struct place place = {.schema = schema_copy(draft_view(draft)->schema)};
    struct arena *arena = &place.schema->arena;
    const struct json *type = argument(step, "type");
    const struct json *new_default = argument(step, "default");
    if (!type && !argument(step, "doc") && !argument(step, "required") && !new_default)
        return error_set(err, EINVAL, "give \"type\", \"doc\", \"required\" or \"default\"");
    if (place_find(&place, argument_string(step, "name"), err) < 0)
        return -1;
    struct field wanted = field_copy(place.field, arena);
    if (type && type_from_json(&wanted.type, type, TYPE_FROM_USER, arena, err) < 0)
        return -1;
    if (argument(step, "doc") && check_in_struct(&place, err) < 0)
        return -1;
    if (argument(step, "doc"))
        wanted.doc = argument_string(step, "doc");
    if (argument(step, "required"))
        wanted.required = argument_is_true(step, "required");
    int32_t last_id = draft_view(draft)->last_column_id;
    struct field promoted = field_copy(&wanted, arena);
    bool rewrites = field_reconcile(&promoted, place.field, &last_id, arena, err) < 0;
    if (rewrites && !argument_is_true(step, "rewrite"))
        return -1;
    if (!rewrites)
        wanted = promoted;
    else if (wanted.write_default && !new_default)
        return error_set(err, EINVAL, "give the \"default\" of the new type, or null for none");
    if (new_default &&
        (check_in_struct(&place, err) < 0 ||
         default_from_user(&wanted.write_default, &wanted.type, new_default, arena, err) < 0))
        return -1;
    if (rewrites)
        return rewrite_column(draft, step, &place, wanted, err);
    *place.field = wanted;
    return draft_change_schema(draft, place.schema, err);
}
