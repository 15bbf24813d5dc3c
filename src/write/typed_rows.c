#include "write/typed_rows.h"

#include "format/text/column_names.h"
#include "format/text/render.h"
#include "model/projection.h"

struct typed_rows {
    struct read_request request;
    struct arena arena;
    struct type source, target;
    struct buffer absent; /* as in struct read_report, for one row */
    struct projection *projection;
    struct column out;
    int64_t done;
};

/* The field of `known` that the child at `index` of `type` goes to, or NULL. */
static const struct field *counterpart(const struct type *type, size_t index,
                                       const struct type *known)
{
    if (!known || known->kind != type->kind)
        return NULL;
    const char *name = type->fields[index].name;
    bool is_in_place = type->kind != TYPE_STRUCT ||
                       (index < known->field_count && text_equal(known->fields[index].name, name));
    int found = is_in_place ? (int)index : type_match_name(known, slice_of(name), NULL);
    return found < 0 ? NULL : &known->fields[found];
}

static void make_names_distinct(struct type *type, const struct type *known, struct arena *arena,
                                struct read_report *report)
{
    struct column_name *names = ARENA_NEW(arena, struct column_name, type->field_count);
    for (size_t i = 0; i < type->field_count; i++)
        names[i].given = slice_of(type->fields[i].name);
    column_names_make_distinct(names, type->field_count, arena);
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        /* A table may have a name of nothing but spaces. */
        if (field->name[0] && !slice_trim(names[i].given).size && counterpart(type, i, known))
            continue;
        field->name = names[i].distinct.data;
        const struct field *other = counterpart(type, i, known);
        if (!other && !slice_equal(names[i].given, names[i].distinct)) {
            AUTO(free) char *place = mem_printf("column %zu", i + 1);
            column_name_warn(&names[i], place, report);
        }
        if (type_is_nested(&field->type))
            make_names_distinct(&field->type, other ? &other->type : NULL, arena, report);
    }
}

struct type type_with_distinct_names(const struct type *type, const struct type *known,
                                     struct arena *arena, struct read_report *report)
{
    struct type copy = type_copy(type, arena);
    if (copy.field_count)
        make_names_distinct(&copy, known, arena, report);
    return copy;
}

void typed_rows_keep_nanoseconds(const struct file_reader *reader, void *file,
                                 const struct type *source, const struct type *target)
{
    for (size_t i = 0; reader->keep_nanoseconds && i < source->field_count; i++) {
        const struct field *field = &source->fields[i], *other = counterpart(source, i, target);
        if (!other)
            continue;
        if (other->type.kind == TYPE_TIMESTAMP_NS || other->type.kind == TYPE_TIMESTAMPTZ_NS)
            reader->keep_nanoseconds(file, field);
        typed_rows_keep_nanoseconds(reader, file, &field->type, &other->type);
    }
}

int typed_rows_blame_input(struct error *err)
{
    if (err->code == EIO)
        err->code = EINVAL;
    return -1;
}

static void list_unknown(const struct type *source, const struct type *target, const char *path,
                         struct strings *unknown)
{
    for (size_t i = 0; source->kind == target->kind && i < source->field_count; i++) {
        const struct field *field = &source->fields[i], *other = counterpart(source, i, target);
        struct error err;
        if (other && type_is_nested(&field->type)) {
            AUTO(free) char *inner = mem_printf("%s%s.", path, field->name);
            list_unknown(&field->type, &other->type, inner, unknown);
        } else if (!other && type_match_name(target, slice_of(field->name), &err) < 0 &&
                   column_name_is_unknown(&err)) {
            strings_add_owned(unknown, mem_printf("%s%s", path, field->name));
        }
    }
}

/* Has the columns that the source lacks come out as null. */
static void mark_absent(struct typed_rows *rows)
{
    struct type *target = &rows->target;
    char *absent =
        memset(buffer_extend(&rows->absent, target->field_count), 1, target->field_count);
    for (size_t i = 0; i < rows->source.field_count; i++) {
        const struct field *given = counterpart(&rows->source, i, target);
        if (given)
            absent[given - target->fields] = 0;
    }
    for (size_t i = 0; i < target->field_count; i++) {
        target->fields[i].required &= !absent[i];
        target->fields[i].write_default = absent[i] ? NULL : target->fields[i].write_default;
    }
}

struct typed_rows *typed_rows_new(const struct type *source, struct read_request request,
                                  struct error *err)
{
    AUTO(typed_rows_free) struct typed_rows *rows = NEW(struct typed_rows);
    const struct type *root = &request.schema->root;
    rows->request = request;
    rows->source = type_with_distinct_names(source, root, &rows->arena, request.report);
    rows->target = type_copy(root, &rows->arena);
    SCOPED(strings_free) struct strings unknown = {0};
    list_unknown(&rows->source, root, "", &unknown);
    if (unknown.count) {
        column_names_refuse(&unknown, root, err);
        return NULL;
    }
    if (request.options->marks_absent)
        mark_absent(rows);
    rows->projection = projection_new(&rows->source, &rows->target, MATCH_BY_NAME, NULL, 0, err);
    column_init(&rows->out, root);
    return rows->projection ? TAKE(rows) : NULL;
}

void typed_rows_free(struct typed_rows *rows)
{
    if (!rows)
        return;
    column_free(&rows->out);
    projection_free(rows->projection);
    buffer_free(&rows->absent);
    arena_free(&rows->arena);
    free(rows);
}

static void truncate_times(struct column *column, const struct type *source,
                           const struct type *target)
{
    for (size_t i = 0; i < column->child_count; i++) {
        const struct field *other = counterpart(source, i, target);
        if (other)
            truncate_times(&column->children[i], &source->fields[i].type, &other->type);
    }
    if ((source->kind != TYPE_TIMESTAMP_NS && source->kind != TYPE_TIMESTAMPTZ_NS) ||
        (target->kind != TYPE_TIMESTAMP && target->kind != TYPE_TIMESTAMPTZ))
        return;
    int64_t *nanos = (void *)column->values.data;
    for (size_t row = 0; row < column->length; row++)
        if (nanos[row] > INT64_MIN + 1000)
            nanos[row] = floor_div(nanos[row], 1000) * 1000;
}

static int send(struct typed_rows *rows, struct error *err)
{
    struct buffer *absent = &rows->request.report->absent;
    absent->size = 0;
    for (size_t row = 0; rows->absent.size && row < rows->out.length; row++)
        buffer_add_slice(absent, buffer_slice(&rows->absent));
    return rows->request.sink.take(rows->request.sink.context, &rows->out, err);
}

/* Halves the stretch until each row that does not fit stands alone. Those are kept as JSON. */
static int send_what_fits(struct typed_rows *rows, const struct column *batch, size_t first,
                          size_t count, struct error *err)
{
    SCOPED(column_free) struct column part;
    column_init(&part, &rows->source);
    column_append_range(&part, batch, first, count);
    if (projection_apply(rows->projection, &part, rows->done + (int64_t)first, &rows->out, err) ==
        0)
        return send(rows, err);
    if (count > 1)
        return send_what_fits(rows, batch, first, count / 2, err) < 0
                   ? -1
                   : send_what_fits(rows, batch, first + count / 2, count - count / 2, err);
    SCOPED(buffer_free) struct buffer line = {0};
    column_truncate(&part, 0);
    column_append_range(&part, batch, first, 1);
    render_rows(&line, ROWS_JSONL, &part);
    struct bad_rows bad = {.text = slice_trim(buffer_slice(&line)), .count = 1};
    return read_report_set_aside(rows->request.report, bad, rows->request.options->bad_rows, err);
}

static int send_all(struct typed_rows *rows, struct column *batch, struct error *err)
{
    if (projection_apply(rows->projection, batch, rows->done, &rows->out, err) == 0)
        return send(rows, err);
    struct error cause = *err;
    if (strstr(cause.message, "does not fit the type timestamp"))
        error_fill(err, cause.code, "%s; truncate-times drops the last digits", cause.message);
    return -1;
}

int typed_rows_add(struct typed_rows *rows, struct column *batch, struct error *err)
{
    const struct read_options *options = rows->request.options;
    size_t count = batch->length;
    if (options->truncate_times)
        truncate_times(batch, &rows->source, &rows->target);
    int result = options->bad_rows && count ? send_what_fits(rows, batch, 0, count, err)
                                            : send_all(rows, batch, err);
    rows->done += (int64_t)count;
    return result;
}
