#include "model/cast.h"

#include <math.h>

#include "base/clock.h"
#include "model/geometry.h"
#include "model/value_text.h"

static bool is_timestamp(const struct type *type)
{
    return type->kind >= TYPE_TIMESTAMP && type->kind <= TYPE_TIMESTAMPTZ_NS;
}

static bool is_bytes(const struct type *type)
{
    return (type->kind >= TYPE_STRING && type->kind <= TYPE_BINARY) || type_is_geospatial(type);
}

/* Of a date or a timestamp; 0 for other types. */
static int64_t ticks_per_day(const struct type *type)
{
    if (type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS)
        return MICROS_PER_DAY * 1000;
    return is_timestamp(type) ? MICROS_PER_DAY : type->kind == TYPE_DATE;
}

bool cast_is_promotion(const struct type *from, const struct type *to)
{
    if (type_is_geospatial(to))
        return from->kind == TYPE_BINARY || type_is_geospatial(from);
    if (type_is_geospatial(from))
        return to->kind == TYPE_BINARY;
    if (is_bytes(from) && is_bytes(to))
        return !type_width(from) || !type_width(to) || type_width(from) == type_width(to);
    /* Some writers leave out the annotation of a date or a time. */
    bool is_unannotated = (from->kind == TYPE_INT && to->kind == TYPE_DATE) ||
                          (from->kind == TYPE_LONG && (to->kind == TYPE_TIME || is_timestamp(to)));
    return type_promotes_to(from, to) || is_unannotated ||
           (ticks_per_day(from) && is_timestamp(to));
}

bool cast_is_narrowing(const struct type *from, const struct type *to)
{
    return (from->kind == TYPE_DECIMAL && to->kind == TYPE_DECIMAL) || type_promotes_to(to, from);
}

bool cast_drop_nanoseconds(struct column *column, const struct type *to)
{
    if (!is_timestamp(to) || ticks_per_day(column->type) <= ticks_per_day(to))
        return false;
    int64_t *values = (void *)column->values.data;
    bool changed = false;
    for (size_t i = 0; i < column->length; i++) {
        int64_t micros = floor_div(values[i], 1000);
        changed |= values[i] % 1000 != 0;
        /* The very lowest has no whole microsecond below it, and then fails the cast. */
        if (micros > INT64_MIN / 1000)
            values[i] = micros * 1000;
    }
    return changed;
}

bool cast_is_possible(const struct type *from, const struct type *to)
{
    if (type_is_geospatial(to))
        return from->kind == TYPE_STRING || from->kind == TYPE_BINARY || type_equal(from, to);
    if (is_bytes(from) && is_bytes(to))
        return cast_is_promotion(from, to);
    return from->kind == to->kind || from->kind == TYPE_STRING ||
           (type_is_number(from) && type_is_number(to)) ||
           (ticks_per_day(from) && ticks_per_day(to));
}

/* Whether the same bytes mean the same values. */
static bool shares_layout(const struct type *from, const struct type *to)
{
    if (type_width(from) != type_width(to))
        return false;
    if (from->kind == TYPE_DECIMAL && to->kind == TYPE_DECIMAL)
        return from->scale == to->scale;
    if (is_timestamp(from) && is_timestamp(to))
        return ticks_per_day(from) == ticks_per_day(to);
    return from->kind == to->kind || cast_is_promotion(from, to);
}

struct caster {
    const struct type *from, *to;
    struct buffer text, scratch;
};

static void caster_free(struct caster *caster)
{
    buffer_free(&caster->text);
    buffer_free(&caster->scratch);
}

/* Reads the value's text as the other type. For a real, that is the shortest decimal for it. */
static bool reread(struct caster *caster, struct value *value, const struct type *from,
                   const struct type *to)
{
    caster->text.size = 0;
    value_write_text(&caster->text, from, value);
    return !value_try_parse(value, to, buffer_slice(&caster->text), &caster->scratch);
}

static bool fits_integer(int128 number, const struct type *type)
{
    int128 highest = type_width(type) == sizeof(int32_t) ? INT32_MAX : INT64_MAX;
    return number <= highest && number >= -highest - 1;
}

static bool scale(int128 *number, int128 multiplier, int128 divisor)
{
    if (multiplier >= divisor)
        return !__builtin_mul_overflow(*number, multiplier / divisor, number);
    divisor /= multiplier;
    bool is_whole = *number % divisor == 0;
    *number /= divisor;
    return is_whole;
}

/* Among ints, longs and decimals. */
static bool cast_exact(struct value *value, int128 number, int from_scale, const struct type *to)
{
    if (from_scale != to->scale &&
        !scale(&number, decimal_power_of_ten(to->scale), decimal_power_of_ten(from_scale)))
        return false;
    if (to->kind == TYPE_DECIMAL) {
        value->decimal = number;
        return decimal_fits(number, to->precision);
    }
    value->integer = (int64_t)number;
    return fits_integer(number, to);
}

static bool cast_to_real(struct caster *caster, struct value *value)
{
    const struct type *from = caster->from, *to = caster->to;
    struct value original = *value;
    if (value_class_of(from) == VALUE_INTEGER) {
        value->real = to->kind == TYPE_FLOAT ? (float)original.integer : (double)original.integer;
        return (int128)value->real == original.integer;
    }
    if (value_class_of(from) == VALUE_REAL &&
        (isnan(value->real) || to->kind == TYPE_DOUBLE || (float)value->real == value->real))
        return true;
    /* 0.1 is no float, but nothing is lost if the nearest one reads as 0.1 again. */
    if (!reread(caster, value, from, to))
        return false;
    struct value back = *value;
    return reread(caster, &back, to, from) && !value_compare(from, &back, &original);
}

static bool cast_number(struct caster *caster, struct value *value)
{
    const struct type *from = caster->from, *to = caster->to;
    if (value_class_of(to) == VALUE_REAL)
        return cast_to_real(caster, value);
    if (value_class_of(from) != VALUE_REAL)
        return cast_exact(value, from->kind == TYPE_DECIMAL ? value->decimal : value->integer,
                          from->scale, to);
    if (to->kind == TYPE_DECIMAL)
        return reread(caster, value, from, to);
    return fabs(value->real) <= 0x1p63 && value->real == floor(value->real) &&
           cast_exact(value, (int128)value->real, 0, to);
}

static bool cast_value(struct caster *caster, struct value *value)
{
    const struct type *from = caster->from, *to = caster->to;
    if (type_is_number(from))
        return cast_number(caster, value);
    if (ticks_per_day(from)) {
        int128 ticks = value->integer;
        bool is_whole = scale(&ticks, ticks_per_day(to), ticks_per_day(from));
        value->integer = (int64_t)ticks;
        return is_whole && fits_integer(ticks, to);
    }
    if (from->kind == TYPE_UUID && to->kind == TYPE_STRING)
        return reread(caster, value, from, to);
    return !type_width(to) || value->bytes.size == type_width(to);
}

static int fail_to_fit(const struct type *from, const struct value *value, const struct type *to,
                       struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    value_write_text(&text, from, value);
    return error_set(err, EINVAL, "%s does not fit the type %s exactly",
                     excerpt_of(buffer_slice(&text)).text, type_text(to).text);
}

static int cast_each(const struct column *in, struct column *out, size_t *row, struct error *err)
{
    SCOPED(caster_free) struct caster caster = {.from = in->type, .to = out->type};
    bool parses = in->type->kind == TYPE_STRING && out->type->kind != TYPE_FIXED;
    for (*row = 0; *row < in->length; ++*row) {
        struct value original = column_get(in, *row), value = original;
        if (!value.is_null && parses) {
            if (value_parse(&value, out->type, original.bytes, &caster.scratch, err))
                return -1;
        } else if (!value.is_null && !cast_value(&caster, &value)) {
            return fail_to_fit(in->type, &original, out->type, err);
        }
        column_append_value(out, &value);
    }
    return 0;
}

static void swap_buffers(struct buffer *a, struct buffer *b)
{
    struct buffer kept = *a;
    *a = *b;
    *b = kept;
}

int cast_column(struct column *in, struct column *out, size_t *row, struct error *err)
{
    if (shares_layout(in->type, out->type)) {
        swap_buffers(&in->values, &out->values);
        swap_buffers(&in->offsets, &out->offsets);
    } else if (in->type->kind == TYPE_INT && out->type->kind == TYPE_LONG) {
        int64_t *values = buffer_extend(&out->values, in->length * sizeof *values);
        for (size_t i = 0; i < in->length; i++)
            values[i] = COLUMN_VALUES(in, int32_t)[i];
    } else if (in->type->kind == TYPE_FLOAT && out->type->kind == TYPE_DOUBLE) {
        double *values = buffer_extend(&out->values, in->length * sizeof *values);
        for (size_t i = 0; i < in->length; i++)
            values[i] = COLUMN_VALUES(in, float)[i];
    } else {
        return cast_each(in, out, row, err);
    }
    swap_buffers(&in->nulls, &out->nulls);
    out->length = in->length;
    return 0;
}

/* The values are UTF-8 if they are so end to end, and none ends inside a character. */
static int check_text(const struct column *column, size_t *row, struct error *err)
{
    const uint32_t *ends = column_offsets(column) + 1;
    size_t valid = utf8_valid_prefix(buffer_slice(&column->values));
    for (size_t i = 0; i < column->length; i++) {
        if (ends[i] > valid || (ends[i] < valid && (column->values.data[ends[i]] & 0xc0) == 0x80)) {
            *row = i;
            return error_set(err, EINVAL, "%s is not UTF-8 text",
                             excerpt_of(column_slice(column, i)).text);
        }
    }
    return 0;
}

int cast_check_values(const struct column *column, size_t *row, struct error *err)
{
    const struct type *type = column->type;
    if (type->kind == TYPE_STRING)
        return check_text(column, row, err);
    for (*row = 0; type->kind == TYPE_DECIMAL && *row < column->length; ++*row) {
        struct value value = {.decimal = COLUMN_VALUES(column, int128)[*row]};
        if (!decimal_fits(value.decimal, type->precision))
            return fail_to_fit(type, &value, type, err);
    }
    for (*row = 0; type_is_geospatial(type) && *row < column->length; ++*row)
        if (!column_is_null(column, *row) && !geometry_is_valid(column_slice(column, *row)))
            return error_set(err, EINVAL, "a value is not a %s: " GEOMETRY_NOT_WKB,
                             type_kind_name(type->kind));
    for (*row = 0; type->kind == TYPE_TIME && *row < column->length; ++*row) {
        int64_t micros = COLUMN_VALUES(column, int64_t)[*row];
        if (micros < 0 || micros >= MICROS_PER_DAY)
            return error_set(err, EINVAL, "a time lies outside the 24 hours of a day");
    }
    return 0;
}
