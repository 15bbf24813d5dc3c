#include "format/text/shape.h"

#include <inttypes.h>

#include "format/text/slot.h"

void shape_free(struct shape *shape)
{
    for (size_t i = 0; i < shape->children.count; i++)
        shape_free(shape->children.items[i]);
    free(shape->children.items);
    map_free(&shape->by_name);
}

void shape_know(struct shape *shape, const struct type *type)
{
    shape->known = type;
    bool is_tried = type && !type_is_nested(type) && type->kind != TYPE_STRING;
    shape->widened = is_tried ? *type : (struct type){.kind = TYPE_UNKNOWN};
}

void shape_try_known(struct shape *shape, struct slice text, struct cell_reader *cells)
{
    struct type *type = &shape->widened, widest = type_widest(type);
    struct value value;
    struct error ignored;
    if (type->kind == TYPE_UNKNOWN || !slice_trim(text).size)
        return;
    if (cell_read(cells, &shape->habits, &value, &widest, text, &ignored) < 0)
        type->kind = TYPE_UNKNOWN;
    else if (value.is_null)
        return;
    else if ((type->kind == TYPE_INT && value.integer != (int32_t)value.integer) ||
             (type->kind == TYPE_FLOAT && !double_survives_float(value.real)))
        *type = widest;
    while (type->kind == TYPE_DECIMAL && !decimal_fits(value.decimal, type->precision))
        type->precision++;
}

struct summary {
    const struct read_options *options;
    struct arena *arena;
    struct read_report *report;
    struct order_evidence orders; /* of the columns */
    struct buffer path;
};

/* An element has no doc, so it is the field around it that becomes JSON text. */
static int64_t mixed_line_of(const struct shape *shape)
{
    if (shape->mixed_line || shape->kind != JSON_ARRAY)
        return shape->mixed_line;
    return mixed_line_of(shape->children.items[0]);
}

static struct type type_of(const struct shape *shape, struct summary *summary);

static struct field field_of(const struct shape *shape, struct summary *summary)
{
    struct field field = {.name = arena_copy(summary->arena, shape->name.distinct)};
    size_t outer = summary->path.size;
    buffer_printf(&summary->path, "%s%s", outer ? "." : "", field.name);
    if (shape->place && !shape->known)
        column_name_warn(&shape->name, shape->place, summary->report);
    int64_t mixed_line = mixed_line_of(shape);
    if (mixed_line && !shape->known)
        read_report_warn(summary->report,
                         "line %" PRId64 ", column %s: its values have different shapes, so "
                         "objects and arrays are kept there as JSON text",
                         mixed_line, excerpt_of(buffer_slice(&summary->path)).text);
    field.doc = mixed_line ? JSON_TEXT_DOC : NULL;
    field.type = mixed_line ? (struct type){.kind = TYPE_STRING} : type_of(shape, summary);
    summary->path.size = outer;
    return field;
}

static struct type type_of_scalars(const struct shape *shape, struct summary *summary)
{
    if (!shape->guess.forms)
        return (struct type){.kind = TYPE_UNKNOWN};
    if (shape->widened.kind != TYPE_UNKNOWN)
        return shape->widened;
    if (!shape->known)
        type_guess_warn(&shape->guess, summary->options, buffer_slice(&summary->path),
                        summary->report);
    summary->orders.shows[type_guess_date_order(&shape->guess, summary->options)] = true;
    return type_guess_result(&shape->guess, summary->options);
}

static struct type type_of(const struct shape *shape, struct summary *summary)
{
    if (shape->kind != JSON_ARRAY && shape->kind != JSON_OBJECT)
        return type_of_scalars(shape, summary);
    struct type type = {.kind = shape->kind == JSON_ARRAY ? TYPE_LIST : TYPE_STRUCT};
    type.fields = ARENA_NEW(summary->arena, struct field, shape->children.count + 1);
    if (type.kind == TYPE_STRUCT && shape->known && shape->known->kind == TYPE_MAP) {
        type.kind = TYPE_MAP;
        type.fields[type.field_count++] = field_copy(&shape->known->fields[0], summary->arena);
    }
    for (size_t i = 0; i < shape->children.count; i++) {
        const struct shape *child = shape->children.items[i];
        if (!child->is_optional || child->guess.forms)
            type.fields[type.field_count++] = field_of(child, summary);
    }
    return type;
}

struct type shape_type(const struct shape *root, const struct read_options *options,
                       struct arena *arena, struct read_report *report)
{
    struct summary summary = {.options = options, .arena = arena, .report = report};
    struct type type = type_of(root, &summary);
    buffer_free(&summary.path);
    report->date_order = order_settle(&summary.orders, &(struct read_options){0});
    return type;
}
