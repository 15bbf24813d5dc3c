#include "format/text/infer.h"

#include <inttypes.h>

#include "format/text/json_rows.h"
#include "format/text/shape.h"
#include "format/text/source.h"

struct inference {
    struct arena arena; /* owns the shapes and their names */
    struct shape root;
    size_t shape_count, input;
    bool has_rows;
    struct read_report *report;

    /* For the input at hand. */
    struct read_report unused; /* what the reading of its rows will tell again */
    struct guess_setting setting;
    struct cell_reader cells;
    VECTOR(struct shape *) fields;
};

static void inference_free(struct inference *inference)
{
    shape_free(&inference->root);
    arena_free(&inference->arena);
    read_report_free(&inference->unused);
    buffer_free(&inference->setting.scratch);
    cell_reader_free(&inference->cells);
    free(inference->fields.items);
}

/* The type that the table has for a child of this name, or NULL. */
static const struct type *known_child(const struct shape *parent, struct slice name)
{
    const struct type *known = parent->known;
    if (!known || !type_is_nested(known) ||
        (known->kind == TYPE_LIST) != (parent->kind == JSON_ARRAY))
        return NULL;
    int index = known->kind == TYPE_STRUCT ? type_match_name(known, name, NULL)
                                           : (int)known->field_count - 1;
    return index < 0 ? NULL : &known->fields[index].type;
}

static struct shape *need_child(struct inference *inference, struct shape *parent,
                                struct slice name, struct error *err)
{
    struct shape *child = map_get(&parent->by_name, name);
    if (child)
        return child;
    if (memchr(name.data, '\0', name.size)) {
        error_fill(err, EINVAL, "%s cannot be the name of a column", excerpt_of(name).text);
        return NULL;
    }
    if (++inference->shape_count > LIMIT_COLUMNS ||
        inference->arena.bytes + name.size > (size_t)LIMIT_DOCUMENT_BYTES) {
        error_fill(err, EFBIG,
                   "the input has more than the limit of %d columns, or of %d MiB of names; for "
                   "keys that are data, create the table with a map column",
                   LIMIT_COLUMNS, (int)(LIMIT_DOCUMENT_BYTES / MIB));
        return NULL;
    }
    child = ARENA_NEW(&inference->arena, struct shape, 1);
    child->name.given = child->name.distinct =
        (struct slice){arena_copy(&inference->arena, name), name.size};
    shape_know(child, known_child(parent, name));
    VECTOR_PUSH(&parent->children, child);
    map_put(&parent->by_name, child->name.distinct, child);
    return child;
}

static void note_renaming(struct inference *inference, struct shape *shape, struct slice given,
                          const char *place)
{
    shape->name.given = (struct slice){arena_copy(&inference->arena, given), given.size};
    shape->place = arena_strdup(&inference->arena, place);
}

/* False if the column has had values of another kind. */
static bool see_kind(struct inference *inference, struct shape *shape, enum json_kind kind)
{
    if (shape->kind == JSON_NULL)
        shape->kind = kind;
    if (shape->kind != kind && !shape->mixed_line)
        shape->mixed_line = inference->setting.line;
    return !shape->mixed_line;
}

/* A later input may spell an earlier one's column in another letter case. */
static struct shape *need_csv_column(struct inference *inference, struct slice name,
                                     struct error *err)
{
    struct shape *root = &inference->root, *shape = map_get(&root->by_name, name);
    for (size_t i = 0; !shape && inference->input > 1 && i < root->children.count; i++) {
        struct shape *other = root->children.items[i];
        if (other->input < inference->input && utf8_equal_ignoring_case(other->name.distinct, name))
            shape = other;
    }
    if (!shape && !(shape = need_child(inference, root, name, err)))
        return NULL;
    if (shape->input == inference->input) {
        error_fill(err, EINVAL, "the column %s is given twice", excerpt_of(name).text);
        return NULL;
    }
    shape->input = inference->input;
    return shape;
}

static int see_name(struct inference *inference, const struct csv_start *start, size_t index,
                    const struct column_name *name, struct error *err)
{
    size_t shapes_before = inference->shape_count;
    struct shape *shape = need_csv_column(inference, name->distinct, err);
    if (!shape)
        return csv_locate(start->line, index, NULL, err);
    VECTOR_PUSH(&inference->fields, shape);
    bool is_new = inference->shape_count > shapes_before;
    shape->is_optional = !slice_trim(name->given).size && (shape->is_optional || is_new);
    if (!is_new || !start->header || shape->known)
        return 0;
    AUTO(free) char *place = mem_printf("line %" PRId64 ", column %zu", start->line, index + 1);
    if (!slice_equal(name->given, name->distinct))
        note_renaming(inference, shape, name->given, place);
    else if (!inference->setting.options->header && !start->header->fields.items[index].quoted &&
             cell_looks_like_value(name->given))
        read_report_warn(inference->report,
                         "%s: %s is taken for a column's name; header=no makes the line a row",
                         place, excerpt_of(name->given).text);
    return 0;
}

static int start_csv(void *context, const struct csv_start *start, struct error *err)
{
    struct inference *inference = context;
    const struct type *columns = inference->root.known;
    inference->setting.separator = inference->cells.separator = start->separator;
    SCOPED(arena_free) struct arena scratch = {0};
    const struct column_name *names =
        start->header ? column_names_of_header(start->header, &scratch) : NULL;
    for (size_t i = 0; i < start->width; i++) {
        struct spare_name spare = spare_name(i);
        struct slice by_place = slice_of(columns && !names ? columns->fields[i].name : spare.text);
        if (see_name(inference, start, i,
                     names ? &names[i] : &(struct column_name){by_place, by_place}, err) < 0)
            return -1;
    }
    return 0;
}

static int see_json(struct inference *inference, struct shape *shape, struct json_scan *scan,
                    int depth, struct error *err);

static int see_cell(struct inference *inference, struct shape *shape, struct slice text,
                    struct error *err)
{
    const struct read_options *options = inference->setting.options;
    if (options->nulls.count && read_options_is_null(options, slice_trim(text)))
        return 0;
    if (shape->known && type_is_nested(shape->known)) {
        SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(text);
        return see_json(inference, shape, &scan, 1, err) < 0 && err->code != EINVAL ? -1 : 0;
    }
    see_kind(inference, shape, JSON_STRING);
    type_guess_add_cell(&shape->guess, text, &inference->setting);
    if (shape->known)
        shape_try_known(shape, text, &inference->cells);
    return 0;
}

static int see_csv_row(void *context, const struct csv_record *record, int64_t line,
                       struct error *err)
{
    struct inference *inference = context;
    inference->has_rows = true;
    inference->setting.line = line;
    for (size_t i = 0; i < record->fields.count; i++) {
        struct slice text = record->fields.items[i].text;
        struct shape *shape = inference->fields.items[i];
        if (text.size && see_cell(inference, shape, text, err) < 0)
            return csv_locate(line, i, shape->name.distinct.data, err);
    }
    return 0;
}

static struct shape *need_member(struct inference *inference, struct shape *parent,
                                 struct slice key, struct error *err)
{
    struct shape *child =
        need_child(inference, parent, key.size ? key : SLICE(NAME_OF_EMPTY_KEY), err);
    if (child && !key.size && !child->place) {
        AUTO(free) char *place = mem_printf("line %" PRId64 ": a key", inference->setting.line);
        note_renaming(inference, child, key, place);
    }
    return child;
}

static int see_members(struct inference *inference, struct shape *shape, struct json_scan *scan,
                       int depth, struct error *err)
{
    struct shape *values = NULL;
    if (shape->known && shape->known->kind == TYPE_MAP &&
        !(values = need_child(inference, shape, SLICE("value"), err)))
        return -1;
    struct slice key;
    int more;
    for (size_t i = 0; (more = json_scan_member(scan, &key, err)) > 0; i++) {
        struct shape *child = values                      ? values
                              : i < shape->children.count ? shape->children.items[i]
                                                          : NULL;
        if (!values && (!child || !slice_equal(child->name.distinct, key)) &&
            !(child = need_member(inference, shape, key, err)))
            return -1;
        if (see_json(inference, child, scan, depth + 1, err) < 0)
            return error_wrap(err, "%.100s", child->name.distinct.data);
    }
    return more;
}

static int see_items(struct inference *inference, struct shape *shape, struct json_scan *scan,
                     int depth, struct error *err)
{
    struct shape *element = need_child(inference, shape, SLICE("element"), err);
    int more = element ? 1 : -1;
    while (more > 0 && (more = json_scan_item(scan, err)) > 0)
        if (see_json(inference, element, scan, depth + 1, err) < 0)
            return -1;
    return more;
}

/* Seeing the start of a row again, when the rest has come, changes no type. */
static int see_json(struct inference *inference, struct shape *shape, struct json_scan *scan,
                    int depth, struct error *err)
{
    struct json_token token;
    if (shape->known && shape->known->kind == TYPE_VARIANT)
        return json_value_skip(scan, err);
    if (json_token_read(scan, &token, err) < 0)
        return -1;
    bool nested = token.kind == JSON_ARRAY || token.kind == JSON_OBJECT;
    if (token.kind == JSON_NULL ||
        (!nested && read_options_is_null(inference->setting.options, token.text)))
        return 0;
    if (depth >= LIMIT_TYPE_DEPTH && nested)
        return error_set(err, EFBIG, "the row nests deeper than the limit of %d levels",
                         LIMIT_TYPE_DEPTH);
    if (!see_kind(inference, shape, nested ? token.kind : JSON_STRING)) {
        scan->at = nested ? token.start : scan->at;
        return nested ? json_value_skip(scan, err) : 0;
    }
    if (nested)
        return (token.kind == JSON_ARRAY ? see_items : see_members)(inference, shape, scan, depth,
                                                                    err);
    type_guess_add_json(&shape->guess, token.kind, token.text, &inference->setting);
    if (shape->known)
        shape_try_known(shape, token.text, &inference->cells);
    return 0;
}

static int see_json_row(void *context, struct json_scan *scan, int64_t line, struct error *err)
{
    struct inference *inference = context;
    inference->setting.line = line;
    /* A broken row that is to be set aside must leave no trace. */
    const char *start = scan->at;
    if (inference->setting.options->bad_rows && json_value_skip(scan, err) < 0)
        return -1;
    scan->at = start;
    inference->has_rows = true;
    return see_json(inference, &inference->root, scan, 0, err);
}

static struct text_source *begin_input(struct inference *inference, const char *name,
                                       const struct read_options *options)
{
    static const struct row_handler handler = {start_csv, see_csv_row, see_json_row};
    inference->root.kind = JSON_OBJECT;
    inference->input++;
    inference->fields.count = 0;
    inference->setting.options = inference->cells.options = options;
    inference->setting.arena = &inference->arena;
    inference->cells.separator = ',';
    read_report_free(&inference->unused);
    return text_source_new((struct row_target){.handler = &handler,
                                               .context = inference,
                                               .columns = inference->root.known,
                                               .options = options,
                                               .report = &inference->unused},
                           name);
}

static void end_input(struct inference *inference)
{
    size_t count = inference->fields.count;
    AUTO(free) struct type_guess **guesses = mem_zalloc(count + 1, sizeof *guesses);
    for (size_t i = 0; i < count; i++)
        guesses[i] = &inference->fields.items[i]->guess;
    type_guess_end_csv(guesses, count, inference->setting.separator);
}

int text_check_start(struct slice head, const char *name, const struct read_options *options,
                     struct error *err)
{
    SCOPED(read_report_free) struct read_report report = {0};
    SCOPED(inference_free) struct inference inference = {.report = &report};
    AUTO(text_source_free) struct text_source *source = begin_input(&inference, name, options);
    return text_source_feed(source, head, err);
}

int text_infer(struct type *out, const struct inference_request *request, struct arena *arena,
               struct read_report *report, struct error *err)
{
    SCOPED(inference_free)
    struct inference inference = {.root = {.kind = JSON_OBJECT, .known = request->columns},
                                  .report = report};
    for (size_t i = 0; i < request->count; i++) {
        const struct text_input *input = &request->inputs[i];
        AUTO(text_source_free)
        struct text_source *source = begin_input(&inference, input->name, request->options);
        if (text_source_read(source, input->spool, err) < 0)
            return input->name && request->count > 1 ? error_wrap(err, "%s", input->name) : -1;
        end_input(&inference);
    }
    *out = shape_type(&inference.root, request->options, arena, report);
    return inference.has_rows;
}
