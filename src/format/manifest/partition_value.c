#include "format/manifest/partition_value.h"

#include "base/clock.h"
#include "model/value_text.h"

#define NANOS_PER_DAY (MICROS_PER_DAY * 1000)

static int64_t nanos_per_tick(const struct type *type)
{
    if (type->kind == TYPE_TIMESTAMP_NS || type->kind == TYPE_TIMESTAMPTZ_NS)
        return 1;
    return type->kind == TYPE_DATE ? NANOS_PER_DAY : 1000;
}

static enum partition_fit fit_moment(int64_t *ticks, int64_t stored_unit, const struct type *type)
{
    int64_t unit = nanos_per_tick(type);
    enum partition_fit fit = PARTITION_FITS;
    if (stored_unit > unit && __builtin_mul_overflow(*ticks, stored_unit / unit, ticks))
        return PARTITION_LOST;
    if (stored_unit && stored_unit < unit) {
        fit = *ticks % (unit / stored_unit) ? PARTITION_CONVERTED : PARTITION_FITS;
        *ticks = floor_div(*ticks, unit / stored_unit);
    }
    return type->kind == TYPE_DATE && *ticks != (int32_t)*ticks ? PARTITION_LOST : fit;
}

/* Takes the value's text for that of a value of the field. */
static enum partition_fit convert(struct value *value, enum type_kind stored,
                                  const struct partition_field *field, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer text = {0}, scratch = {0};
    if (stored == TYPE_STRING && utf8_valid_prefix(value->bytes) != value->bytes.size)
        return PARTITION_LOST;
    value_write_text(&text, &(struct type){.kind = stored}, value);
    struct value parsed;
    if (partition_parse_text(&parsed, field, buffer_slice(&text), &scratch, &(struct error){0}) < 0)
        return PARTITION_LOST;
    *value = value_copy(&field->result_type, &parsed, arena);
    return PARTITION_CONVERTED;
}

static double read_real(struct avro_cursor *in, const struct avro_type *stored)
{
    struct slice bytes = avro_read_fixed(in, stored->size);
    float narrow = 0;
    double wide = 0;
    memcpy(stored->kind == AVRO_FLOAT ? (void *)&narrow : &wide, bytes.data, bytes.size);
    return stored->kind == AVRO_FLOAT ? narrow : wide;
}

static enum partition_fit read_bytes(struct avro_cursor *in, const struct avro_type *stored,
                                     const struct partition_field *field, struct arena *arena,
                                     struct value *out)
{
    const struct type *type = &field->result_type;
    bool is_text = stored->is_text;
    struct slice bytes =
        stored->kind == AVRO_FIXED ? avro_read_fixed(in, stored->size) : avro_read_bytes(in);
    if (type->kind == TYPE_DECIMAL && !is_text)
        return decimal_from_bytes(&out->decimal, bytes) ? PARTITION_FITS : PARTITION_LOST;
    out->bytes = (struct slice){arena_copy(arena, bytes), bytes.size};
    if (value_class_of(type) == VALUE_BYTES &&
        (!type_width(type) || bytes.size == type_width(type)))
        return PARTITION_FITS;
    return is_text ? convert(out, TYPE_STRING, field, arena) : PARTITION_LOST;
}

static enum partition_fit read_typed(struct avro_cursor *in, const struct avro_type *stored,
                                     const struct partition_field *field, struct arena *arena,
                                     struct value *out)
{
    const struct type *type = &field->result_type;
    switch (stored->kind) {
    case AVRO_BOOLEAN:
        out->integer = avro_bool_or(in, stored, false);
        return type->kind == TYPE_BOOLEAN ? PARTITION_FITS
                                          : convert(out, TYPE_BOOLEAN, field, arena);
    case AVRO_LONG:
        out->integer = avro_read_long(in);
        if (type_is_moment(type))
            return fit_moment(&out->integer, stored->nanos_per_tick, type);
        /* An int may have been a long for a while, until a rollback. */
        if (type->kind == TYPE_INT || type->kind == TYPE_LONG)
            return PARTITION_FITS;
        if (stored->nanos_per_tick && stored->nanos_per_tick != NANOS_PER_DAY)
            return PARTITION_LOST;
        return convert(out, stored->nanos_per_tick ? TYPE_DATE : TYPE_LONG, field, arena);
    case AVRO_FLOAT:
    case AVRO_DOUBLE:
        out->real = read_real(in, stored);
        return value_class_of(type) == VALUE_REAL
                   ? PARTITION_FITS
                   : convert(out, stored->kind == AVRO_FLOAT ? TYPE_FLOAT : TYPE_DOUBLE, field,
                             arena);
    case AVRO_BYTES:
    case AVRO_FIXED:
        return read_bytes(in, stored, field, arena, out);
    default:
        avro_skip(in, stored);
        return PARTITION_LOST;
    }
}

enum partition_fit partition_value_read(struct avro_cursor *in, const struct avro_type *stored,
                                        const struct partition_field *field, struct arena *arena,
                                        struct value *out)
{
    *out = (struct value){0};
    if (field->result_type.kind == TYPE_UNKNOWN || field->result_type.kind == TYPE_OPAQUE) {
        /* Its encoded bytes still tell partitions apart, and can be written again. */
        struct slice bytes = {in->at, 0};
        avro_skip(in, stored);
        bytes.size = (size_t)(in->at - bytes.data);
        out->bytes = (struct slice){arena_copy(arena, bytes), bytes.size};
        return PARTITION_FITS;
    }
    enum partition_fit fit = read_typed(in, stored, field, arena, out);
    if (fit == PARTITION_LOST)
        *out = NULL_VALUE;
    return fit;
}
