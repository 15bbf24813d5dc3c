#include "format/parquet/thrift.h"

#include "base/varint.h"

#define MAX_DEPTH 32
#define LONG_LIST 15 /* in place of a count that follows as a varint */

/* Marks the value as read; false unless its type is in the range. */
static bool claim(struct thrift_value *value, enum thrift_type first, enum thrift_type last)
{
    value->unread = false;
    if (value->type < first || value->type > last)
        value->in->failed = true;
    return !value->in->failed;
}

struct thrift_value thrift_root(struct byte_reader *in)
{
    return (struct thrift_value){.in = in, .type = THRIFT_STRUCT};
}

struct thrift_value thrift_fields(struct thrift_value *value)
{
    claim(value, THRIFT_STRUCT, THRIFT_STRUCT);
    return (struct thrift_value){.in = value->in};
}

/* A boolean takes a byte in a container, but none as a field. */
static enum thrift_type item_type(unsigned type)
{
    return type == THRIFT_TRUE || type == THRIFT_FALSE ? THRIFT_I8 : (enum thrift_type)type;
}

struct thrift_value thrift_items(struct thrift_value *value)
{
    struct byte_reader *in = value->in;
    claim(value, THRIFT_LIST, THRIFT_SET);
    unsigned header = (unsigned)byte_reader_number(in, 1);
    uint64_t count = header >> 4 == LONG_LIST ? byte_reader_varint(in) : header >> 4;
    if (count > byte_reader_left(in))
        byte_reader_fail_at_end(in);
    return (struct thrift_value){
        .in = in, .type = item_type(header & 15), .items_left = in->failed ? 0 : count};
}

static bool read_field_header(struct thrift_value *field)
{
    unsigned header = (unsigned)byte_reader_number(field->in, 1);
    if ((header & 15) == THRIFT_STOP)
        return false;
    field->type = (enum thrift_type)(header & 15);
    field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : byte_reader_zigzag(field->in));
    field->unread = true;
    return !field->in->failed;
}

static void skip(struct thrift_value *value, int depth);

static void skip_map(struct byte_reader *in, int depth)
{
    uint64_t count = byte_reader_varint(in);
    unsigned types = count ? (unsigned)byte_reader_number(in, 1) : 0;
    for (; count && !in->failed; count--) {
        skip(&(struct thrift_value){.in = in, .type = item_type(types >> 4)}, depth);
        skip(&(struct thrift_value){.in = in, .type = item_type(types & 15)}, depth);
    }
}

static void skip(struct thrift_value *value, int depth)
{
    struct byte_reader *in = value->in;
    value->unread = false;
    switch (depth < MAX_DEPTH ? value->type : THRIFT_STOP) {
    case THRIFT_TRUE:
    case THRIFT_FALSE:
        break;
    case THRIFT_I8:
    case THRIFT_I16:
    case THRIFT_I32:
    case THRIFT_I64:
        thrift_i64(value);
        break;
    case THRIFT_DOUBLE:
    case THRIFT_UUID:
        byte_reader_take(in, value->type == THRIFT_UUID ? 16 : 8);
        break;
    case THRIFT_BINARY:
        thrift_binary(value);
        break;
    case THRIFT_LIST:
    case THRIFT_SET:
        for (struct thrift_value item = thrift_items(value); item.items_left && !in->failed;
             item.items_left--)
            skip(&item, depth + 1);
        break;
    case THRIFT_MAP:
        skip_map(in, depth + 1);
        break;
    case THRIFT_STRUCT:
        for (struct thrift_value field = thrift_fields(value); read_field_header(&field);)
            skip(&field, depth + 1);
        break;
    default:
        in->failed = true;
    }
}

bool thrift_next_field(struct thrift_value *field)
{
    if (field->unread)
        skip(field, 0);
    return read_field_header(field);
}

bool thrift_next_item(struct thrift_value *item)
{
    if (item->unread)
        skip(item, 0);
    if (!item->items_left || item->in->failed)
        return false;
    item->items_left--;
    item->unread = true;
    return true;
}

bool thrift_bool(struct thrift_value *value)
{
    return claim(value, THRIFT_TRUE, THRIFT_FALSE) && value->type == THRIFT_TRUE;
}

int64_t thrift_i64(struct thrift_value *value)
{
    claim(value, THRIFT_I8, THRIFT_I64);
    if (value->type == THRIFT_I8)
        return (int64_t)(byte_reader_number(value->in, 1) ^ 0x80) - 0x80;
    return byte_reader_zigzag(value->in);
}

int32_t thrift_i32(struct thrift_value *value)
{
    int64_t number = thrift_i64(value);
    if (number >= INT32_MIN && number <= INT32_MAX)
        return (int32_t)number;
    value->in->failed = true;
    return 0;
}

struct slice thrift_binary(struct thrift_value *value)
{
    claim(value, THRIFT_BINARY, THRIFT_BINARY);
    uint64_t size = byte_reader_varint(value->in);
    const uint8_t *bytes = byte_reader_take(value->in, size);
    return bytes ? (struct slice){(const char *)bytes, size} : SLICE("");
}

int thrift_union_id(struct thrift_value *value)
{
    int id = 0;
    for (struct thrift_value member = thrift_fields(value); thrift_next_field(&member);)
        id = member.id;
    return id;
}

void thrift_add_int(struct buffer *out, int64_t value)
{
    varint_add(out, zigzag_encode(value));
}

void thrift_add_binary(struct buffer *out, struct slice value)
{
    varint_add(out, value.size);
    buffer_add_slice(out, value);
}

static void put_header(struct thrift_struct *to, int id, enum thrift_type type)
{
    int step = id - to->last_id;
    buffer_add_char(to->out, (char)((step <= 15 ? step << 4 : 0) | type));
    if (step > 15)
        thrift_add_int(to->out, id);
    to->last_id = id;
}

void thrift_put_bool(struct thrift_struct *to, int id, bool value)
{
    put_header(to, id, value ? THRIFT_TRUE : THRIFT_FALSE);
}

void thrift_put_i8(struct thrift_struct *to, int id, int8_t value)
{
    put_header(to, id, THRIFT_I8);
    buffer_add_char(to->out, (char)value);
}

void thrift_put_i32(struct thrift_struct *to, int id, int32_t value)
{
    put_header(to, id, THRIFT_I32);
    thrift_add_int(to->out, value);
}

void thrift_put_i64(struct thrift_struct *to, int id, int64_t value)
{
    put_header(to, id, THRIFT_I64);
    thrift_add_int(to->out, value);
}

void thrift_put_binary(struct thrift_struct *to, int id, struct slice value)
{
    put_header(to, id, THRIFT_BINARY);
    thrift_add_binary(to->out, value);
}

struct thrift_struct thrift_put_struct(struct thrift_struct *to, int id)
{
    put_header(to, id, THRIFT_STRUCT);
    return (struct thrift_struct){.out = to->out};
}

void thrift_put_empty_struct(struct thrift_struct *to, int id)
{
    struct thrift_struct empty = thrift_put_struct(to, id);
    thrift_end(&empty);
}

void thrift_put_list(struct thrift_struct *to, int id, enum thrift_type type, size_t count)
{
    put_header(to, id, THRIFT_LIST);
    buffer_add_char(to->out, (char)(MIN(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST)
        varint_add(to->out, count);
}

void thrift_end(struct thrift_struct *to)
{
    buffer_add_char(to->out, THRIFT_STOP);
}
