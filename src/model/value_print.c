/* Prints a value of any primitive type. */
#include <math.h>

#include "model/geometry.h"
#include "model/moment_text.h"
#include "model/value_text.h"
#include "model/variant.h"

static void write_uuid(struct buffer *out, struct slice bytes)
{
    for (size_t i = 0; i < bytes.size; i += 2) {
        if (i >= 4 && i <= 10)
            buffer_add_char(out, '-');
        buffer_add_hex(out, (struct slice){bytes.data + i, MIN(2, bytes.size - i)});
    }
}

static char *print_scalar(char *at, const struct type *type, const struct value *value)
{
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return stpcpy(at, value->integer ? "true" : "false");
    case TYPE_INT:
    case TYPE_LONG:
        return print_integer(at, value->integer);
    case TYPE_FLOAT:
        return print_float(at, (float)value->real);
    case TYPE_DOUBLE:
        return print_double(at, value->real);
    case TYPE_DECIMAL:
        return print_decimal(at, value->decimal, type->scale);
    default:
        return type_is_moment(type) ? print_moment(at, type->kind, value->integer) : at;
    }
}

void value_write_text(struct buffer *out, const struct type *type, const struct value *value)
{
    if (type->kind == TYPE_STRING) {
        buffer_add_slice(out, value->bytes);
    } else if (type->kind == TYPE_UUID) {
        write_uuid(out, value->bytes);
    } else if (type->kind == TYPE_FIXED || type->kind == TYPE_BINARY) {
        buffer_add_hex(out, value->bytes);
    } else if (type->kind == TYPE_VARIANT) {
        variant_write_json(out, value->bytes);
    } else if (type_is_geospatial(type)) {
        geometry_write_text(out, value->bytes);
    } else {
        char *end = print_scalar(buffer_reserve(out, PRINT_ROOM), type, value);
        out->size = end - out->data;
    }
}

static bool is_bare_in_json(const struct type *type, const struct value *value)
{
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return isfinite(value->real);
    return type->kind == TYPE_BOOLEAN || type->kind == TYPE_INT || type->kind == TYPE_LONG ||
           type->kind == TYPE_VARIANT;
}

void value_write_json(struct buffer *out, const struct type *type, const struct value *value)
{
    if (value->is_null) {
        buffer_add_text(out, "null");
    } else if (type->kind == TYPE_STRING) {
        json_write_string(out, value->bytes);
    } else if (is_bare_in_json(type, value)) {
        value_write_text(out, type, value);
    } else {
        buffer_add_char(out, '"');
        value_write_text(out, type, value);
        buffer_add_char(out, '"');
    }
}
