#include "model/value.h"

#include <math.h>

#include "base/clock.h"

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum value_class value_class_of(const struct type *type)
{
    switch (type->kind) {
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return VALUE_REAL;
    case TYPE_DECIMAL:
        return VALUE_DECIMAL;
    case TYPE_STRING:
    case TYPE_UUID:
    case TYPE_FIXED:
    case TYPE_BINARY:
    case TYPE_UNKNOWN:
    case TYPE_VARIANT:
    case TYPE_GEOMETRY:
    case TYPE_GEOGRAPHY:
    case TYPE_OPAQUE:
        return VALUE_BYTES;
    default:
        return VALUE_INTEGER;
    }
}

static int compare_reals(double a, double b)
{
    if (isnan(a) || isnan(b))
        return ORDER(isnan(a) != 0, isnan(b) != 0);
    return a == b ? ORDER(!signbit(a), !signbit(b)) : ORDER(a, b);
}

int value_compare(const struct type *type, const struct value *a, const struct value *b)
{
    if (a->is_null || b->is_null)
        return ORDER(b->is_null, a->is_null);
    switch (value_class_of(type)) {
    case VALUE_INTEGER:
        return ORDER(a->integer, b->integer);
    case VALUE_REAL:
        return compare_reals(a->real, b->real);
    case VALUE_DECIMAL:
        return ORDER(a->decimal, b->decimal);
    default:
        return slice_compare(a->bytes, b->bytes);
    }
}

bool value_is_nan(const struct type *type, const struct value *value)
{
    return !value->is_null && value_class_of(type) == VALUE_REAL && isnan(value->real);
}

struct value value_copy(const struct type *type, const struct value *value, struct arena *arena)
{
    struct value copy = *value;
    if (!value->is_null && value_class_of(type) == VALUE_BYTES)
        copy.bytes.data = arena_copy(arena, value->bytes);
    return copy;
}

size_t decimal_shortest_size(int128 unscaled)
{
    size_t size = 1;
    for (uint128 rest = (uint128)(unscaled < 0 ? ~unscaled : unscaled) >> 7; rest; rest >>= 8)
        size++;
    return size;
}

void value_encode(struct buffer *out, const struct type *type, const struct value *value)
{
    if (type->kind == TYPE_DECIMAL) {
        size_t size = decimal_shortest_size(value->decimal);
        decimal_to_bytes(value->decimal, buffer_extend(out, size), size);
    } else if (type->kind == TYPE_FLOAT) {
        buffer_add(out, &(float){(float)value->real}, sizeof(float));
    } else if (type->kind == TYPE_DOUBLE) {
        buffer_add(out, &value->real, sizeof(double));
    } else if (value_class_of(type) == VALUE_INTEGER) {
        buffer_add(out, &value->integer, type_width(type)); /* little-endian: low bytes first */
    } else {
        buffer_add_slice(out, value->bytes);
    }
}

static bool decode_integer(int64_t *out, const struct type *type, struct slice bytes)
{
    if (type->kind == TYPE_BOOLEAN) {
        *out = bytes.size && bytes.data[0];
        return bytes.size == 1;
    }
    if (bytes.size == sizeof(int64_t)) {
        /* After a rollback an int may have the bounds of a long. */
        memcpy(out, bytes.data, bytes.size);
        return type_width(type) == bytes.size || (type->kind == TYPE_INT && *out == (int32_t)*out);
    }
    int32_t narrow;
    if (bytes.size != sizeof(narrow))
        return false;
    memcpy(&narrow, bytes.data, sizeof(narrow));
    *out = narrow;
    if (type->kind == TYPE_TIMESTAMP || type->kind == TYPE_TIMESTAMP_NS) /* once a date */
        return !__builtin_mul_overflow(
            *out, MICROS_PER_DAY * (type->kind == TYPE_TIMESTAMP ? 1 : 1000), out);
    return type->kind == TYPE_INT || type->kind == TYPE_LONG || type->kind == TYPE_DATE;
}

static bool decode_real(double *out, struct slice bytes)
{
    float narrow;
    if (bytes.size == sizeof(narrow)) {
        memcpy(&narrow, bytes.data, sizeof(narrow));
        *out = narrow;
    } else if (bytes.size == sizeof(*out)) {
        memcpy(out, bytes.data, sizeof(*out));
    }
    return bytes.size == sizeof(narrow) || bytes.size == sizeof(*out);
}

bool value_decode(struct value *out, const struct type *type, struct slice bytes)
{
    *out = (struct value){0};
    if (!bytes.data || type->kind >= TYPE_UNKNOWN)
        return false;
    switch (value_class_of(type)) {
    case VALUE_INTEGER:
        return decode_integer(&out->integer, type, bytes);
    case VALUE_REAL:
        return decode_real(&out->real, bytes);
    case VALUE_DECIMAL:
        return decimal_from_bytes(&out->decimal, bytes);
    default:
        out->bytes = bytes;
        return type->kind != TYPE_UUID || bytes.size == type_width(type);
    }
}

void value_add_key(struct buffer *key, const struct type *type, const struct value *value)
{
    buffer_add_char(key, (char)!value->is_null);
    if (value->is_null)
        return;
    switch (value_class_of(type)) {
    case VALUE_INTEGER:
        buffer_add(key, &value->integer, sizeof(value->integer));
        break;
    case VALUE_REAL:
        buffer_add(key, &(double){isnan(value->real) ? NAN : value->real}, sizeof(double));
        break;
    case VALUE_DECIMAL:
        buffer_add(key, &value->decimal, sizeof(value->decimal));
        break;
    case VALUE_BYTES:
        buffer_add(key, &(uint32_t){(uint32_t)value->bytes.size}, sizeof(uint32_t));
        buffer_add_slice(key, value->bytes);
        break;
    }
}

int128 decimal_power_of_ten(int exponent)
{
    static const uint64_t powers[] = {1,
                                      10,
                                      100,
                                      1000,
                                      10000,
                                      100000,
                                      1000000,
                                      10000000,
                                      100000000,
                                      1000000000,
                                      10000000000,
                                      100000000000,
                                      1000000000000,
                                      10000000000000,
                                      100000000000000,
                                      1000000000000000,
                                      10000000000000000,
                                      100000000000000000,
                                      1000000000000000000,
                                      10000000000000000000U};
    const int last = COUNT_OF(powers) - 1;
    return exponent <= last ? powers[exponent] : (int128)powers[last] * powers[exponent - last];
}

bool decimal_fits(int128 unscaled, int precision)
{
    int128 limit = decimal_power_of_ten(precision);
    return unscaled > -limit && unscaled < limit;
}

bool decimal_from_bytes(int128 *out, struct slice bytes)
{
    if (!bytes.size)
        return false;
    bool negative = (int8_t)bytes.data[0] < 0;
    uint128 bits = negative ? ~(uint128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++) {
        if (bits >> 119 != (negative ? 0x1ff : 0))
            return false;
        bits = bits << 8 | (uint8_t)bytes.data[i];
    }
    *out = (int128)bits;
    return true;
}

void decimal_to_bytes(int128 unscaled, char *out, size_t size)
{
    while (size--) {
        out[size] = (char)unscaled;
        unscaled >>= 8;
    }
}
