#include "model/projection.h"

#include <inttypes.h>

#include "model/cast.h"
#include "model/default_value.h"
#include "model/variant_column.h"

#define NO_SOURCE (-1)

/* How one field of the target is made. */
struct step {
    const struct field *field;
    const struct step *parent;
    int source; /* among the children of the parent's source */
    enum {
        STEP_CAST,
        STEP_NARROW, /* a cast of stored values that are wider than their column */
        STEP_NEST,
        STEP_FILL,
        STEP_VARIANT,
        STEP_NULLS, /* input of a type that does not convert, which will do if it has no value */
    } kind;
    struct step *children; /* to nest: one for each field of the type */
    struct column filler;  /* to fill: the value, then a null */
};

struct projection {
    enum projection_match match;
    struct field root_field;
    struct step root;
    bool *wanted;
    struct buffer filler_rows;
    const struct constant *constants; /* only while the steps are planned */
    size_t constant_count;
    const struct step *failed_step;
    size_t failed_row; /* in the column of the step that is failing */
    struct strings flaws;
};

static void step_free(struct step *step)
{
    for (size_t i = 0; step->children && i < step->field->type.field_count; i++)
        step_free(&step->children[i]);
    free(step->children);
    column_free(&step->filler);
}

void projection_free(struct projection *projection)
{
    if (!projection)
        return;
    step_free(&projection->root);
    buffer_free(&projection->filler_rows);
    strings_free(&projection->flaws);
    free(projection->wanted);
    free(projection);
}

static void write_name(struct buffer *out, const struct step *step)
{
    if (step->parent->parent) {
        write_name(out, step->parent);
        buffer_add_char(out, '.');
    }
    buffer_add_text(out, step->field->name);
}

/* Names the column, and the row unless it is 0. Input is at fault by name, a stored file by id. */
static int locate(const struct projection *projection, const struct step *step, int64_t row,
                  struct error *err)
{
    if (err->code == EINVAL && projection->match == MATCH_BY_ID)
        err->code = EIO;
    if (!step->parent)
        return -1;
    SCOPED(buffer_free) struct buffer name = {0};
    write_name(&name, step);
    if (row)
        return error_wrap(err, "row %" PRId64 ", column %s", row, buffer_text(&name));
    return error_wrap(err, "column %s", buffer_text(&name));
}

static void note_flaw(struct projection *projection, const struct step *step, const char *clause)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_text(&text, "the column ");
    write_name(&text, step);
    buffer_printf(&text, " %s", clause);
    if (!strings_contain(&projection->flaws, buffer_text(&text)))
        strings_add(&projection->flaws, buffer_text(&text));
}

void projection_take_flaws(struct projection *projection, struct strings *out)
{
    *out = projection->flaws;
    projection->flaws = (struct strings){0};
}

/* The constant of the field, or else one that is not null for a field below it. */
static const struct constant *find_constant(const struct projection *projection,
                                            const struct field *field)
{
    for (size_t i = 0; i < projection->constant_count; i++) {
        const struct constant *constant = &projection->constants[i];
        if (type_is_nested(&field->type)
                ? field->type.kind == TYPE_STRUCT && !constant->value.is_null &&
                      type_find_id(&field->type, constant->field_id)
                : constant->field_id == field->id)
            return constant;
    }
    return NULL;
}

static int append_missing(const struct projection *projection, struct column *column,
                          const struct field *field, struct error *err)
{
    const struct constant *constant = find_constant(projection, field);
    if (!constant)
        return default_append(
            column, field, projection->match == MATCH_BY_ID ? DEFAULT_INITIAL : DEFAULT_WRITE, err);
    if (!type_is_nested(&field->type)) {
        column_append_value(column, &constant->value);
        return 0;
    }
    for (size_t i = 0; i < field->type.field_count; i++)
        if (append_missing(projection, &column->children[i], &field->type.fields[i], err))
            return -1;
    column_end_nested(column);
    return 0;
}

static int plan_fill(const struct projection *projection, struct step *step, bool is_missing,
                     struct error *err)
{
    step->kind = STEP_FILL;
    step->source = NO_SOURCE;
    column_init(&step->filler, &step->field->type);
    if (is_missing && append_missing(projection, &step->filler, step->field, err))
        return -1;
    column_append_nulls(&step->filler, 2 - step->filler.length);
    if (is_missing && step->field->required && column_is_null(&step->filler, 0))
        return error_set(err, EINVAL, "it is required, but missing");
    return 0;
}

static int pair_by_name(struct step *step, const struct type *source, struct error *err)
{
    const struct type *target = &step->field->type;
    for (size_t i = 0; i < source->field_count; i++) {
        const char *name = source->fields[i].name;
        int index = i < target->field_count && !strcmp(target->fields[i].name, name)
                        ? (int)i
                        : type_match_name(target, slice_of(name), err);
        if (index < 0)
            return -1;
        struct step *child = &step->children[index];
        if (child->source != NO_SOURCE)
            return error_set(err, EINVAL, "\"%s\" and \"%s\" both mean the column \"%s\"",
                             source->fields[child->source].name, name, child->field->name);
        child->source = (int)i;
    }
    return 0;
}

static int pair_children(const struct projection *projection, struct step *step,
                         const struct type *source, struct error *err)
{
    const struct type *target = &step->field->type;
    bool is_struct = target->kind == TYPE_STRUCT;
    step->kind = STEP_NEST;
    step->children = mem_zalloc(target->field_count, sizeof *step->children);
    for (size_t i = 0; i < target->field_count; i++) {
        struct step *child = &step->children[i];
        *child = (struct step){.field = &target->fields[i], .parent = step, .source = (int)i};
        if (is_struct && projection->match == MATCH_BY_NAME)
            child->source = NO_SOURCE;
        else if (is_struct &&
                 (i >= source->field_count || source->fields[i].id != child->field->id))
            child->source = type_index_of_id(source, child->field->id);
    }
    return is_struct && projection->match == MATCH_BY_NAME ? pair_by_name(step, source, err) : 0;
}

/* Polars has no maps: it reads one as a list of structs of `key` and `value`, and writes it so. */
static bool is_list_of_entries(const struct type *type)
{
    const struct type *entry = type->kind == TYPE_LIST ? &type->fields[0].type : NULL;
    return entry && entry->kind == TYPE_STRUCT && entry->field_count == 2 &&
           text_equal(entry->fields[0].name, "key") && text_equal(entry->fields[1].name, "value");
}

static int refuse_type(const struct type *source, const struct type *target, struct error *err)
{
    return error_set(err, EINVAL, "the file has the type %s, but the table has %s",
                     type_text(source).text, type_text(target).text);
}

/* `source` is NULL where it is missing. */
static int choose_step(const struct projection *projection, struct step *step,
                       const struct type *source, struct error *err)
{
    const struct type *target = &step->field->type;
    bool by_id = projection->match == MATCH_BY_ID;
    if (!source || source->kind == TYPE_UNKNOWN || (by_id && target->kind == TYPE_UNKNOWN))
        return plan_fill(projection, step, !source, err);
    if (source->kind == TYPE_OPAQUE || target->kind == TYPE_OPAQUE)
        return error_set(err, ENOTSUP, "%s values are not supported",
                         type_text(source->kind == TYPE_OPAQUE ? source : target).text);
    if ((type_is_nested(target) && source->kind == target->kind) ||
        (!by_id && target->kind == TYPE_MAP && is_list_of_entries(source)))
        return pair_children(projection, step, source, err);
    /* A string is JSON, as in CSV. */
    if (target->kind == TYPE_VARIANT &&
        (by_id ? variant_is_stored_as(source)
               : !type_is_byte_array(source) || source->kind == TYPE_BINARY)) {
        step->kind = STEP_VARIANT;
        return 0;
    }
    bool converts = !type_is_nested(source) && !type_is_nested(target) &&
                    target->kind != TYPE_UNKNOWN &&
                    (by_id ? cast_is_promotion(source, target) : cast_is_possible(source, target));
    bool narrows = by_id && !converts && cast_is_narrowing(source, target);
    step->kind = converts ? STEP_CAST : narrows ? STEP_NARROW : STEP_NULLS;
    return converts || narrows || !by_id ? 0 : refuse_type(source, target, err);
}

static int plan(const struct projection *projection, struct step *step, const struct type *source,
                struct error *err)
{
    if (choose_step(projection, step, source, err))
        return locate(projection, step, 0, err);
    if (source && step->children && source->kind != step->field->type.kind)
        source = &source->fields[0].type; /* the entries of a list that becomes a map */
    for (size_t i = 0; source && step->children && i < step->field->type.field_count; i++) {
        struct step *child = &step->children[i];
        if (plan(projection, child,
                 child->source == NO_SOURCE ? NULL : &source->fields[child->source].type, err))
            return -1;
    }
    return 0;
}

struct projection *projection_new(const struct type *source, const struct type *target,
                                  enum projection_match match, const struct constant *constants,
                                  size_t constant_count, struct error *err)
{
    AUTO(projection_free) struct projection *projection = NEW(struct projection);
    projection->match = match;
    projection->constants = constants;
    projection->constant_count = constant_count;
    projection->root_field = (struct field){.name = "", .type = *target};
    projection->root.field = &projection->root_field;
    if (plan(projection, &projection->root, source, err))
        return NULL;
    projection->wanted = mem_zalloc(source->field_count, sizeof *projection->wanted);
    for (size_t i = 0; i < target->field_count; i++)
        if (projection->root.children[i].source != NO_SOURCE)
            projection->wanted[projection->root.children[i].source] = true;
    return TAKE(projection);
}

const bool *projection_wanted(const struct projection *projection)
{
    return projection->wanted;
}

/* The rows that a step makes. Where the struct around them is null, they must be too. */
struct rows {
    size_t count;
    const char *outer_nulls; /* or NULL */
};

static void fill(struct projection *projection, const struct step *step, struct rows rows,
                 struct column *out)
{
    if (column_is_null(&step->filler, 0)) {
        column_append_nulls(out, rows.count);
        return;
    }
    uint32_t *picks = (void *)buffer_reserve(&projection->filler_rows, rows.count * sizeof *picks);
    for (size_t i = 0; i < rows.count; i++)
        picks[i] = rows.outer_nulls && rows.outer_nulls[i];
    column_append_rows(out, &step->filler, picks, rows.count);
    if (!rows.outer_nulls)
        out->nulls.size = 0;
}

static int take_nulls(const struct column *in, struct column *out, size_t *row, struct error *err)
{
    for (*row = 0; *row < in->length; ++*row)
        if (!column_is_null(in, *row))
            return refuse_type(in->type, out->type, err);
    column_append_nulls(out, in->length);
    return 0;
}

static int check_required(const struct column *column, struct rows rows, size_t *row,
                          struct error *err)
{
    if (!column->nulls.size || !memchr(column->nulls.data, 1, rows.count))
        return 0;
    for (*row = 0; *row < rows.count; ++*row)
        if (column->nulls.data[*row] && !(rows.outer_nulls && rows.outer_nulls[*row]))
            return error_set(err, EINVAL, "a required value is null");
    return 0;
}

static int run(struct projection *projection, const struct step *step, struct column *parent,
               struct rows rows, struct column *out, struct error *err);

static size_t row_of_item(const struct column *list, size_t item)
{
    size_t row = 0;
    while (row + 1 < list->length && column_offsets(list)[row + 1] <= item)
        row++;
    return row;
}

static int nest(struct projection *projection, const struct step *step, struct column *in,
                struct column *out, struct error *err)
{
    bool is_struct = out->type->kind == TYPE_STRUCT;
    struct rows rows = {in->length, in->nulls.size ? in->nulls.data : NULL};
    if (!is_struct) {
        rows = (struct rows){.count = column_offsets(in)[in->length]};
        out->offsets.size = 0;
        buffer_add_slice(&out->offsets, buffer_slice(&in->offsets));
    }
    buffer_add_slice(&out->nulls, buffer_slice(&in->nulls));
    out->length = in->length;
    struct column *parent = in->type->kind == out->type->kind ? in : &in->children[0];
    for (size_t i = 0; i < out->type->field_count; i++) {
        if (run(projection, &step->children[i], parent, rows, &out->children[i], err)) {
            if (!is_struct)
                projection->failed_row = row_of_item(in, projection->failed_row);
            return -1;
        }
    }
    return 0;
}

static int cast(struct projection *projection, const struct step *step, struct column *in,
                struct column *out, struct error *err)
{
    bool by_id = projection->match == MATCH_BY_ID;
    if (step->kind == STEP_NARROW) {
        AUTO(free)
        char *clause = mem_printf("is stored as %s, which is wider than its type %s",
                                  type_text(in->type).text, type_text(out->type).text);
        note_flaw(projection, step, clause);
    }
    if (by_id && cast_drop_nanoseconds(in, out->type))
        note_flaw(projection, step, "is stored with nanoseconds, which its type leaves out");
    if (cast_column(in, out, &projection->failed_row, err))
        return -1;
    return by_id && step->kind != STEP_NARROW
               ? 0
               : cast_check_values(out, &projection->failed_row, err);
}

/* `parent` is the source column that has this step's among its children. */
static int run(struct projection *projection, const struct step *step, struct column *parent,
               struct rows rows, struct column *out, struct error *err)
{
    size_t *row = &projection->failed_row;
    projection->failed_step = step;
    if (step->kind == STEP_FILL) {
        fill(projection, step, rows, out);
    } else if (step->kind == STEP_NULLS) {
        if (take_nulls(&parent->children[step->source], out, row, err))
            return -1;
    } else if (step->kind == STEP_VARIANT) {
        if (variant_column_assemble(&parent->children[step->source], out, row, err))
            return -1;
    } else if (step->kind == STEP_NEST) {
        if (nest(projection, step, &parent->children[step->source], out, err))
            return -1;
        projection->failed_step = step;
    } else if (cast(projection, step, &parent->children[step->source], out, err)) {
        return -1;
    }
    if (!step->field->required || check_required(out, rows, row, err) == 0)
        return 0;
    const struct type *holder = &step->parent->field->type;
    if (projection->match == MATCH_BY_NAME ||
        (holder->kind == TYPE_MAP && step->field == holder->fields))
        return -1;
    note_flaw(projection, step, "is required, but holds nulls");
    return 0;
}

int projection_apply(struct projection *projection, struct column *in, int64_t first_row,
                     struct column *out, struct error *err)
{
    column_truncate(out, 0);
    if (!nest(projection, &projection->root, in, out, err))
        return 0;
    column_truncate(out, 0);
    return locate(projection, projection->failed_step,
                  first_row + (int64_t)projection->failed_row + 1, err);
}
