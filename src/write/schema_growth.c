#include "write/schema_growth.h"

#include "model/cast.h"

struct grower {
    struct growth *growth;
    struct arena *arena;
    bool is_text;
};

enum { KEPT, NEEDS_NEW_ID };

void growth_free(struct growth *growth)
{
    free(growth->rewritten_ids.items);
}

static void give_new_ids(struct grower *grower, struct field *field)
{
    field->id = ++grower->growth->last_id;
    type_assign_ids(&field->type, &grower->growth->last_id);
}

static int take_type(struct grower *grower, struct field *field, const struct field *found,
                     struct error *err)
{
    field->type = type_copy(&found->type, grower->arena);
    field->doc = field->doc ? field->doc : arena_strdup(grower->arena, found->doc);
    return type_fit_new_column(&field->type, grower->arena, err) < 0
               ? error_wrap(err, "column %.100s", field->name)
               : 0;
}

/* Whether the input's type is better than the table's, given that the column has had no value. */
static bool is_better(const struct grower *grower, const struct type *type,
                      const struct type *found)
{
    if (type_promotes_to(found, type) || (found->kind == TYPE_STRUCT && !found->field_count))
        return false;
    if (type->kind == TYPE_VARIANT || type_is_geospatial(type)) /* no input is taken for these */
        return false;
    if (grower->is_text || type->kind == TYPE_STRING)
        return true;
    if (type_is_nested(type) || type_is_nested(found))
        return type->kind != TYPE_MAP;
    return !cast_is_possible(found, type) ||
           (type_is_number(type) && value_class_of(type) != VALUE_REAL &&
            value_class_of(found) == VALUE_REAL) ||
           (type_is_number(type) && found->kind == TYPE_STRING);
}

static int grow_struct(struct grower *grower, struct type *type, const struct type *found,
                       int32_t own_id, struct error *err);

/* Readers pair up the elements of lists and maps by place, so a new one makes a new list or map. */
static int grow_field(struct grower *grower, struct field *field, const struct field *found,
                      struct error *err)
{
    struct type *type = &field->type;
    const struct growth *growth = grower->growth;
    if (found->type.kind == TYPE_UNKNOWN)
        return KEPT;
    if (type->kind == TYPE_STRUCT && found->type.kind == TYPE_STRUCT)
        return grow_struct(grower, type, &found->type, field->id, err);
    if (type_is_nested(type) && type->kind == found->type.kind)
        return grow_field(grower, &type->fields[type->field_count - 1],
                          &found->type.fields[type->field_count - 1], err);
    if (!type_is_nested(type) && type_promotes_to(type, &found->type)) {
        if (!type_equal(type, &found->type))
            *type = type_copy(&found->type, grower->arena);
        return KEPT;
    }
    if (!growth->is_unused || field->required || field->write_default ||
        !is_better(grower, type, &found->type))
        return KEPT;
    int is_unused = growth->is_unused(growth->context, field, err);
    if (is_unused <= 0)
        return is_unused;
    return take_type(grower, field, found, err) < 0 ? -1 : NEEDS_NEW_ID;
}

static int grow_struct(struct grower *grower, struct type *type, const struct type *found,
                       int32_t own_id, struct error *err)
{
    struct growth *growth = grower->growth;
    struct type before = *type;
    type->fields = ARENA_NEW(grower->arena, struct field, before.field_count + found->field_count);
    memcpy(type->fields, before.fields, before.field_count * sizeof *before.fields);
    size_t replaced = 0;
    for (size_t i = 0; i < found->field_count; i++) {
        const struct field *other = &found->fields[i];
        int index = type_match_name(&before, slice_of(other->name), err);
        struct field *field = &type->fields[index < 0 ? type->field_count++ : (size_t)index];
        if (index < 0)
            *field = (struct field){.name = arena_strdup(grower->arena, other->name)};
        bool was_nested = type_is_nested(&field->type);
        int result = index < 0 ? take_type(grower, field, other, err)
                               : grow_field(grower, field, other, err);
        if (result < 0)
            return -1;
        if (result == NEEDS_NEW_ID && was_nested)
            VECTOR_PUSH(&growth->rewritten_ids, field->id);
        replaced += result == NEEDS_NEW_ID;
        if (index < 0 || result == NEEDS_NEW_ID)
            give_new_ids(grower, field);
    }
    if (replaced == before.field_count && own_id != NO_FIELD_ID)
        VECTOR_PUSH(&growth->rewritten_ids, own_id);
    return KEPT;
}

struct schema *schema_grow(const struct schema *schema, const struct input_survey *survey,
                           struct growth *growth, struct error *err)
{
    if (growth->last_id > INT32_MAX / 2) {
        error_fill(err, EFBIG, "the table has run out of field ids");
        return NULL;
    }
    AUTO(schema_unref) struct schema *grown = schema_copy(schema);
    struct grower grower = {growth, &grown->arena, survey->is_text};
    return grow_struct(&grower, &grown->root, &survey->columns, NO_FIELD_ID, err) < 0 ? NULL
                                                                                      : TAKE(grown);
}

static int assume_unused(void *only_text, const struct field *field, struct error *err)
{
    (void)err;
    return !*(bool *)only_text || field->type.kind == TYPE_STRING;
}

static int would_grow(const struct schema *schema, const struct ingest_input *input, bool only_text)
{
    struct error err;
    SCOPED(input_survey_free) struct input_survey survey = {0};
    SCOPED(growth_free) struct growth growth = {.is_unused = assume_unused, .context = &only_text};
    if (ingest_survey(&survey, input, schema, &err) < 0)
        return -1;
    AUTO(schema_unref) struct schema *grown = schema_grow(schema, &survey, &growth, &err);
    return grown ? !schema_same(grown, schema) : -1;
}

bool schema_may_grow(const struct schema *schema, const struct ingest_input *input)
{
    return would_grow(schema, input, false) != 0;
}

bool schema_is_likely_to_grow(const struct schema *schema, const struct ingest_input *input)
{
    return would_grow(schema, input, true) > 0;
}
