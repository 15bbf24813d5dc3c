/* Works out a schema from all rows of some text inputs. */
#include <inttypes.h>

#include "base/log.h"
#include "base/map.h"
#include "format/text/csv_head.h"
#include "format/text/json_rows.h"
#include "format/text/reader.h"
#include "format/text/source.h"
#include "format/text/type_guess.h"
#include "model/value_text.h"

/* What has been seen of one column. */
struct shape {
    struct slice name;
    enum json_kind kind; /* JSON_NULL until a value comes; JSON_STRING for any scalar */
    struct type_guess guess;
    VECTOR(struct shape *) children; /* the members, or the one element */
    struct map by_name;
    bool is_nameless; /* in every header: it is dropped unless it has a value */
    size_t input;     /* the last one whose header named it */
    struct {
        const char *unit; /* "line" or "row"; NULL if there is none */
        int64_t number;
    } ambiguous; /* the first date like 03/04/2026 */
};

struct inference {
    struct arena arena; /* owns the shapes and their names */
    struct shape root;
    size_t shape_count, input;
    bool has_rows;
    int64_t json_rows; /* whole ones, in the input at hand */

    /* For the CSV at hand. */
    VECTOR(struct shape *) fields;
    char separator;
    struct buffer scratch;
};

static void shape_free(struct shape *shape)
{
    for (size_t i = 0; i < shape->children.count; i++)
        shape_free(shape->children.items[i]);
    free(shape->children.items);
    map_free(&shape->by_name);
}

static void inference_free(struct inference *inference)
{
    shape_free(&inference->root);
    arena_free(&inference->arena);
    free(inference->fields.items);
    buffer_free(&inference->scratch);
}

static struct shape *need_child(struct inference *inference, struct shape *parent,
                                struct slice name, struct error *err)
{
    struct shape *child = map_get(&parent->by_name, name);
    if (child)
        return child;
    if (!name.size || memchr(name.data, '\0', name.size)) {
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
    child->name = (struct slice){arena_copy(&inference->arena, name), name.size};
    VECTOR_PUSH(&parent->children, child);
    map_put(&parent->by_name, child->name, child);
    return child;
}

static int see_kind(struct shape *shape, enum json_kind kind, struct error *err)
{
    if (shape->kind == JSON_NULL)
        shape->kind = kind;
    if (shape->kind == kind)
        return 0;
    return error_set(err, EINVAL, "this is %s, but it was %s in an earlier row; no type holds both",
                     kind == JSON_STRING ? "a single value" : json_kind_name(kind),
                     shape->kind == JSON_STRING ? "a single value" : json_kind_name(shape->kind));
}

/* A later input may spell an earlier one's column in another letter case. */
static struct shape *need_csv_column(struct inference *inference, struct slice name,
                                     struct error *err)
{
    struct shape *root = &inference->root, *shape = map_get(&root->by_name, name);
    for (size_t i = 0; !shape && inference->input > 1 && i < root->children.count; i++) {
        struct shape *other = root->children.items[i];
        if (other->input < inference->input && utf8_equal_ignoring_case(other->name, name))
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

static int start_csv(void *context, const struct csv_record *header, char separator, int64_t line,
                     struct error *err)
{
    struct inference *inference = context;
    inference->separator = separator;
    inference->fields.count = 0;
    for (size_t i = 0; i < header->fields.count; i++) {
        const struct csv_field *field = &header->fields.items[i];
        struct slice name = field->quoted ? field->text : slice_trim(field->text);
        struct csv_spare_name spare = csv_spare_name(i);
        bool is_nameless = !slice_trim(name).size;
        size_t known = inference->shape_count;
        struct shape *shape =
            need_csv_column(inference, is_nameless ? slice_of(spare.text) : name, err);
        if (!shape)
            return csv_locate(line, i, NULL, err);
        shape->is_nameless = is_nameless && (shape->is_nameless || inference->shape_count > known);
        VECTOR_PUSH(&inference->fields, shape);
    }
    return 0;
}

static void note_ambiguous_date(struct shape *shape, const char *unit, int64_t number)
{
    if (shape->ambiguous.unit || !type_guess_has_ambiguous_dates(&shape->guess))
        return;
    shape->ambiguous.unit = unit;
    shape->ambiguous.number = number;
}

static int see_csv_row(void *context, const struct csv_record *record, int64_t line,
                       struct error *err)
{
    struct inference *inference = context;
    inference->has_rows = true;
    for (size_t i = 0; i < record->fields.count; i++) {
        struct slice text = record->fields.items[i].text;
        struct shape *shape = inference->fields.items[i];
        if (!text.size)
            continue;
        if (see_kind(shape, JSON_STRING, err) < 0)
            return csv_locate(line, i, shape->name.data, err);
        unsigned forms = shape->guess.forms;
        type_guess_add_cell(&shape->guess, text, inference->separator, &inference->scratch);
        if (shape->guess.forms != forms)
            note_ambiguous_date(shape, "line", line);
    }
    return 0;
}

static int see_json(struct inference *inference, struct shape *shape, struct json_scan *scan,
                    int depth, struct error *err);

static int see_members(struct inference *inference, struct shape *shape, struct json_scan *scan,
                       int depth, struct error *err)
{
    struct slice key;
    int more;
    for (size_t i = 0; (more = json_scan_member(scan, &key, err)) > 0; i++) {
        struct shape *child = i < shape->children.count ? shape->children.items[i] : NULL;
        if ((!child || !slice_equal(child->name, key)) &&
            !(child = need_child(inference, shape, key, err)))
            return -1;
        if (see_json(inference, child, scan, depth + 1, err) < 0)
            return error_wrap(err, "%.100s", child->name.data);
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

/* Seeing the start of a row again, when the rest has come, changes nothing. */
static int see_json(struct inference *inference, struct shape *shape, struct json_scan *scan,
                    int depth, struct error *err)
{
    struct json_token token;
    if (json_token_read(scan, &token, err) < 0)
        return -1;
    if (token.kind == JSON_NULL)
        return 0;
    bool nested = token.kind == JSON_ARRAY || token.kind == JSON_OBJECT;
    if (see_kind(shape, nested ? token.kind : JSON_STRING, err) < 0) {
        scan->at = token.start;
        return -1;
    }
    if (!nested) {
        type_guess_add_json(&shape->guess, token.kind, token.text);
        note_ambiguous_date(shape, "row", inference->json_rows + 1);
        return 0;
    }
    if (depth >= LIMIT_TYPE_DEPTH)
        return error_set(err, EFBIG, "the row nests deeper than the limit of %d levels",
                         LIMIT_TYPE_DEPTH);
    return (token.kind == JSON_ARRAY ? see_items : see_members)(inference, shape, scan, depth, err);
}

static int see_json_row(void *context, struct json_scan *scan, struct error *err)
{
    struct inference *inference = context;
    inference->has_rows = true;
    int result = see_json(inference, &inference->root, scan, 0, err);
    inference->json_rows += result == 0;
    return result;
}

static struct type type_of_shape(const struct shape *shape, struct arena *arena)
{
    if (shape->kind != JSON_ARRAY && shape->kind != JSON_OBJECT) {
        if (shape->ambiguous.unit && type_guess_has_ambiguous_dates(&shape->guess))
            log_warning("%s %" PRId64 ", column %s: a date is ambiguous, as the day or the month "
                        "may come first, so the column is kept as text; write dates as YYYY-MM-DD",
                        shape->ambiguous.unit, shape->ambiguous.number,
                        excerpt_of(shape->name).text);
        return type_guess_result(&shape->guess);
    }
    struct type type = {.kind = shape->kind == JSON_ARRAY ? TYPE_LIST : TYPE_STRUCT};
    type.fields = ARENA_NEW(arena, struct field, MAX(shape->children.count, 2));
    for (size_t i = 0; i < shape->children.count; i++) {
        const struct shape *child = shape->children.items[i];
        if (!child->is_nameless || child->guess.forms)
            type.fields[type.field_count++] =
                (struct field){.name = child->name.data, .type = type_of_shape(child, arena)};
    }
    if (!type.field_count) {
        /* Parquet has no empty struct, but {} is also a map. */
        type.kind = TYPE_MAP;
        type.field_count = 2;
        type.fields[0] = (struct field){.name = "key", .required = true, .type.kind = TYPE_STRING};
        type.fields[1] = (struct field){.name = "value", .type.kind = TYPE_STRING};
    }
    return type;
}

static struct text_source *begin_input(struct inference *inference, const char *name)
{
    static const struct row_handler handler = {start_csv, see_csv_row, see_json_row};
    inference->root.kind = JSON_OBJECT;
    inference->input++;
    inference->json_rows = 0;
    return text_source_new(&handler, inference, NULL, name);
}

static int feed_source(void *source, struct slice bytes, struct error *err)
{
    return text_source_feed(source, bytes, err);
}

int text_check_start(struct slice head, const char *name, struct error *err)
{
    SCOPED(inference_free) struct inference inference = {0};
    AUTO(text_source_free) struct text_source *source = begin_input(&inference, name);
    return text_source_feed(source, head, err);
}

struct schema *text_infer_schema(struct spool *const *inputs, const char *const *names,
                                 size_t count, struct error *err)
{
    SCOPED(inference_free) struct inference inference = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = names ? names[i] : NULL;
        AUTO(text_source_free) struct text_source *source = begin_input(&inference, name);
        if (spool_send(inputs[i], (struct sink){feed_source, source}, err) < 0 ||
            text_source_finish(source, err) < 0) {
            if (name && count > 1)
                error_prepend(err, "%s", name);
            return NULL;
        }
    }
    struct type root = type_of_shape(&inference.root, &inference.arena);
    if (!inference.has_rows || root.kind != TYPE_STRUCT) {
        error_fill(err, EINVAL,
                   "the input has no %s to infer a new table's schema from; send a header and "
                   "rows, or a create action",
                   inference.has_rows ? "columns" : "rows");
        return NULL;
    }
    type_assign_ids(&root, &(int32_t){0});
    AUTO(schema_unref) struct schema *schema = schema_new(&root);
    return schema_check(schema, err) < 0 ? NULL : TAKE(schema);
}
