/* The schema of a new table, from Parquet and text inputs together. */
#include "format/text/reader.h"
#include "write/ingest.h"
#include "write/parquet_input.h"

struct union_of_inputs {
    struct arena arena;
    struct type root;
    VECTOR(struct spool *) texts;
    VECTOR(const char *) text_names;
};

static void union_free(struct union_of_inputs *all)
{
    arena_free(&all->arena);
    free(all->texts.items);
    free(all->text_names.items);
}

/* Where the types disagree the first stays, and each value of the other must then fit it. */
static void merge_type(struct type *type, const struct type *other, bool widens,
                       struct arena *arena)
{
    if (type->kind == TYPE_UNKNOWN ||
        (widens && !type_is_nested(type) && type_promotes_to(type, other))) {
        *type = type_copy(other, arena);
        return;
    }
    if (type->kind != other->kind || !type_is_nested(type))
        return;
    struct type before = *type;
    type->fields = ARENA_NEW(arena, struct field, before.field_count + other->field_count + 1);
    for (size_t i = 0; i < before.field_count; i++)
        type->fields[i] = before.fields[i];
    for (size_t i = 0; i < other->field_count; i++) {
        const struct field *field = &other->fields[i];
        struct error ignored;
        int index = type_match_name(&before, slice_of(field->name), &ignored);
        /* Names that one input tells apart by letter case stay apart. */
        if (index >= 0 && strcmp(type->fields[index].name, field->name) != 0 &&
            type_index_of_name(other, type->fields[index].name) >= 0)
            index = -1;
        if (index >= 0)
            merge_type(&type->fields[index].type, &field->type, widens, arena);
        else
            type->fields[type->field_count++] = field_copy(field, arena);
    }
}

/* Nanoseconds become microseconds; a value that would lose digits fails when it is read. */
static int fit_format_v2(struct type *type, struct error *err)
{
    if (type->kind == TYPE_OPAQUE)
        return error_set(err, ENOTSUP, "a table cannot hold the type %s", type_text(type).text);
    if (type->kind == TYPE_UNKNOWN)
        type->kind = TYPE_STRING;
    else if (type->kind == TYPE_TIMESTAMP_NS)
        type->kind = TYPE_TIMESTAMP;
    else if (type->kind == TYPE_TIMESTAMPTZ_NS)
        type->kind = TYPE_TIMESTAMPTZ;
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        field->required = type->kind == TYPE_MAP && i == 0;
        if (fit_format_v2(&field->type, err) < 0)
            return error_wrap(err, "column %.100s", field->name);
    }
    return 0;
}

static int add_input(struct union_of_inputs *all, struct spool *input, const char *name,
                     struct error *err)
{
    enum input_kind kind;
    if (input_kind_of_spool(input, true, &kind, err) < 0)
        return -1;
    if (kind == INPUT_TEXT) {
        VECTOR_PUSH(&all->texts, input);
        VECTOR_PUSH(&all->text_names, name);
        return 0;
    }
    SCOPED(parquet_input_close) struct parquet_input parquet = {0};
    if (parquet_input_open(&parquet, input, kind, err) < 0)
        return -1;
    merge_type(&all->root, parquet_type(parquet.file), true, &all->arena);
    return 0;
}

struct schema *ingest_infer_schema(struct spool *const *inputs, const char *const *names,
                                   size_t count, struct error *err)
{
    SCOPED(union_free) struct union_of_inputs all = {.root.kind = TYPE_STRUCT};
    for (size_t i = 0; i < count; i++) {
        const char *name = names ? names[i] : NULL;
        if (add_input(&all, inputs[i], name, err) < 0) {
            if (name && count > 1)
                error_prepend(err, "%s", name);
            return NULL;
        }
    }
    if (all.texts.count || !all.root.field_count) {
        AUTO(schema_unref)
        struct schema *guessed =
            text_infer_schema(all.texts.items, all.text_names.items, all.texts.count, err);
        if (!guessed)
            return NULL;
        merge_type(&all.root, &guessed->root, false, &all.arena);
    }
    if (fit_format_v2(&all.root, err) < 0)
        return NULL;
    type_assign_ids(&all.root, &(int32_t){0});
    AUTO(schema_unref) struct schema *schema = schema_new(&all.root);
    return schema_check(schema, err) < 0 ? NULL : TAKE(schema);
}
