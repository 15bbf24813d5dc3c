#include "model/variant.h"

#include "base/limits.h"
#include "model/value_text.h"

const struct variant_layout variant_layouts[] = {
    [VARIANT_NULL] = {TYPE_UNKNOWN, 0},
    [VARIANT_TRUE] = {TYPE_BOOLEAN, 0},
    [VARIANT_FALSE] = {TYPE_BOOLEAN, 0},
    [VARIANT_INT8] = {TYPE_LONG, 1},
    [VARIANT_INT16] = {TYPE_LONG, 2},
    [VARIANT_INT32] = {TYPE_LONG, 4},
    [VARIANT_INT64] = {TYPE_LONG, 8},
    [VARIANT_DOUBLE] = {TYPE_DOUBLE, 8},
    [VARIANT_DECIMAL4] = {TYPE_DECIMAL, 4},
    [VARIANT_DECIMAL8] = {TYPE_DECIMAL, 8},
    [VARIANT_DECIMAL16] = {TYPE_DECIMAL, 16},
    [VARIANT_DATE] = {TYPE_DATE, 4},
    [VARIANT_TIMESTAMPTZ] = {TYPE_TIMESTAMPTZ, 8},
    [VARIANT_TIMESTAMP] = {TYPE_TIMESTAMP, 8},
    [VARIANT_FLOAT] = {TYPE_FLOAT, 4},
    [VARIANT_BINARY] = {TYPE_BINARY, 4},
    [VARIANT_STRING] = {TYPE_STRING, 4},
    [VARIANT_TIME] = {TYPE_TIME, 8},
    [VARIANT_TIMESTAMPTZ_NS] = {TYPE_TIMESTAMPTZ_NS, 8},
    [VARIANT_TIMESTAMP_NS] = {TYPE_TIMESTAMP_NS, 8},
    [VARIANT_UUID] = {TYPE_UUID, 16},
};

static size_t unsigned_at(const char *at, size_t width)
{
    size_t number = 0;
    while (width--)
        number = number << 8 | (uint8_t)at[width];
    return number;
}

static int128 signed_of(struct slice bytes)
{
    int128 number = (int8_t)bytes.data[bytes.size - 1] < 0 ? -1 : 0;
    memcpy(&number, bytes.data, bytes.size);
    return number;
}

static bool take(struct slice *bytes, size_t size, struct slice *out)
{
    if (size > bytes->size)
        return false;
    *out = (struct slice){bytes->data, size};
    *bytes = slice_after(*bytes, size);
    return true;
}

static bool take_unsigned(struct slice *bytes, size_t width, size_t *out)
{
    struct slice number;
    if (!take(bytes, width, &number))
        return false;
    *out = unsigned_at(number.data, width);
    return true;
}

/* `count + 1` offsets, and the bytes up to the last of them. */
static bool take_indexed(struct slice *bytes, size_t count, size_t width, const char **offsets,
                         struct slice *content)
{
    struct slice index;
    if (!take(bytes, (count + 1) * width, &index))
        return false;
    *offsets = index.data;
    return take(bytes, unsigned_at(index.data + count * width, width), content);
}

bool variant_keys_read(struct variant_keys *keys, struct slice bytes)
{
    size_t header, whole = bytes.size;
    if (!take_unsigned(&bytes, 1, &header) || (header & 15) != VARIANT_VERSION)
        return false;
    keys->offset_width = (header >> 6) + 1;
    if (!take_unsigned(&bytes, keys->offset_width, &keys->count) ||
        !take_indexed(&bytes, keys->count, keys->offset_width, &keys->offsets, &keys->text))
        return false;
    keys->size = whole - bytes.size;
    return true;
}

bool variant_key(const struct variant_keys *keys, size_t id, struct slice *out)
{
    if (id >= keys->count)
        return false;
    size_t width = keys->offset_width;
    size_t start = unsigned_at(keys->offsets + id * width, width);
    size_t end = unsigned_at(keys->offsets + (id + 1) * width, width);
    if (start > end || end > keys->text.size)
        return false;
    *out = (struct slice){keys->text.data + start, end - start};
    return true;
}

bool variant_container_read(struct variant_container *container, struct slice bytes)
{
    size_t header;
    struct slice ids;
    if (!take_unsigned(&bytes, 1, &header) || (header & 3) < VARIANT_OBJECT)
        return false;
    bool is_object = (header & 3) == VARIANT_OBJECT;
    bool is_large = header >> (is_object ? 6 : 4) & 1;
    container->offset_width = (header >> 2 & 3) + 1;
    container->id_width = is_object ? (header >> 4 & 3) + 1 : 0;
    if (!take_unsigned(&bytes, is_large ? 4 : 1, &container->count) ||
        !take(&bytes, container->count * container->id_width, &ids))
        return false;
    container->ids = ids.data;
    return take_indexed(&bytes, container->count, container->offset_width, &container->offsets,
                        &container->values);
}

bool variant_member(const struct variant_container *container, size_t index, size_t *id,
                    struct slice *value)
{
    size_t width = container->offset_width;
    size_t offset = unsigned_at(container->offsets + index * width, width);
    if (offset >= container->values.size)
        return false;
    *id = unsigned_at(container->ids + index * container->id_width, container->id_width);
    *value = slice_after(container->values, offset);
    return true;
}

/* Reads a primitive or a short string off the front of `bytes`. */
static bool take_scalar(struct slice *bytes, struct type *type, struct value *value)
{
    size_t header, scale = 0;
    if (!take_unsigned(bytes, 1, &header))
        return false;
    size_t id = header >> 2;
    *value = (struct value){.integer = id == VARIANT_TRUE};
    *type = (struct type){.kind = TYPE_STRING};
    if ((header & 3) == VARIANT_SHORT_STRING)
        return take(bytes, id, &value->bytes);
    if (id >= VARIANT_PRIMITIVE_COUNT)
        return false;
    struct slice stored;
    type->kind = variant_layouts[id].kind;
    if ((type->kind == TYPE_DECIMAL && !take_unsigned(bytes, 1, &scale)) ||
        !take(bytes, variant_layouts[id].width, &stored))
        return false;
    value->is_null = id == VARIANT_NULL;
    if (!stored.size)
        return true;
    if (type->kind == TYPE_STRING || type->kind == TYPE_BINARY)
        return take(bytes, unsigned_at(stored.data, stored.size), &value->bytes);
    if (type->kind == TYPE_DECIMAL) {
        type->scale = (int)scale;
        value->decimal = signed_of(stored);
        return scale <= DECIMAL_MAX_PRECISION;
    }
    if (type->kind != TYPE_LONG)
        return value_decode(value, type, stored);
    value->integer = (int64_t)signed_of(stored);
    return true;
}

/* One walk both checks and prints, so that what passes the check can be printed. */
struct walk {
    struct variant_keys keys;
    struct buffer *out; /* NULL to check */
    size_t bytes_left;  /* members that overlap would use up more than the value has */
    size_t room;
    bool is_too_large;
};

static bool spend(size_t *left, size_t size)
{
    if (size > *left)
        return false;
    *left -= size;
    return true;
}

static void put(struct walk *walk, char mark)
{
    if (walk->out)
        buffer_add_char(walk->out, mark);
}

static bool walk_scalar(struct walk *walk, struct slice bytes)
{
    struct type type;
    struct value value;
    size_t before = bytes.size;
    if (!take_scalar(&bytes, &type, &value) || !spend(&walk->bytes_left, before - bytes.size))
        return false;
    if (walk->out)
        (type.kind == TYPE_DECIMAL ? value_write_text : value_write_json)(walk->out, &type, &value);
    return true;
}

static bool walk_key(struct walk *walk, size_t id)
{
    struct slice key;
    if (!variant_key(&walk->keys, id, &key))
        return false;
    if (walk->out)
        json_write_string(walk->out, key);
    put(walk, ':');
    walk->is_too_large = !spend(&walk->room, key.size);
    return !walk->is_too_large;
}

static bool walk_value(struct walk *walk, struct slice bytes, int depth)
{
    if (!bytes.size || (bytes.data[0] & 3) < VARIANT_OBJECT)
        return walk_scalar(walk, bytes);
    struct variant_container container;
    walk->is_too_large = depth >= LIMIT_JSON_DEPTH;
    if (walk->is_too_large || !variant_container_read(&container, bytes) ||
        !spend(&walk->bytes_left, (size_t)(container.values.data - bytes.data)))
        return false;
    put(walk, container.id_width ? '{' : '[');
    for (size_t i = 0; i < container.count; i++) {
        size_t id;
        struct slice member;
        if (i)
            put(walk, ',');
        if (!variant_member(&container, i, &id, &member) ||
            (container.id_width && !walk_key(walk, id)) || !walk_value(walk, member, depth + 1))
            return false;
    }
    put(walk, container.id_width ? '}' : ']');
    return true;
}

static bool walk_whole(struct walk *walk, struct slice bytes)
{
    walk->bytes_left = bytes.size;
    return variant_keys_read(&walk->keys, bytes) &&
           walk_value(walk, slice_after(bytes, walk->keys.size), 0);
}

int variant_check(struct slice bytes, size_t *room, struct error *err)
{
    struct walk walk = {.room = *room};
    bool is_valid = walk_whole(&walk, bytes);
    *room = walk.room;
    if (walk.is_too_large)
        return error_set(err, EFBIG, "a variant nests over %d deep, or its JSON is too long",
                         LIMIT_JSON_DEPTH);
    return is_valid ? 0
                    : error_set(err, EINVAL,
                                "a variant is damaged, or of a version or type that is not known");
}

void variant_write_json(struct buffer *out, struct slice bytes)
{
    walk_whole(&(struct walk){.out = out, .room = SIZE_MAX}, bytes);
}
