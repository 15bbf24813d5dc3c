#include "model/transform.h"

#include <strings.h>

#include "base/clock.h"

#define HOUR_US INT64_C(3600000000)

static const char *const names[] = {"identity", "year",     "month", "day",    "hour",
                                    "bucket",   "truncate", "void",  "unknown"};

static bool has_width(enum transform_kind kind)
{
    return kind == TRANSFORM_BUCKET || kind == TRANSFORM_TRUNCATE;
}

struct transform transform_parse(const char *text)
{
    for (enum transform_kind kind = TRANSFORM_IDENTITY; kind < TRANSFORM_UNKNOWN; kind++) {
        if (strncasecmp(text, names[kind], strlen(names[kind])) != 0)
            continue;
        struct slice rest = slice_of(text + strlen(names[kind]));
        int64_t width;
        if (!has_width(kind) && rest.size == 0)
            return (struct transform){kind, 0};
        if (has_width(kind) && rest.size > 2 && rest.data[0] == '[' && text_ends_with(text, "]") &&
            slice_to_int64(slice_trim((struct slice){rest.data + 1, rest.size - 2}), &width) &&
            width > 0 && width <= INT32_MAX)
            return (struct transform){kind, (int32_t)width};
    }
    return (struct transform){TRANSFORM_UNKNOWN, 0};
}

char *transform_to_text(struct transform transform)
{
    if (has_width(transform.kind))
        return mem_printf("%s[%d]", names[transform.kind], transform.width);
    return mem_strdup(names[transform.kind]);
}

static bool is_timestamp(enum type_kind kind)
{
    return kind >= TYPE_TIMESTAMP && kind <= TYPE_TIMESTAMPTZ_NS;
}

bool transform_accepts(struct transform transform, const struct type *source)
{
    enum type_kind kind = source->kind;
    switch (transform.kind) {
    case TRANSFORM_IDENTITY:
        return kind < TYPE_UNKNOWN;
    case TRANSFORM_YEAR:
    case TRANSFORM_MONTH:
    case TRANSFORM_DAY:
        return kind == TYPE_DATE || is_timestamp(kind);
    case TRANSFORM_HOUR:
        return is_timestamp(kind);
    case TRANSFORM_BUCKET:
        return kind < TYPE_UNKNOWN && kind != TYPE_BOOLEAN && value_class_of(source) != VALUE_REAL;
    case TRANSFORM_TRUNCATE:
        return kind == TYPE_INT || kind == TYPE_LONG || kind == TYPE_DECIMAL ||
               kind == TYPE_STRING || kind == TYPE_BINARY;
    case TRANSFORM_VOID:
        return !type_is_nested(source);
    default:
        return false;
    }
}

struct type transform_result_type(struct transform transform, const struct type *source)
{
    switch (transform.kind) {
    case TRANSFORM_IDENTITY:
    case TRANSFORM_TRUNCATE:
    case TRANSFORM_VOID:
        return *source;
    case TRANSFORM_DAY:
        return (struct type){.kind = TYPE_DATE};
    case TRANSFORM_UNKNOWN:
        return (struct type){.kind = TYPE_UNKNOWN};
    default:
        return (struct type){.kind = TYPE_INT};
    }
}

static uint32_t rotate_left(uint32_t bits, int by)
{
    return bits << by | bits >> (32 - by);
}

static uint32_t scramble(uint32_t word)
{
    return rotate_left(word * 0xcc9e2d51, 15) * 0x1b873593;
}

/* Murmur3, the 32-bit x86 variant, with seed 0. */
static int32_t murmur3(const char *bytes, size_t size)
{
    uint32_t hash = 0, word;
    size_t at = 0;
    for (; size - at >= sizeof(word); at += sizeof(word)) {
        memcpy(&word, bytes + at, sizeof(word));
        hash = rotate_left(hash ^ scramble(word), 13) * 5 + 0xe6546b64;
    }
    word = 0;
    if (at < size)
        memcpy(&word, bytes + at, size - at);
    hash ^= scramble(word) ^ (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85ebca6b;
    hash = (hash ^ hash >> 13) * 0xc2b2ae35;
    return (int32_t)(hash ^ hash >> 16);
}

static int64_t without_nanoseconds(const struct type *type, int64_t value)
{
    bool in_nanoseconds = type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS;
    return in_nanoseconds ? floor_div(value, 1000) : value;
}

int32_t transform_hash(const struct type *source, const struct value *value)
{
    if (value_class_of(source) == VALUE_BYTES)
        return murmur3(value->bytes.data, value->bytes.size);
    if (source->kind == TYPE_DECIMAL) {
        char bytes[sizeof(int128)];
        size_t size = decimal_shortest_size(value->decimal);
        decimal_to_bytes(value->decimal, bytes, size);
        return murmur3(bytes, size);
    }
    int64_t wide = without_nanoseconds(source, value->integer);
    return murmur3((const char *)&wide, sizeof(wide));
}

static int64_t time_ordinal(enum transform_kind kind, const struct type *source, int64_t value)
{
    int64_t hours = source->kind == TYPE_DATE
                        ? value * 24
                        : floor_div(without_nanoseconds(source, value), HOUR_US);
    if (kind == TRANSFORM_HOUR)
        return (int32_t)hours;
    if (kind == TRANSFORM_DAY)
        return floor_div(hours, 24);
    struct civil_date date = civil_from_days(floor_div(hours, 24));
    return kind == TRANSFORM_YEAR ? date.year - 1970 : (date.year - 1970) * 12 + date.month - 1;
}

static struct value truncate_value(int32_t width, const struct type *source, struct value value)
{
    if (source->kind == TYPE_STRING) {
        value.bytes = utf8_truncate(value.bytes, width);
    } else if (source->kind == TYPE_BINARY) {
        value.bytes.size = MIN(value.bytes.size, (size_t)width);
    } else if (source->kind == TYPE_DECIMAL) {
        value.decimal = (int128)((uint128)value.decimal - (value.decimal % width + width) % width);
    } else {
        /* Next to the smallest number this wraps round, as it does in Java. */
        uint64_t rounded = (uint64_t)value.integer - (value.integer % width + width) % width;
        value.integer = source->kind == TYPE_INT ? (int32_t)rounded : (int64_t)rounded;
    }
    return value;
}

struct value transform_apply(struct transform transform, const struct type *source,
                             const struct value *value)
{
    if (value->is_null)
        return NULL_VALUE;
    switch (transform.kind) {
    case TRANSFORM_IDENTITY:
        return *value;
    case TRANSFORM_BUCKET:
        return (struct value){.integer =
                                  (transform_hash(source, value) & INT32_MAX) % transform.width};
    case TRANSFORM_TRUNCATE:
        return truncate_value(transform.width, source, *value);
    case TRANSFORM_VOID:
    case TRANSFORM_UNKNOWN:
        return NULL_VALUE;
    default:
        return (struct value){.integer = time_ordinal(transform.kind, source, value->integer)};
    }
}
