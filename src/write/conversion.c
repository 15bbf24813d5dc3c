#include "write/conversion.h"

#include "format/text/render.h"
#include "format/text/slot.h"
#include "format/text/type_guess.h"
#include "model/cast.h"

bool column_has_value(const struct column *column)
{
    return column->nulls.size ? memchr(column->nulls.data, 0, column->length) != NULL
                              : column->length > 0;
}

static bool has_null(const struct column *column, const struct column *around)
{
    for (size_t row = 0; row < column->length; row++)
        if (column_is_null(column, row) && !(around && column_is_null(around, row)))
            return true;
    return false;
}

static int convert_children(const struct column *in, struct column *out,
                            const struct read_options *options, struct error *err)
{
    bool is_struct = in->type->kind == TYPE_STRUCT;
    for (size_t i = 0; is_struct && i < in->child_count; i++) {
        const char *name = in->type->fields[i].name;
        bool is_in_place = i < out->child_count && text_equal(out->type->fields[i].name, name);
        if (!is_in_place && type_index_of_name(out->type, name) < 0 &&
            column_has_value(&in->children[i]))
            return error_set(err, EINVAL, "the values of '%s' would be lost", name);
    }
    for (size_t i = 0; i < out->child_count; i++) {
        const struct field *field = &out->type->fields[i];
        bool is_in_place = !is_struct || (i < in->child_count &&
                                          text_equal(in->type->fields[i].name, field->name));
        int source = is_in_place ? (int)i : type_index_of_name(in->type, field->name);
        if (source < 0)
            column_append_nulls(&out->children[i], in->length);
        else if (column_convert(&in->children[source], &out->children[i], options, err) < 0)
            return error_wrap(err, "%.100s", field->name);
        if (field->required && has_null(&out->children[i], is_struct ? in : NULL))
            return error_set(err, EINVAL, "'%s' is required, but would be null", field->name);
    }
    out->offsets.size = 0;
    buffer_add_slice(&out->offsets, buffer_slice(&in->offsets));
    buffer_add_slice(&out->nulls, buffer_slice(&in->nulls));
    out->length = in->length;
    return 0;
}

static bool has_leading_zero(struct slice text)
{
    text = slice_trim(text);
    return text.size > 1 && text.data[0] == '0' && is_digit(text.data[1]);
}

static int convert_through_text(const struct column *in, struct column *out,
                                const struct read_options *options, struct error *err)
{
    struct field field = {.name = ""};
    SCOPED(slot_free) struct slot slot;
    slot_init(&slot, &field, out);
    SCOPED(read_report_free) struct read_report report = {0};
    SCOPED(slot_work_free)
    struct slot_work work = {.cells = {.options = options, .separator = ',', .is_settled = true},
                             .report = &report,
                             .root = &slot};
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t row = 0; row < in->length; row++) {
        text.size = work.weight = 0;
        if (!column_is_null(in, row))
            render_value(&text, in, row);
        struct csv_field cell = {buffer_slice(&text), .quoted = !column_is_null(in, row)};
        if (type_is_number(out->type) && has_leading_zero(cell.text))
            return error_set(err, EINVAL, "%s would lose its leading zeros",
                             excerpt_of(cell.text).text);
        if (slot_add_field(&slot, &cell, &work, err) < 0 || slot_check_keys(&work, err) < 0)
            return -1;
    }
    return 0;
}

/* Elsewhere a number becomes the nearest float or double, but here none may change. */
static int check_digits(const struct column *in, const struct type *to, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    for (size_t row = 0; row < in->length; row++) {
        text.size = 0;
        if (!column_is_null(in, row))
            render_value(&text, in, row);
        if (!text_survives_real(buffer_slice(&text), to->kind))
            return error_set(err, EINVAL, "%s has more digits than a %s keeps",
                             excerpt_of(buffer_slice(&text)).text, type_text(to).text);
    }
    return 0;
}

int column_convert(const struct column *in, struct column *out, const struct read_options *options,
                   struct error *err)
{
    const struct type *from = in->type, *to = out->type;
    if (type_equal(from, to)) {
        column_append_range(out, in, 0, in->length);
        return 0;
    }
    if (!column_has_value(in)) {
        column_append_nulls(out, in->length);
        return 0;
    }
    if (type_is_nested(from) && from->kind == to->kind)
        return convert_children(in, out, options, err);
    if ((to->kind == TYPE_FLOAT || to->kind == TYPE_DOUBLE) &&
        value_class_of(from) != VALUE_INTEGER && check_digits(in, to, err) < 0)
        return -1;
    bool is_cast = !type_is_nested(from) && !type_is_nested(to) && cast_is_possible(from, to) &&
                   (from->kind != TYPE_STRING || to->kind == TYPE_BINARY);
    if (!is_cast && value_class_of(from) != VALUE_BYTES && value_class_of(to) == VALUE_BYTES &&
        to->kind != TYPE_STRING && !type_is_nested(to) && !type_is_nested(from))
        return error_set(err, EINVAL, "no %s is a %s", type_text(from).text, type_text(to).text);
    if (!is_cast)
        return convert_through_text(in, out, options, err);
    SCOPED(column_free) struct column copy;
    column_init(&copy, from);
    column_append_range(&copy, in, 0, in->length);
    size_t row;
    return cast_column(&copy, out, &row, err) < 0 ? -1 : cast_check_values(out, &row, err);
}
