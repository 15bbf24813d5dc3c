#include "format/parquet/primitive.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/limits.h"
#include "format/parquet/bits.h"

#define JULIAN_DAY_OF_EPOCH 2440588
#define UINT64_DIGITS 20

#define TIME_IN(time_unit)                                                                         \
    {                                                                                              \
        .kind = LOGICAL_TIME, .unit = (time_unit)                                                  \
    }
#define TIMESTAMP_IN(time_unit, utc)                                                               \
    {                                                                                              \
        .kind = LOGICAL_TIMESTAMP, .unit = (time_unit), .is_utc = (utc)                            \
    }
#define UNSIGNED_OF(bit_count)                                                                     \
    {                                                                                              \
        .kind = LOGICAL_INTEGER, .bits = (bit_count), .is_unsigned = true                          \
    }

/* All but decimals. The first row for an Iceberg type is how that type is written. */
static const struct mapping {
    enum type_kind kind;
    enum physical physical;
    struct annotation annotation;
    enum conversion conversion;
    int32_t length; /* that a fixed-length array must have; 0 for any */
} mappings[] = {
    {TYPE_BOOLEAN, PHYSICAL_BOOLEAN, {0}, CONVERT_NOTHING, 0},
    {TYPE_INT, PHYSICAL_INT32, {0}, CONVERT_NOTHING, 0},
    {TYPE_LONG, PHYSICAL_INT64, {0}, CONVERT_NOTHING, 0},
    {TYPE_LONG, PHYSICAL_INT32, UNSIGNED_OF(32), CONVERT_UINT32_TO_LONG, 0},
    {TYPE_LONG, PHYSICAL_INT64, UNSIGNED_OF(64), CONVERT_UINT64_TO_LONG, 0},
    {TYPE_FLOAT, PHYSICAL_FLOAT, {0}, CONVERT_NOTHING, 0},
    {TYPE_FLOAT, PHYSICAL_FIXED, {.kind = LOGICAL_FLOAT16}, CONVERT_FLOAT16, 2},
    {TYPE_DOUBLE, PHYSICAL_DOUBLE, {0}, CONVERT_NOTHING, 0},
    {TYPE_DATE, PHYSICAL_INT32, {.kind = LOGICAL_DATE}, CONVERT_NOTHING, 0},
    {TYPE_TIME, PHYSICAL_INT64, TIME_IN(UNIT_MICROS), CONVERT_NOTHING, 0},
    {TYPE_TIME, PHYSICAL_INT32, TIME_IN(UNIT_MILLIS), CONVERT_MILLIS, 0},
    {TYPE_TIME, PHYSICAL_INT64, TIME_IN(UNIT_NANOS), CONVERT_NANOS, 0},
    {TYPE_TIMESTAMP, PHYSICAL_INT64, TIMESTAMP_IN(UNIT_MICROS, false), CONVERT_NOTHING, 0},
    {TYPE_TIMESTAMP, PHYSICAL_INT64, TIMESTAMP_IN(UNIT_MILLIS, false), CONVERT_MILLIS, 0},
    {TYPE_TIMESTAMP, PHYSICAL_INT96, {0}, CONVERT_INT96, 0},
    {TYPE_TIMESTAMPTZ, PHYSICAL_INT64, TIMESTAMP_IN(UNIT_MICROS, true), CONVERT_NOTHING, 0},
    {TYPE_TIMESTAMPTZ, PHYSICAL_INT64, TIMESTAMP_IN(UNIT_MILLIS, true), CONVERT_MILLIS, 0},
    {TYPE_TIMESTAMP_NS, PHYSICAL_INT64, TIMESTAMP_IN(UNIT_NANOS, false), CONVERT_NOTHING, 0},
    {TYPE_TIMESTAMPTZ_NS, PHYSICAL_INT64, TIMESTAMP_IN(UNIT_NANOS, true), CONVERT_NOTHING, 0},
    {TYPE_STRING, PHYSICAL_BYTES, {.kind = LOGICAL_STRING}, CONVERT_NOTHING, 0},
    {TYPE_STRING, PHYSICAL_BYTES, {.kind = LOGICAL_ENUM}, CONVERT_NOTHING, 0},
    {TYPE_STRING, PHYSICAL_BYTES, {.kind = LOGICAL_JSON}, CONVERT_NOTHING, 0},
    {TYPE_UUID, PHYSICAL_FIXED, {.kind = LOGICAL_UUID}, CONVERT_NOTHING, 16},
    {TYPE_FIXED, PHYSICAL_FIXED, {0}, CONVERT_NOTHING, 0},
    {TYPE_BINARY, PHYSICAL_BYTES, {0}, CONVERT_NOTHING, 0},
    {TYPE_UNKNOWN, PHYSICAL_INT32, {.kind = LOGICAL_NULL}, CONVERT_NOTHING, 0},
};

static const struct mapping *find_mapping(const struct element *element,
                                          struct annotation annotation)
{
    if (annotation.kind == LOGICAL_TIME)
        annotation.is_utc = false;
    for (const struct mapping *row = mappings; row < mappings + COUNT_OF(mappings); row++)
        if (row->physical == element->physical && annotation_equal(row->annotation, annotation) &&
            (!row->length || row->length == element->length))
            return row;
    return NULL;
}

static void map_decimal(struct primitive *out, const struct element *element, struct arena *arena)
{
    int precision = element->annotation.precision, scale = element->annotation.scale;
    if (precision < 1 || precision > DECIMAL_MAX_PRECISION || scale < 0 || scale > precision) {
        char text[64];
        snprintf(text, sizeof text, "decimal(%d, %d)", precision, scale);
        out->type = (struct type){.kind = TYPE_OPAQUE, .spelling = arena_strdup(arena, text)};
        return;
    }
    out->type = (struct type){.kind = TYPE_DECIMAL, .precision = precision, .scale = scale};
    out->conversion =
        element->physical >= PHYSICAL_BYTES ? CONVERT_BYTES_TO_DECIMAL : CONVERT_INT_TO_DECIMAL;
}

int primitive_of_element(struct primitive *out, const struct element *element, struct arena *arena,
                         struct error *err)
{
    static const size_t widths[] = {1, 4, 8, 12, 4, 8, 0};
    enum physical physical = element->physical;
    const struct mapping *mapping = find_mapping(element, element->annotation);
    if (!mapping)
        mapping = find_mapping(element, (struct annotation){0});
    if (!mapping || (physical == PHYSICAL_FIXED && element->length < 1))
        return error_set(err, EIO, "column %s has no valid Parquet type", element->name);
    if (physical == PHYSICAL_FIXED && element->length > LIMIT_FIXED_BYTES)
        return error_set(err, EFBIG, "column %s has fixed values of more than %d bytes",
                         element->name, LIMIT_FIXED_BYTES);
    *out = (struct primitive){
        .type = {.kind = mapping->kind,
                 .length = mapping->kind == TYPE_FIXED ? element->length : 0},
        .conversion = mapping->conversion,
        .stored_width = physical == PHYSICAL_FIXED ? (size_t)element->length : widths[physical],
    };
    bool holds_decimals =
        physical == PHYSICAL_INT32 || physical == PHYSICAL_INT64 || physical >= PHYSICAL_BYTES;
    if (element->annotation.kind == LOGICAL_DECIMAL && holds_decimals)
        map_decimal(out, element, arena);
    else if (element->annotation.kind == LOGICAL_NULL)
        out->type = (struct type){.kind = TYPE_UNKNOWN};
    return 0;
}

void primitive_widen_uint64(struct primitive *primitive)
{
    primitive->type = (struct type){.kind = TYPE_DECIMAL, .precision = UINT64_DIGITS};
    primitive->conversion = CONVERT_UINT64_TO_DECIMAL;
}

void primitive_to_element(struct element *element, const struct type *type)
{
    if (type_is_geospatial(type)) {
        element->physical = PHYSICAL_BYTES;
        element->annotation = (struct annotation){
            .kind = type->kind == TYPE_GEOMETRY ? LOGICAL_GEOMETRY : LOGICAL_GEOGRAPHY,
            .crs = type->crs,
            .edges = (int)type->edges};
        return;
    }
    if (type->kind == TYPE_DECIMAL) {
        element->annotation = (struct annotation){
            .kind = LOGICAL_DECIMAL, .precision = type->precision, .scale = type->scale};
        element->physical = type->precision <= 9    ? PHYSICAL_INT32
                            : type->precision <= 18 ? PHYSICAL_INT64
                                                    : PHYSICAL_FIXED;
        if (element->physical == PHYSICAL_FIXED)
            element->length = decimal_bytes_for_precision(type->precision);
        return;
    }
    for (const struct mapping *row = mappings; row < mappings + COUNT_OF(mappings); row++) {
        if (row->kind == type->kind) {
            element->physical = row->physical;
            element->annotation = row->annotation;
            element->length = type->kind == TYPE_FIXED ? type->length : row->length;
            return;
        }
    }
}

/* The values of one call to primitive_convert. */
struct stored {
    const char *bytes;
    size_t width, count;
    bool exact;
};

static int64_t signed_at(struct stored in, size_t index)
{
    const char *at = in.bytes + index * in.width;
    return in.width == 4 ? (int32_t)load_u32(at) : (int64_t)load_u64(at);
}

static int fail_below_micros(struct error *err)
{
    return error_set(err, EINVAL, "a time has digits below a microsecond, which would be lost");
}

static int convert_uint64_to_long(struct stored in, int64_t *out, struct error *err)
{
    for (size_t i = 0; i < in.count; i++) {
        out[i] = signed_at(in, i);
        if (out[i] < 0)
            return error_set(err, ENOTSUP, "the unsigned value %" PRIu64 " does not fit a long",
                             (uint64_t)out[i]);
    }
    return 0;
}

static int convert_bytes_to_decimal(struct stored in, int128 *out, struct error *err)
{
    for (size_t i = 0; i < in.count; i++)
        if (!decimal_from_bytes(&out[i], (struct slice){in.bytes + i * in.width, in.width}))
            return error_set(err, EIO, "a decimal has more digits than its type allows");
    return 0;
}

static int convert_millis(struct stored in, int64_t *out, struct error *err)
{
    for (size_t i = 0; i < in.count; i++)
        if (__builtin_mul_overflow(signed_at(in, i), 1000, &out[i]))
            return error_set(err, ENOTSUP, "the time %" PRId64 " ms is out of Iceberg's range",
                             signed_at(in, i));
    return 0;
}

static int convert_nanos(struct stored in, int64_t *out, struct error *err)
{
    for (size_t i = 0; i < in.count; i++) {
        if (in.exact && signed_at(in, i) % 1000)
            return fail_below_micros(err);
        out[i] = floor_div(signed_at(in, i), 1000);
    }
    return 0;
}

/* An INT96 has the nanoseconds of the day, then the Julian day. */
static int64_t int96_days(struct stored in, size_t index)
{
    return (int64_t)(int32_t)load_u32(in.bytes + index * in.width + 8) - JULIAN_DAY_OF_EPOCH;
}

static int convert_int96_to_nanos(struct stored in, int64_t *out, struct error *err)
{
    for (size_t i = 0; i < in.count; i++) {
        int128 nanos = (int128)int96_days(in, i) * MICROS_PER_DAY * 1000 + signed_at(in, i);
        out[i] = (int64_t)nanos;
        if (out[i] != nanos)
            return error_set(err, ENOTSUP, "a time is out of the range of timestamp_ns");
    }
    return 0;
}

/* The sum wraps, as it did when Spark wrote it. */
static int convert_int96(struct stored in, int64_t *out, struct error *err)
{
    for (size_t i = 0; i < in.count; i++) {
        int64_t nanos = signed_at(in, i);
        int64_t days = int96_days(in, i);
        if (in.exact && nanos % 1000)
            return fail_below_micros(err);
        out[i] = (int64_t)((uint64_t)days * MICROS_PER_DAY + (uint64_t)floor_div(nanos, 1000));
    }
    return 0;
}

static float float_of_half(const char *bytes)
{
    unsigned bits = (unsigned)(uint8_t)bytes[0] | (unsigned)(uint8_t)bytes[1] << 8;
    int exponent = (int)(bits >> 10 & 31);
    unsigned fraction = bits & 1023;
    float magnitude;
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    else
        magnitude = ldexpf((float)(exponent ? fraction | 1024 : fraction), MAX(exponent, 1) - 25);
    return bits >> 15 ? -magnitude : magnitude;
}

int primitive_convert(const struct primitive *primitive, const char *stored, size_t stored_width,
                      size_t count, bool exact, void *out, struct error *err)
{
    struct stored in = {stored, stored_width, count, exact};
    switch (primitive->conversion) {
    case CONVERT_NOTHING:
        memcpy(out, stored, count * stored_width);
        break;
    case CONVERT_UINT32_TO_LONG:
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[i] = (uint32_t)signed_at(in, i);
        break;
    case CONVERT_UINT64_TO_DECIMAL:
        for (size_t i = 0; i < count; i++)
            ((int128 *)out)[i] = (uint64_t)signed_at(in, i);
        break;
    case CONVERT_INT_TO_DECIMAL:
        for (size_t i = 0; i < count; i++)
            ((int128 *)out)[i] = signed_at(in, i);
        break;
    case CONVERT_FLOAT16:
        for (size_t i = 0; i < count; i++)
            ((float *)out)[i] = float_of_half(stored + 2 * i);
        break;
    case CONVERT_UINT64_TO_LONG:
        return convert_uint64_to_long(in, out, err);
    case CONVERT_BYTES_TO_DECIMAL:
        return convert_bytes_to_decimal(in, out, err);
    case CONVERT_MILLIS:
        return convert_millis(in, out, err);
    case CONVERT_NANOS:
        return convert_nanos(in, out, err);
    case CONVERT_INT96_TO_NANOS:
        return convert_int96_to_nanos(in, out, err);
    case CONVERT_INT96:
        return convert_int96(in, out, err);
    }
    return 0;
}
