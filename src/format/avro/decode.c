/* Reads and skips values under a compiled schema. */
#include "format/avro/schema.h"

int32_t avro_int_or(struct avro_cursor *in, const struct avro_type *type, int32_t if_null)
{
    int64_t value = avro_long_or(in, type, if_null);
    if (value >= INT32_MIN && value <= INT32_MAX)
        return (int32_t)value;
    avro_fail(in);
    return 0;
}

bool avro_bool_or(struct avro_cursor *in, const struct avro_type *type, bool if_null)
{
    if (!avro_expect(in, type, AVRO_BOOLEAN))
        return if_null;
    struct slice byte = avro_read_fixed(in, 1);
    return byte.size && byte.data[0];
}

struct slice avro_copy_bytes(struct avro_cursor *in, const struct avro_type *type,
                             struct arena *arena)
{
    if (!avro_expect(in, type, AVRO_BYTES))
        return (struct slice){0};
    struct slice bytes = avro_read_bytes(in);
    return (struct slice){arena_copy(arena, bytes), bytes.size};
}

struct avro_items avro_begin_items(struct avro_cursor *in, const struct avro_type *array)
{
    array = avro_expect(in, array, AVRO_ARRAY);
    return (struct avro_items){.type = array ? array->members[0].type : NULL};
}

/* A varint ends at its one byte without the high bit, so eight bytes are counted at a time. */
static void skip_varints(struct avro_cursor *in, size_t count)
{
    const uint64_t low_bits = 0x0101010101010101;
    const char *at = in->at;
    while (count >= 8 && in->end - at >= 8) {
        uint64_t word;
        memcpy(&word, at, 8);
        count -= ((~word >> 7 & low_bits) * low_bits) >> 56;
        at += 8;
    }
    while (count && at < in->end)
        count -= (uint8_t)*at++ < 0x80;
    in->at = at;
    if (count)
        avro_fail(in);
}

/* The items of Iceberg's maps of bounds. */
static bool is_keyed_bytes(const struct avro_type *type)
{
    return type->kind == AVRO_RECORD && type->member_count == 2 &&
           type->members[0].type->kind == AVRO_LONG && type->members[1].type->kind == AVRO_BYTES;
}

static void skip_keyed_bytes(struct avro_cursor *in, size_t count)
{
    struct avro_cursor local = *in; /* stays in registers */
    for (; count && !local.failed; count--) {
        avro_read_long(&local);
        avro_read_bytes(&local);
    }
    *in = local;
}

static void skip_array(struct avro_cursor *in, const struct avro_type *item)
{
    for (size_t count; (count = avro_read_count(in));) {
        if (item->varints)
            skip_varints(in, count * item->varints);
        else if (is_keyed_bytes(item))
            skip_keyed_bytes(in, count);
        else
            for (; count && !in->failed; count--)
                avro_skip(in, item);
    }
}

void avro_skip(struct avro_cursor *in, const struct avro_type *type)
{
    type = avro_resolve(in, type);
    if (!type || type->is_empty)
        return;
    switch (type->kind) {
    case AVRO_LONG:
        avro_read_long(in);
        break;
    case AVRO_BYTES:
        avro_read_bytes(in);
        break;
    case AVRO_RECORD:
        for (size_t i = 0; i < type->member_count && !in->failed; i++)
            avro_skip(in, type->members[i].type);
        break;
    case AVRO_ARRAY:
        skip_array(in, type->members[0].type);
        break;
    default:
        avro_read_fixed(in, type->size);
    }
}
