/*
 * add-column, drop-column, rename-column and alter-column. Those that follow one another change one
 * copy of the schema, so the table gains one schema for them all.
 */
#include "base/cancel.h"
#include "model/default_value.h"
#include "txn/actions/schema_change.h"
#include "txn/actions/schema_editor.h"

typedef int column_change(struct schema_editor *editor, const struct step *step, struct error *err);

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

static int find_place(const struct schema_editor *editor, const char *name,
                      struct column_place *place, struct error *err)
{
    const struct type *root = &editor->schema->root;
    if (schema_editor_find(editor, name, place, err) < 0)
        return -1;
    if (place->parent != root && is_in_map_key(root, place->field->id))
        return error_set(err, EINVAL, "the keys of a map cannot change");
    return 0;
}

static int check_in_struct(struct column_place place, struct error *err)
{
    if (place.parent->kind != TYPE_STRUCT)
        return error_set(err, EINVAL, "'%s' is part of a %s, not a column of its own",
                         place.field->name, type_kind_name(place.parent->kind));
    return 0;
}

/* The struct that `a.b.new` is to go into; `*name` is left at its last part. */
static struct type *find_new_parent(struct schema_editor *editor, const char **name,
                                    struct error *err)
{
    const char *dot = strrchr(*name, '.');
    if (!dot)
        return &editor->schema->root;
    AUTO(free) char *parent_name = mem_strndup(*name, dot - *name);
    struct column_place place;
    if (find_place(editor, parent_name, &place, err) < 0)
        return NULL;
    struct type *type = &place.field->type;
    if (type->kind == TYPE_LIST || type->kind == TYPE_MAP)
        type = &type->fields[type->field_count - 1].type;
    if (type->kind != TYPE_STRUCT) {
        error_fill(err, EINVAL, "column '%s' is %s, which holds no columns", parent_name,
                   type_text(&place.field->type).text);
        return NULL;
    }
    *name = dot + 1;
    return type;
}

static int add_column(struct schema_editor *editor, const struct step *step, struct error *err)
{
    struct arena *arena = &editor->schema->arena;
    const char *name = argument_string(step, "name");
    struct type *parent = find_new_parent(editor, &name, err);
    struct field given = {.name = name,
                          .doc = argument_string(step, "doc"),
                          .required = argument_is_true(step, "required")};
    if (!parent || schema_editor_add(editor, parent, given, err) < 0)
        return -1;
    struct field *field = &parent->fields[parent->field_count - 1];
    if (type_from_json(&field->type, argument(step, "type"), TYPE_FROM_USER, arena, err) < 0 ||
        default_from_user(&field->write_default, &field->type, argument(step, "default"), arena,
                          err) < 0)
        return -1;
    return field_introduce(field, &editor->last_id, err);
}

static int drop_column(struct schema_editor *editor, const struct step *step, struct error *err)
{
    struct column_place place;
    if (find_place(editor, argument_string(step, "name"), &place, err) < 0 ||
        check_in_struct(place, err) < 0)
        return -1;
    schema_editor_drop(editor, place);
    return 0;
}

static int rename_column(struct schema_editor *editor, const struct step *step, struct error *err)
{
    struct column_place place;
    const char *name = argument_string(step, "name"), *to = argument_string(step, "to");
    if (find_place(editor, name, &place, err) < 0 || check_in_struct(place, err) < 0)
        return -1;
    /* `a.b` to `a.c` means `c`. */
    const char *dot = place.parent == &editor->schema->root ? NULL : strrchr(name, '.');
    if (dot && strncmp(name, to, dot + 1 - name) == 0)
        to += dot + 1 - name;
    if (strchr(to, '.'))
        return error_set(err, EINVAL, "a column cannot move into or out of a struct");
    return schema_editor_rename(editor, place, to, err);
}

/* Unlike a new column it may be required, as every row is rewritten to have it. */
static int give_new_id(struct schema_editor *editor, struct field *field, struct error *err)
{
    struct field new = {.name = field->name, .type = field->type};
    if (field_introduce(&new, &editor->last_id, err) < 0)
        return -1;
    for (size_t i = 0; i < editor->schema->identifier_count; i++)
        if (editor->schema->identifier_ids[i] == field->id)
            editor->schema->identifier_ids[i] = new.id;
    field->id = new.id;
    field->initial_default = NULL;
    return 0;
}

/* Makes `wanted` the successor of the field: by Iceberg's rules, or else under a new id. */
static int succeed_field(struct schema_editor *editor, const struct step *step,
                         struct column_place place, struct field *wanted, struct error *err)
{
    struct arena *arena = &editor->schema->arena;
    struct field promoted = field_copy(wanted, arena);
    if (field_reconcile(&promoted, place.field, &editor->last_id, arena, err) == 0) {
        *wanted = promoted;
        return 0;
    }
    if (!argument_is_true(step, "rewrite"))
        return -1;
    if (check_in_struct(place, err) < 0)
        return error_wrap(err, "give the whole column's type");
    if (wanted->write_default && !argument(step, "default"))
        return error_set(err, EINVAL, "give the \"default\" of the new type, or null for none");
    return give_new_id(editor, wanted, err);
}

static int alter_column(struct schema_editor *editor, const struct step *step, struct error *err)
{
    struct arena *arena = &editor->schema->arena;
    const struct json *type = argument(step, "type");
    const struct json *new_default = argument(step, "default");
    struct column_place place;
    if (!type && !argument(step, "doc") && !argument(step, "required") && !new_default)
        return error_set(err, EINVAL, "give \"type\", \"doc\", \"required\" or \"default\"");
    if (find_place(editor, argument_string(step, "name"), &place, err) < 0)
        return -1;
    struct field wanted = field_copy(place.field, arena);
    if (type && type_from_json(&wanted.type, type, TYPE_FROM_USER, arena, err) < 0)
        return -1;
    if (argument(step, "doc") && check_in_struct(place, err) < 0)
        return -1;
    if (argument(step, "doc"))
        wanted.doc = argument_string(step, "doc");
    if (argument(step, "required"))
        wanted.required = argument_is_true(step, "required");
    if (succeed_field(editor, step, place, &wanted, err) < 0)
        return -1;
    if (new_default &&
        (check_in_struct(place, err) < 0 ||
         default_from_user(&wanted.write_default, &wanted.type, new_default, arena, err) < 0))
        return -1;
    *place.field = wanted;
    return 0;
}

static int alter_by_rewriting(struct draft *draft, struct step *step, struct error *err)
{
    struct column_rewrite *state = step_state(step, sizeof *state, column_rewrite_free);
    SCOPED(schema_editor_free) struct schema_editor editor = schema_editor_begin(draft_view(draft));
    struct column_place place;
    if (find_place(&editor, argument_string(step, "name"), &place, err) < 0)
        return -1;
    int32_t old_id = place.field->id;
    if (alter_column(&editor, step, err) < 0)
        return -1;
    if (place.field->id == old_id)
        return draft_change_schema(draft, schema_editor_finish(&editor), err);
    const char *branch;
    int is_used = branches_use_field(state, draft, old_id, &branch, err);
    if (is_used > 0)
        error_fill(err, EINVAL,
                   "branch '%s' has values in column '%s' too, which it would lose; drop that "
                   "branch first",
                   branch, place.field->name);
    return is_used ? -1
                   : draft_rewrite_columns(state, draft, schema_editor_finish(&editor), &old_id, 1,
                                           err);
}

/* NULL for a step that cannot share a schema with its neighbours. */
static column_change *change_of(const struct step *step)
{
    static const struct {
        const char *action;
        column_change *change;
    } changes[] = {{"add-column", add_column},
                   {"drop-column", drop_column},
                   {"rename-column", rename_column},
                   {"alter-column", alter_column}};
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (text_equal(step->action->name, changes[i].action))
            return argument_is_true(step, "rewrite") ? NULL : changes[i].change;
    return NULL;
}

/* Where the table refuses the outcome, halves are tried until the step to blame is left. */
static int apply_run(struct draft *draft, struct step *first, size_t count, struct error *err)
{
    SCOPED(schema_editor_free) struct schema_editor editor = schema_editor_begin(draft_view(draft));
    for (draft->step = first; draft->step < first + count; draft->step++)
        if (cancel_check(err) < 0 || change_of(draft->step)(&editor, draft->step, err) < 0)
            return -1;
    draft->step--;
    if (draft_change_schema(draft, schema_editor_finish(&editor), err) == 0)
        return 0;
    if (count == 1 || (err->code != EINVAL && err->code != EFBIG) ||
        apply_run(draft, first, count / 2, err) < 0)
        return -1;
    return apply_run(draft, first + count / 2, count - count / 2, err);
}

static bool shares_schema(const struct step *step)
{
    return change_of(step);
}

int action_change_columns(struct draft *draft, struct step *step, struct error *err)
{
    size_t count = draft_count_steps(draft, shares_schema);
    return count ? apply_run(draft, step, count, err) : alter_by_rewriting(draft, step, err);
}
