#include "format/text/slot.h"

#include "format/text/json_rows.h"
#include "model/default_value.h"
#include "model/value_text.h"

#define MOST_WEIGHT (4 * LIMIT_LINE_BYTES)

void slot_init(struct slot *slot, const struct field *field, struct column *column)
{
    const struct type *type = column->type;
    *slot = (struct slot){.field = field, .column = column, .name = slice_of(field->name)};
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

int slot_work_add(struct slot_work *work, size_t weight, struct error *err)
{
    work->weight += weight;
    if (work->weight <= (size_t)MOST_WEIGHT)
        return 0;
    return error_set(err, EFBIG, "the row takes more than the limit of %d MiB in memory",
                     (int)(MOST_WEIGHT / MIB));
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
    int index = type_match_name(slot->column->type, key, err);
    return index < 0 ? NULL : &slot->children[index];
}

static int add_members(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                       struct error *err)
{
    size_t row = slot->column->length, expected = 0;
    struct slice key;
    int more;
    while ((more = json_scan_member(scan, &key, err)) > 0) {
        struct slot *child = find_child(slot, key, expected, err);
        if (!child)
            return -1;
        if (child->column->length > row)
            return error_set(err, EINVAL, "the column %s is given twice", excerpt_of(key).text);
        if (slot_add_json(child, scan, work, err) < 0)
            return error_wrap(err, "%.100s", child->field->name);
        expected = child - slot->children + 1;
    }
    for (size_t i = 0; more == 0 && i < slot->column->child_count; i++)
        if (slot->children[i].column->length == row)
            more = slot_add_missing(&slot->children[i], err);
    return more;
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
    if (value_parse(&value, slot->column->type, text, &work->scratch, err) < 0)
        return -1;
    column_append_value(slot->column, &value);
    return 0;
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

int slot_add_json(struct slot *slot, struct json_scan *scan, struct slot_work *work,
                  struct error *err)
{
    const struct type *type = slot->column->type;
    struct json_token token;
    if (json_token_read(scan, &token, err) < 0)
        return -1;
    int result = token.kind == JSON_NULL ? slot_add_null(slot, err)
                                         : value_check_json_kind(type, token.kind, err);
    if (result == 0 && token.kind != JSON_NULL && !type_is_nested(type))
        result = add_text(slot, token.text, work, err);
    if (result < 0)
        scan->at = token.start;
    if (result < 0 || token.kind == JSON_NULL || !type_is_nested(type))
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
