/* The columns of typed and text inputs: for a new table, and for one that evolves. */
#include "format/text/infer.h"
#include "write/ingest.h"
#include "write/typed_input.h"
#include "write/typed_rows.h"

struct union_of_inputs {
    struct arena arena;
    struct type root;
    VECTOR(struct text_input) texts;
};

static void union_free(struct union_of_inputs *all)
{
    arena_free(&all->arena);
    free(all->texts.items);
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
        int index = type_match_name(&before, slice_of(field->name), NULL);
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
int type_fit_new_column(struct type *type, struct arena *arena, struct error *err)
{
    if (type->kind == TYPE_STRUCT && !type->field_count) {
        /* Parquet has no empty struct, but {} is also a map. */
        *type = (struct type){.kind = TYPE_MAP, .field_count = 2};
        type->fields = ARENA_NEW(arena, struct field, 2);
        type->fields[0] = (struct field){.name = "key", .type.kind = TYPE_STRING};
        type->fields[1] = (struct field){.name = "value", .type.kind = TYPE_STRING};
    }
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
        if (type_fit_new_column(&field->type, arena, err) < 0)
            return error_wrap(err, "column %.100s", field->name);
    }
    return 0;
}

/* A file shows a variant as the struct that it is stored in. */
static void close_variants(struct type *type)
{
    if (type->is_variant)
        *type = (struct type){.kind = TYPE_VARIANT};
    for (size_t i = 0; i < type->field_count; i++)
        close_variants(&type->fields[i].type);
}

/* 1 after setting `out` to the columns of a file that states them; 0 for text. */
static int read_stated_type(struct type *out, const struct ingest_input *input,
                            const struct type *known, struct arena *arena,
                            struct read_report *report, struct error *err)
{
    enum input_kind kind;
    if (input_kind_of_spool(input->spool, true, &kind, err) < 0)
        return -1;
    if (kind == INPUT_TEXT)
        return 0;
    SCOPED(typed_input_close) struct typed_input typed = {0};
    if (typed_input_open(&typed, input->spool, kind, err) < 0)
        return -1;
    *out = type_with_distinct_names(typed.type, known, arena, report);
    close_variants(out);
    return 1;
}

static int add_texts(struct union_of_inputs *all, const struct read_options *options,
                     struct read_report *report, struct error *err)
{
    struct type guessed;
    struct inference_request request = {all->texts.items, all->texts.count, options, NULL};
    int has_rows = text_infer(&guessed, &request, &all->arena, report, err);
    if (has_rows < 0)
        return -1;
    if (!has_rows || !guessed.field_count)
        return error_set(err, EINVAL,
                         "the input has no %s to infer a new table's schema from; send a header "
                         "and rows, or a create action",
                         has_rows ? "columns" : "rows");
    merge_type(&all->root, &guessed, false, &all->arena);
    return 0;
}

struct schema *ingest_infer_schema(const struct ingest_input *inputs, size_t count,
                                   struct read_report *report, struct error *err)
{
    SCOPED(union_free) struct union_of_inputs all = {.root.kind = TYPE_STRUCT};
    for (size_t i = 0; i < count; i++) {
        struct type stated;
        int is_stated = read_stated_type(&stated, &inputs[i], NULL, &all.arena, report, err);
        if (is_stated < 0) {
            if (inputs[i].name && count > 1)
                error_prepend(err, "%s", inputs[i].name);
            return NULL;
        }
        if (is_stated)
            merge_type(&all.root, &stated, true, &all.arena);
        else
            VECTOR_PUSH(&all.texts, (struct text_input){inputs[i].spool, inputs[i].name});
    }
    if (((all.texts.count || !all.root.field_count) &&
         add_texts(&all, &inputs->options, report, err) < 0) ||
        type_fit_new_column(&all.root, &all.arena, err) < 0)
        return NULL;
    type_assign_ids(&all.root, &(int32_t){0});
    AUTO(schema_unref) struct schema *schema = schema_new(&all.root);
    return schema_check(schema, err) < 0 ? NULL : TAKE(schema);
}

int ingest_check_start(const struct ingest_input *input, struct slice head, struct error *err)
{
    return input_kind_of(head, false) == INPUT_TEXT
               ? text_check_start(head, input->name, &input->options, err)
               : 0;
}

int ingest_survey(struct input_survey *survey, const struct ingest_input *input,
                  const struct schema *schema, struct error *err)
{
    int is_stated = read_stated_type(&survey->columns, input, &schema->root, &survey->arena,
                                     &survey->report, err);
    if (is_stated)
        return MIN(is_stated, 0);
    survey->is_text = true;
    struct text_input text = {input->spool, input->name};
    struct inference_request request = {&text, 1, &input->options, &schema->root};
    return text_infer(&survey->columns, &request, &survey->arena, &survey->report, err) < 0 ? -1
                                                                                            : 0;
}

void input_survey_free(struct input_survey *survey)
{
    arena_free(&survey->arena);
    read_report_free(&survey->report);
    *survey = (struct input_survey){0};
}
