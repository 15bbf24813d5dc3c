#include "txn/actions/schema_editor.h"

static struct slice key_of(const uint64_t *hash)
{
    return (struct slice){(const char *)hash, sizeof *hash};
}

static void index_column(struct schema_editor *editor, const struct field *field)
{
    uint64_t *hash = ARENA_NEW(&editor->schema->arena, uint64_t, 1);
    size_t *number = ARENA_NEW(&editor->schema->arena, size_t, 1);
    *hash = utf8_hash_ignoring_case(slice_of(field->name));
    *number = (size_t)(field - editor->schema->root.fields);
    editor->has_twins |= map_put(&editor->by_name, key_of(hash), number) != NULL;
}

static void forget_column(struct schema_editor *editor, const struct field *field)
{
    uint64_t hash = utf8_hash_ignoring_case(slice_of(field->name));
    map_remove(&editor->by_name, key_of(&hash));
}

/* The only top-level column that may have the name, or NULL. */
static struct field *look_up(const struct schema_editor *editor, const char *name)
{
    uint64_t hash = utf8_hash_ignoring_case(slice_of(name));
    const size_t *number = map_get(&editor->by_name, key_of(&hash));
    return number ? &editor->schema->root.fields[*number] : NULL;
}

struct schema_editor schema_editor_begin(const struct metadata *table)
{
    struct schema_editor editor = {.schema = schema_copy(table->schema),
                                   .last_id = table->last_column_id};
    for (size_t i = 0; i < editor.schema->root.field_count; i++)
        index_column(&editor, &editor.schema->root.fields[i]);
    return editor;
}

void schema_editor_free(struct schema_editor *editor)
{
    map_free(&editor->by_name);
    map_free(&editor->capacities);
    schema_unref(editor->schema);
}

int schema_editor_find(const struct schema_editor *editor, const char *name,
                       struct column_place *place, struct error *err)
{
    const struct type *parent = &editor->schema->root;
    const struct field *field = look_up(editor, name);
    if ((!field || !text_equal(field->name, name)) &&
        !(field = schema_find_name(editor->schema, name, &parent, err)))
        return -1;
    if (field->id == NO_FIELD_ID)
        return error_set(err, ENOENT, "there is no column \"\"");
    *place = (struct column_place){(struct type *)parent, (struct field *)field};
    return 0;
}

/* Engines that ignore case cannot tell such names apart. */
static int check_name_is_free(const struct schema_editor *editor, const struct type *parent,
                              const char *name, const struct field *self, struct error *err)
{
    const struct field *holder = look_up(editor, name);
    if (parent == &editor->schema->root && !editor->has_twins && (!holder || holder == self))
        return 0;
    for (size_t i = 0; i < parent->field_count; i++) {
        const struct field *other = &parent->fields[i];
        if (other != self && other->id != NO_FIELD_ID &&
            utf8_equal_ignoring_case(slice_of(other->name), slice_of(name)))
            return error_set(err, EEXIST, "there is already a column '%s'", other->name);
    }
    return 0;
}

static void make_room(struct schema_editor *editor, struct type *parent)
{
    struct grown {
        struct field *fields;
        size_t capacity;
    } *grown =
        map_get(&editor->capacities, (struct slice){(const char *)&parent->fields, sizeof(void *)});
    if (grown && parent->field_count < grown->capacity)
        return;
    grown = ARENA_NEW(&editor->schema->arena, struct grown, 1);
    grown->capacity = 2 * parent->field_count + 1;
    grown->fields = ARENA_NEW(&editor->schema->arena, struct field, grown->capacity);
    for (size_t i = 0; i < parent->field_count; i++)
        grown->fields[i] = parent->fields[i];
    parent->fields = grown->fields;
    map_put(&editor->capacities, (struct slice){(const char *)&grown->fields, sizeof(void *)},
            grown);
}

int schema_editor_add(struct schema_editor *editor, struct type *parent, struct field field,
                      struct error *err)
{
    if (check_name_is_free(editor, parent, field.name, NULL, err) < 0)
        return -1;
    make_room(editor, parent);
    parent->fields[parent->field_count++] = field;
    if (parent == &editor->schema->root)
        index_column(editor, &parent->fields[parent->field_count - 1]);
    return 0;
}

int schema_editor_rename(struct schema_editor *editor, struct column_place place, const char *name,
                         struct error *err)
{
    bool is_top = place.parent == &editor->schema->root;
    if (check_name_is_free(editor, place.parent, name, place.field, err) < 0)
        return -1;
    if (is_top)
        forget_column(editor, place.field);
    place.field->name = name;
    if (is_top)
        index_column(editor, place.field);
    return 0;
}

void schema_editor_drop(struct schema_editor *editor, struct column_place place)
{
    if (place.parent == &editor->schema->root) {
        forget_column(editor, place.field);
        *place.field = (struct field){.id = NO_FIELD_ID, .name = ""};
        return;
    }
    size_t later = --place.parent->field_count - (size_t)(place.field - place.parent->fields);
    memmove(place.field, place.field + 1, later * sizeof *place.field);
}

const struct schema *schema_editor_finish(struct schema_editor *editor)
{
    struct type *root = &editor->schema->root;
    size_t left = 0;
    for (size_t i = 0; i < root->field_count; i++)
        if (root->fields[i].id != NO_FIELD_ID)
            root->fields[left++] = root->fields[i];
    root->field_count = left;
    return editor->schema;
}
