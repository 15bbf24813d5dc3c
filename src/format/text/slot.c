#include "format/text/slot.h"

#include <inttypes.h>

#include "format/text/column_names.h"
#include "format/text/json_rows.h"
#include "model/default_value.h"
#include "model/value_text.h"
#include "model/variant_builder.h"

#define MOST_WEIGHT (4 * LIMIT_LINE_BYTES)
#define MOST_UNKNOWN 1000

void slot_init(struct slot *slot, const struct field *field, struct column *column)
{
    const struct type *type = column->type;
    *slot = (struct slot){.field = field, .column = column, .name = slice_of(field->name)};
    slot->kind = type->kind;
    slot->width = type_width(type);
    slot->weight = 1 + MAX(slot->width, sizeof(uint32_t));
    if (type->field_count)
        slot->children = mem_zalloc(type->field_count, sizeof *slot->children);
    for (size_t i = 0; i < type->field_count; i++) {
        slot_init(&slot->children[i], &type->fields[i], &column->children[i]);
        slot->weight += type->kind == TYPE_STRUCT ? slot->children[i].weight : 0;
    }
}

void slot_free(struct slot *slot)
{
    for (size_t i = 0; i < slot->column->child_count; i++)
        slot_free(&slot->children[i]);
    free(slot->children);
    map_free(&slot->by_name);
    column_free(&slot->fallback);
}

void slot_work_free(struct slot_work *work)
{
    buffer_free(&work->scratch);
    cell_reader_free(&work->cells);
    strings_free(&work->unknown);
}

bool slot_habits_held(const struct slot *slot, const struct cell_reader *cells)
{
    for (size_t i = 0; i < slot->column->child_count; i++)
        if (!slot_habits_held(&slot->children[i], cells))
            return false;
    return cell_habits_held(cells, &slot->habits, slot->column->type);
}

void slot_settle(struct slot *slot)
{
    slot->has_warned = false;
    for (size_t i = 0; i < slot->column->child_count; i++)
        slot_settle(&slot->children[i]);
}

int slot_check_keys(struct slot_work *work, struct error *err)
{
    if (!work->unknown.count)
        return 0;
    SCOPED(strings_free) struct strings unknown = work->unknown;
    work->unknown = (struct strings){0};
    return column_names_refuse(&unknown, work->root->column->type, err);
}

int slot_work_add(struct slot_work *work, size_t weight, struct error *err)
{
    work->weight += weight;
    if (work->weight <= (size_t)MOST_WEIGHT)
        return 0;
    return error_set(err, EFBIG, "the row takes more than the limit of %d MiB in memory",
                     (int)(MOST_WEIGHT / MIB));
}

bool slot_parse_plain(const struct slot *slot, struct slice text, void *out)
{
    const struct type *type = slot->column->type;
    struct value value;
    switch (slot->kind) {
    case TYPE_DOUBLE:
        return slot->habits.takes_points && !parse_real(text, false, out);
    case TYPE_DECIMAL:
        return slot->habits.takes_points && !parse_decimal(text, type->precision, type->scale, out);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
    case TYPE_DATE:
        if (text.size < ISO_DATE_BYTES || text.data[4] != '-' || text.data[7] != '-')
            return false;
        /* fall through */
    case TYPE_BOOLEAN:
        if (value_try_parse(&value, type, text, NULL))
            return false;
        memcpy(out, &value.integer, sizeof value.integer);
        return true;
    default:
        return false;
    }
}

int slot_add_null(struct slot *slot, struct error *err)
{
    if (slot->field->required)
        return error_set(err, EINVAL, "a value is required, but this is null");
    column_append_nulls(slot->column, 1);
    return 0;
}

int slot_add_missing(struct slot *slot, struct error *err)
{
    if (!slot->field->write_default) {
        if (slot->field->required)
            return error_set(err, EINVAL, "the required column %s is missing",
                             excerpt_of(slot->name).text);
        return slot_add_null(slot, err);
    }
    if (!slot->fallback.type) {
        column_init(&slot->fallback, slot->column->type);
        if (default_append(&slot->fallback, slot->field, DEFAULT_WRITE, err) < 0)
            return -1;
    }
    column_append_range(slot->column, &slot->fallback, 0, 1);
    return 0;
}

/* `expected` is the child after the last one found, as keys mostly come in order. */
static struct slot *find_child(struct slot *slot, struct slice key, size_t expected,
                               struct error *err)
{
    size_t count = slot->column->child_count;
    if (expected < count && slice_equal(key, slot->children[expected].name))
        return &slot->children[expected];
    for (size_t i = slot->by_name.count; i < count; i++)
        map_put(&slot->by_name, slot->children[i].name, &slot->children[i]);
    struct slot *child = map_get(&slot->by_name, key);
    if (child)
        return child;
    int index = type_match_name(slot->column->type, key.size ? key : SLICE(NAME_OF_EMPTY_KEY), err);
    return index < 0 ? NULL : &slot->children[index];
}

/* Puts the dotted name of `wanted`, and a dot, in `out`. */
static bool find_path(const struct slot *slot, const struct slot *wanted, struct buffer *out)
{
    size_t start = out->size;
    for (size_t i = 0; slot != wanted && i < slot->column->child_count; i++) {
        buffer_printf(out, "%s.", slot->children[i].field->name);
        if (find_path(&slot->children[i], wanted, out))
            return true;
        out->size = start;
    }
    return slot == wanted;
}

static int pass_unknown(const struct slot *slot, struct slice key, struct json_scan *scan,
                        struct slot_work *work, struct error *err)
{
    if (!column_name_is_unknown(err))
        return -1;
    SCOPED(buffer_free) struct buffer path = {0};
    if (work->unknown.count < MOST_UNKNOWN && find_path(work->root, slot, &path)) {
        buffer_add_slice(&path, utf8_truncate(key, 100));
        if (!strings_contain(&work->unknown, buffer_text(&path)))
            strings_add(&work->unknown, buffer_text(&path));
    }
    return json_value_skip(scan, err);
}

static int add_missing_members(struct slot *slot, size_t row, struct slot_work *work,
                               struct error *err)
{
    bool marks = slot == work->root && work->cells.options->marks_absent;
    for (size_t i = 0; i < slot->column->child_count; i++) {
        struct slot *child = &slot->children[i];
        bool is_absent = child->column->length == row;
        if (marks)
            buffer_add_char(&work->report->absent, (char)is_absent);
        /* A misspelt key is the likelier fault. */
        if (is_absent && (marks || work->unknown.count))
            column_append_nulls(child->column, 1);
        else if (is_absent && slot_add_missing(child, err) < 0)
            return -1;
    }
    return 0;
}

static int add_members(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                       struct error *err)
{
    size_t row = slot->column->length, expected = 0;
    struct slice key;
    int more;
    while ((more = json_scan_member(scan, &key, err)) > 0) {
        struct slot *child = find_child(slot, key, expected, err);
        if (!child && pass_unknown(slot, key, scan, work, err) < 0)
            return -1;
        if (!child)
            continue;
        if (child->column->length > row)
            return error_set(err, EINVAL, "the column %s is given twice", excerpt_of(key).text);
        if (slot_add_json(child, scan, work, err) < 0)
            return error_wrap(err, "%.100s", child->field->name);
        expected = child - slot->children + 1;
    }
    return more < 0 ? -1 : add_missing_members(slot, row, work, err);
}

static int add_items(struct slot *element, struct json_scan *scan, struct slot_work *work,
                     struct error *err)
{
    int more;
    while ((more = json_scan_item(scan, err)) > 0)
        if (slot_work_add(work, element->weight, err) < 0 ||
            slot_add_json(element, scan, work, err) < 0)
            return -1;
    return more;
}

static int add_text(struct slot *slot, struct slice text, struct slot_work *work, struct error *err)
{
    if (slot_add_quickly(slot, text))
        return 0;
    struct value value;
    if (cell_read(&work->cells, &slot->habits, &value, slot->column->type, text, err) < 0)
        return -1;
    if (value.is_null)
        return slot_add_null(slot, err);
    column_append_value(slot->column, &value);
    return 0;
}

int slot_add_field(struct slot *slot, const struct csv_field *field, struct slot_work *work,
                   struct error *err)
{
    const struct type *type = slot->column->type;
    if (cell_is_null(type, field) || cell_is_stated_null(work->cells.options, type, field))
        return slot_add_null(slot, err);
    return (type_is_nested(type) ? slot_add_json_text : add_text)(slot, field->text, work, err);
}

/* A bare number has one meaning, whatever the strings of its column look like. */
static int add_number(struct slot *slot, struct slice text, struct slot_work *work,
                      struct error *err)
{
    struct value value;
    if (slot_add_quickly(slot, text))
        return 0;
    if (value_try_parse(&value, slot->column->type, text, &work->scratch))
        return add_text(slot, text, work, err);
    column_append_value(slot->column, &value);
    return 0;
}

/* Adds the object or array at the cursor to a column of strings, without its white space. */
static int add_as_json_text(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                            struct error *err)
{
    bool is_meant = text_equal(slot->field->doc, JSON_TEXT_DOC);
    if (!is_meant && !work->cells.options->evolve)
        return error_set(err, EINVAL,
                         "%s is not a valid string; with evolve, or in a column whose doc is "
                         "\"" JSON_TEXT_DOC "\", it is kept as its text",
                         json_kind_name(*scan->at == '[' ? JSON_ARRAY : JSON_OBJECT));
    const char *at = scan->at;
    if (json_value_skip(scan, err) < 0)
        return -1;
    if (!is_meant && !slot->has_warned)
        read_report_warn(work->report,
                         "line %" PRId64
                         ", column %s: objects and arrays are kept there as JSON text",
                         work->line, excerpt_of(slot->name).text);
    slot->has_warned = true;
    work->scratch.size = 0;
    for (bool quoted = false; at < scan->at; at++) {
        quoted ^= *at == '"';
        if (*at == '\\')
            buffer_add_char(&work->scratch, *at++);
        if (quoted || (uint8_t)*at > ' ')
            buffer_add_char(&work->scratch, *at);
    }
    return add_text(slot, buffer_slice(&work->scratch), work, err);
}

static int add_scalar(struct slot *slot, const struct json_token *token, struct slot_work *work,
                      struct error *err)
{
    const struct read_options *options = work->cells.options;
    if (token->kind == JSON_NULL ||
        (options->nulls.count && read_options_is_null(options, token->text)))
        return slot_add_null(slot, err);
    /* pandas writes NaN for a missing value of any type. */
    bool is_nan = token->kind == JSON_NUMBER && token->text.data[0] == 'N';
    if (!(is_nan && type_is_moment(slot->column->type)) &&
        value_check_json_kind(slot->column->type, token->kind, err) < 0)
        return -1;
    return (token->kind == JSON_NUMBER ? add_number : add_text)(slot, token->text, work, err);
}

static int compare_keys(const void *a, const void *b)
{
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

/* Keys are compared as values: "1" and "01" are one int. */
static bool has_equal_keys(const struct column *keys, size_t first, struct buffer *scratch)
{
    size_t count = keys->length - first;
    if (count < 2)
        return false;
    AUTO(free) struct slice *sorted = mem_zalloc(count, sizeof *sorted);
    scratch->size = 0;
    for (size_t i = 0; i < count; i++) {
        size_t start = scratch->size;
        column_add_key(scratch, keys, first + i);
        sorted[i].size = scratch->size - start;
    }
    for (size_t i = 0, start = 0; i < count; start += sorted[i++].size)
        sorted[i].data = scratch->data + start;
    qsort(sorted, count, sizeof *sorted, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (slice_equal(sorted[i - 1], sorted[i]))
            return true;
    return false;
}

static int add_entries(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                       struct error *err)
{
    struct slot *keys = &slot->children[0], *values = &slot->children[1];
    size_t first = keys->column->length;
    bool nested = type_is_nested(keys->column->type);
    struct slice key;
    int more;
    while ((more = json_scan_member(scan, &key, err)) > 0)
        if (slot_work_add(work, keys->weight + values->weight, err) < 0 ||
            (nested ? slot_add_json_text : add_text)(keys, key, work, err) < 0 ||
            slot_add_json(values, scan, work, err) < 0)
            return -1;
    if (more == 0 && has_equal_keys(keys->column, first, &work->scratch))
        return error_set(err, EINVAL, "the map has a key twice");
    return more;
}

/* A required variant takes JSON's null as a value. */
static int add_variant(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                       struct error *err)
{
    enum json_kind kind;
    work->scratch.size = 0;
    if (json_scan_peek(scan, &kind, err) < 0 || variant_from_json(&work->scratch, scan, err) < 0)
        return -1;
    column_append_value(slot->column,
                        &(struct value){.is_null = kind == JSON_NULL && !slot->field->required,
                                        .bytes = buffer_slice(&work->scratch)});
    return 0;
}

int slot_add_json(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                  struct error *err)
{
    const struct type *type = slot->column->type;
    if (type->kind == TYPE_VARIANT)
        return add_variant(slot, scan, work, err);
    struct json_token token;
    if (json_token_read(scan, &token, err) < 0)
        return -1;
    bool is_nested = token.kind == JSON_ARRAY || token.kind == JSON_OBJECT;
    if (is_nested && type->kind == TYPE_STRING) {
        scan->at = token.start;
        return add_as_json_text(slot, scan, work, err);
    }
    int result = is_nested ? value_check_json_kind(type, token.kind, err)
                           : add_scalar(slot, &token, work, err);
    if (result < 0)
        scan->at = token.start;
    if (result < 0 || !is_nested)
        return result;

    if (type->kind == TYPE_STRUCT)
        result = add_members(slot, scan, work, err);
    else if (type->kind == TYPE_LIST)
        result = add_items(&slot->children[0], scan, work, err);
    else
        result = add_entries(slot, scan, work, err);
    if (result == 0)
        column_end_nested(slot->column);
    return result;
}

int slot_add_json_text(struct slot *slot, struct slice text, struct slot_work *work,
                       struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(text);
    if (slot_add_json(slot, &scan, work, err) < 0 || json_scan_end(&scan, err) < 0)
        return error_wrap(err, "in the JSON %s", excerpt_of(text).text);
    return 0;
}
