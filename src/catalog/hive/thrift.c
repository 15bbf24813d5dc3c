#include "catalog/hive/thrift.h"

#include "base/limits.h"

#define VERSION_1 0x80010000
#define MOST_DEPTH 32
#define MOST_REPLY_BYTES (256 * MIB) /* in memory */

enum message_type { MESSAGE_CALL = 1, MESSAGE_REPLY, MESSAGE_EXCEPTION };

struct wire_value *wire_field(const struct wire_value *structure, int16_t id)
{
    struct wire_value *field =
        structure && structure->type == WIRE_STRUCT ? structure->first : NULL;
    while (field && field->id != id)
        field = field->next;
    return field;
}

const char *wire_text(const struct wire_value *value)
{
    return value ? value->text.data : NULL;
}

int64_t wire_number(const struct wire_value *value)
{
    return value ? value->number : 0;
}

struct wire_value *wire_first(const struct wire_value *container)
{
    return container ? container->first : NULL;
}

static struct wire_value *find_in_map(const struct wire_value *map, const char *key)
{
    for (struct wire_value *at = map && map->type == WIRE_MAP ? map->first : NULL; at;
         at = at->next->next)
        if (text_equal(wire_text(at), key))
            return at->next;
    return NULL;
}

const char *wire_map_get(const struct wire_value *map, const char *key)
{
    return wire_text(find_in_map(map, key));
}

static struct wire_value *append(struct arena *arena, struct wire_value *parent, int16_t id,
                                 enum wire_type type)
{
    struct wire_value *value = ARENA_NEW(arena, struct wire_value, 1);
    *value = (struct wire_value){.type = type, .id = id};
    if (parent)
        parent->last = *(parent->last ? &parent->last->next : &parent->first) = value;
    return value;
}

struct wire_value *wire_add(struct arena *arena, struct wire_value *parent, int16_t id,
                            enum wire_type type)
{
    struct wire_value *old = wire_field(parent, id);
    if (!old)
        return append(arena, parent, id, type);
    *old = (struct wire_value){.type = type, .id = id, .next = old->next};
    return old;
}

void wire_add_text(struct arena *arena, struct wire_value *parent, int16_t id, const char *text)
{
    wire_add(arena, parent, id, WIRE_STRING)->text = arena_slice(arena, slice_of(text));
}

struct wire_value *wire_add_list(struct arena *arena, struct wire_value *parent, int16_t id,
                                 enum wire_type items)
{
    struct wire_value *list = wire_add(arena, parent, id, WIRE_LIST);
    list->item_types[0] = list->item_types[1] = items;
    return list;
}

struct wire_value *wire_add_map(struct arena *arena, struct wire_value *parent, int16_t id)
{
    struct wire_value *map = wire_add_list(arena, parent, id, WIRE_STRING);
    map->type = WIRE_MAP;
    return map;
}

void wire_map_set(struct arena *arena, struct wire_value *map, const char *key, const char *text)
{
    struct wire_value *value = find_in_map(map, key);
    if (!value) {
        wire_add_text(arena, map, 0, key);
        value = append(arena, map, 0, WIRE_STRING);
    }
    value->text = arena_slice(arena, slice_of(text));
}

/* 0 for what is no scalar. */
static int width_of(enum wire_type type)
{
    static const int widths[] = {[WIRE_BOOL] = 1, [WIRE_BYTE] = 1,   [WIRE_I16] = 2,
                                 [WIRE_I32] = 4,  [WIRE_DOUBLE] = 8, [WIRE_I64] = 8};
    return type < COUNT_OF(widths) ? widths[type] : 0;
}

static void write_number(struct buffer *out, int64_t number, int width)
{
    while (width--)
        buffer_add_char(out, (char)((uint64_t)number >> 8 * width));
}

static void write_value(struct buffer *out, const struct wire_value *value)
{
    size_t count = 0;
    for (const struct wire_value *item = value->first; item; item = item->next)
        count++;
    if (width_of(value->type)) {
        write_number(out, value->number, width_of(value->type));
    } else if (value->type == WIRE_STRING) {
        write_number(out, (int64_t)value->text.size, 4);
        buffer_add_slice(out, value->text);
    } else if (value->type != WIRE_STRUCT) {
        int per_entry = 1 + (value->type == WIRE_MAP);
        for (int i = 0; i < per_entry; i++)
            write_number(out, value->item_types[i], 1);
        write_number(out, (int64_t)count / per_entry, 4);
    }
    for (const struct wire_value *item = value->first; item; item = item->next) {
        if (value->type == WIRE_STRUCT)
            write_number(out, item->type << 16 | (uint16_t)item->id, 3);
        write_value(out, item);
    }
    if (value->type == WIRE_STRUCT)
        write_number(out, WIRE_STOP, 1);
}

void wire_write_call(struct buffer *out, const char *method, const struct wire_value *arguments)
{
    write_number(out, VERSION_1 | MESSAGE_CALL, 4);
    write_value(out, &(struct wire_value){.type = WIRE_STRING, .text = slice_of(method)});
    write_number(out, 0, 4); /* the sequence number; a connection has one call at a time */
    write_value(out, arguments);
}

struct reader {
    wire_source *source;
    void *context;
    struct arena *arena;
    struct error *err;
};

static int damaged(const struct reader *reader)
{
    return error_set(reader->err, EIO,
                     "its answer is not that of a metastore with Thrift's plain binary protocol");
}

static int read_number(const struct reader *reader, int width, int64_t *number)
{
    uint8_t bytes[8];
    if (reader->source(reader->context, bytes, width, reader->err) < 0)
        return -1;
    uint64_t bits = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (int i = 0; i < width; i++)
        bits = bits << 8 | bytes[i];
    *number = (int64_t)bits;
    return 0;
}

static int read_size(const struct reader *reader, int64_t *size)
{
    if (read_number(reader, 4, size) < 0)
        return -1;
    return *size < 0 || *size > MOST_REPLY_BYTES ? damaged(reader) : 0;
}

static int read_value(const struct reader *reader, struct wire_value *value, int depth);

static int read_fields(const struct reader *reader, struct wire_value *value, int depth)
{
    for (int64_t type, id;;) {
        if (read_number(reader, 1, &type) < 0)
            return -1;
        if (type == WIRE_STOP)
            return 0;
        if (read_number(reader, 2, &id) < 0 ||
            read_value(reader, append(reader->arena, value, (int16_t)id, (uint8_t)type),
                       depth + 1) < 0)
            return -1;
    }
}

static int read_items(const struct reader *reader, struct wire_value *value, int depth)
{
    int per_entry = 1 + (value->type == WIRE_MAP);
    int64_t types, count;
    if (read_number(reader, per_entry, &types) < 0 || read_size(reader, &count) < 0)
        return -1;
    value->item_types[0] = (uint8_t)((uint64_t)types >> 8 * (per_entry - 1));
    value->item_types[1] = (uint8_t)types;
    for (int64_t i = 0; i < count * per_entry; i++)
        if (read_value(reader, append(reader->arena, value, 0, value->item_types[i % 2]),
                       depth + 1) < 0)
            return -1;
    return 0;
}

static int read_value(const struct reader *reader, struct wire_value *value, int depth)
{
    if (width_of(value->type) && reader->arena->bytes <= MOST_REPLY_BYTES)
        return read_number(reader, width_of(value->type), &value->number);
    if (value->type < WIRE_STRING || value->type > WIRE_LIST || depth > MOST_DEPTH ||
        reader->arena->bytes > MOST_REPLY_BYTES)
        return damaged(reader);
    if (value->type != WIRE_STRING)
        return (value->type == WIRE_STRUCT ? read_fields : read_items)(reader, value, depth);
    int64_t size;
    if (read_size(reader, &size) < 0)
        return -1;
    char *text = arena_alloc(reader->arena, (size_t)size + 1, 1);
    value->text = (struct slice){text, (size_t)size};
    return reader->source(reader->context, text, (size_t)size, reader->err);
}

struct wire_value *wire_read_reply(wire_source *source, void *context, const char *method,
                                   struct arena *arena, struct error *err)
{
    const struct reader reader = {source, context, arena, err};
    struct wire_value name = {.type = WIRE_STRING};
    int64_t head, sequence;
    if (read_number(&reader, 4, &head) < 0)
        return NULL;
    bool is_exception = (uint32_t)head == (VERSION_1 | MESSAGE_EXCEPTION);
    if (!is_exception && (uint32_t)head != (VERSION_1 | MESSAGE_REPLY)) {
        damaged(&reader);
        return NULL;
    }
    struct wire_value *result = append(arena, NULL, 0, WIRE_STRUCT);
    if (read_value(&reader, &name, 0) < 0 || read_number(&reader, 4, &sequence) < 0 ||
        read_value(&reader,
                   is_exception ? append(arena, result, WIRE_UNDECLARED, WIRE_STRUCT) : result,
                   0) < 0)
        return NULL;
    if (slice_is(name.text, method))
        return result;
    damaged(&reader);
    return NULL;
}
