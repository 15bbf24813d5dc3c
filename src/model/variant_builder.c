#include "model/variant_builder.h"

#include "model/number_parse.h"
#include "model/value_text.h"

#define SHORT_STRING_BYTES 63
#define SORTED_KEYS_FLAG 16

static void forget_keys(struct variant_builder *builder)
{
    map_free(&builder->ids);
    arena_free(&builder->arena);
    builder->ids = (struct map){0};
    builder->arena = (struct arena){0};
    builder->keys.count = 0;
}

void variant_builder_free(struct variant_builder *builder)
{
    forget_keys(builder);
    buffer_free(&builder->value);
    free(builder->keys.items);
    free(builder->entries.items);
}

static size_t add_key(struct variant_builder *builder, struct slice key)
{
    key.data = arena_copy(&builder->arena, key);
    VECTOR_PUSH(&builder->keys, key);
    map_put(&builder->ids, key, (void *)(uintptr_t)builder->keys.count);
    return builder->keys.count - 1;
}

bool variant_builder_adopt_keys(struct variant_builder *builder, const struct variant_keys *keys)
{
    for (size_t id = 0; id < keys->count; id++) {
        struct slice key;
        if (!variant_key(keys, id, &key))
            return false;
        add_key(builder, key);
    }
    return true;
}

static enum variant_primitive primitive_for(const struct type *type, const struct value *value)
{
    if (value->is_null)
        return VARIANT_NULL;
    switch (type->kind) {
    case TYPE_BOOLEAN:
        return value->integer ? VARIANT_TRUE : VARIANT_FALSE;
    case TYPE_INT:
    case TYPE_LONG:
        return VARIANT_INT8 + (value->integer != (int8_t)value->integer) +
               (value->integer != (int16_t)value->integer) +
               (value->integer != (int32_t)value->integer);
    case TYPE_DECIMAL:
        return VARIANT_DECIMAL4 + (type->scale > 9 || !decimal_fits(value->decimal, 9)) +
               (type->scale > 18 || !decimal_fits(value->decimal, 18));
    default:
        for (enum variant_primitive id = 0; id < VARIANT_PRIMITIVE_COUNT; id++)
            if (variant_layouts[id].kind == type->kind)
                return id;
        return VARIANT_BINARY;
    }
}

void variant_builder_add(struct variant_builder *builder, const struct type *type,
                         const struct value *value)
{
    struct buffer *out = &builder->value;
    enum variant_primitive id = primitive_for(type, value);
    const struct variant_layout *layout = &variant_layouts[id];
    if (id == VARIANT_STRING && value->bytes.size <= SHORT_STRING_BYTES) {
        buffer_add_char(out, (char)(value->bytes.size << 2 | VARIANT_SHORT_STRING));
        buffer_add_slice(out, value->bytes);
        return;
    }
    buffer_add_char(out, (char)(id << 2));
    if (layout->kind == TYPE_DECIMAL) {
        buffer_add_char(out, (char)type->scale);
        buffer_add(out, &value->decimal, layout->width);
    } else if (layout->kind == TYPE_LONG) {
        buffer_add(out, &value->integer, layout->width);
    } else if (layout->width) {
        if (id == VARIANT_STRING || id == VARIANT_BINARY)
            buffer_add(out, &value->bytes.size, layout->width);
        value_encode(out, type, value);
    }
}

struct variant_mark variant_builder_begin(const struct variant_builder *builder)
{
    return (struct variant_mark){builder->value.size, builder->entries.count};
}

void variant_builder_item(struct variant_builder *builder)
{
    VECTOR_PUSH(&builder->entries, (struct variant_entry){.offset = builder->value.size});
}

void variant_builder_key(struct variant_builder *builder, struct slice key)
{
    uintptr_t known = (uintptr_t)map_get(&builder->ids, key);
    size_t id = known ? known - 1 : add_key(builder, key);
    VECTOR_PUSH(&builder->entries,
                (struct variant_entry){builder->keys.items[id], id, builder->value.size});
}

static size_t width_for(size_t number)
{
    return 1 + (size_t)(number > 0xff) + (number > 0xffff) + (number > 0xffffff);
}

static char *put_unsigned(char *at, size_t number, size_t width)
{
    return mempcpy(at, &number, width);
}

static int compare_entries(const void *a, const void *b)
{
    return slice_compare(((const struct variant_entry *)a)->key,
                         ((const struct variant_entry *)b)->key);
}

static int sort_entries(struct variant_entry *entries, size_t count, struct error *err)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 1; i < count; i++)
        if (slice_equal(entries[i - 1].key, entries[i].key))
            return error_set(err, EINVAL, "an object has the key %s twice",
                             excerpt_of(entries[i].key).text);
    return 0;
}

int variant_builder_end(struct variant_builder *builder, struct variant_mark mark,
                        enum variant_basic kind, struct error *err)
{
    size_t count = builder->entries.count - mark.entry, size = builder->value.size - mark.offset;
    struct variant_entry *entries = count ? builder->entries.items + mark.entry : NULL;
    bool is_object = kind == VARIANT_OBJECT, is_large = count > 0xff;
    if (is_object && count && sort_entries(entries, count, err) < 0)
        return -1;
    size_t id_width = is_object ? width_for(builder->keys.count) : 0, width = width_for(size);
    size_t count_width = is_large ? 4 : 1;
    size_t header = 1 + count_width + count * id_width + (count + 1) * width;
    buffer_extend(&builder->value, header);
    char *at = builder->value.data + mark.offset;
    memmove(at + header, at, size);
    size_t flags = is_object ? (size_t)is_large << 2 | (id_width - 1) : is_large;
    *at++ = (char)(flags << 4 | (width - 1) << 2 | kind);
    at = put_unsigned(at, count, count_width);
    for (size_t i = 0; i < count; i++)
        at = put_unsigned(at, entries[i].id, id_width);
    for (size_t i = 0; i < count; i++)
        at = put_unsigned(at, entries[i].offset - mark.offset, width);
    put_unsigned(at, size, width);
    builder->entries.count = mark.entry;
    return 0;
}

void variant_builder_finish(struct variant_builder *builder, struct buffer *out)
{
    const struct slice *keys = builder->keys.items;
    size_t count = builder->keys.count, size = 0;
    bool is_sorted = count;
    for (size_t i = 0; i < count; i++) {
        size += keys[i].size;
        is_sorted &= !i || slice_compare(keys[i - 1], keys[i]) < 0;
    }
    size_t width = width_for(MAX(size, count));
    char *at = buffer_extend(out, 1 + (count + 2) * width + size);
    *at++ = (char)((width - 1) << 6 | (is_sorted ? SORTED_KEYS_FLAG : 0) | VARIANT_VERSION);
    at = put_unsigned(put_unsigned(at, count, width), 0, width);
    for (size_t i = 0, end = 0; i < count; i++)
        at = put_unsigned(at, end += keys[i].size, width);
    for (size_t i = 0; i < count; i++)
        at = mempcpy(at, keys[i].data, keys[i].size);
    buffer_add_slice(out, buffer_slice(&builder->value));
    builder->value.size = 0;
    forget_keys(builder);
}

/* Without an exponent a number keeps its digits, 2.50 too, if a decimal can hold them. */
static bool parse_exactly(struct slice text, struct type *type, struct value *value)
{
    if (memchr(text.data, 'e', text.size) || memchr(text.data, 'E', text.size))
        return false;
    const char *point = memchr(text.data, '.', text.size);
    type->kind = TYPE_LONG;
    if (!point && !parse_integer(text, &value->integer))
        return true;
    size_t scale = point ? (size_t)(text.data + text.size - point - 1) : 0;
    *type = (struct type){.kind = TYPE_DECIMAL, .scale = (int)scale};
    return scale <= DECIMAL_MAX_PRECISION &&
           !parse_decimal(text, DECIMAL_MAX_PRECISION, type->scale, &value->decimal) &&
           (value->decimal || text.data[0] != '-'); /* only a double has -0.0 */
}

static int add_json_scalar(struct variant_builder *builder, struct json_scan *scan,
                           enum json_kind kind, struct error *err)
{
    struct type type = {.kind = kind == JSON_STRING ? TYPE_STRING : TYPE_BOOLEAN};
    struct value value = {.is_null = kind == JSON_NULL};
    struct slice text;
    if ((kind == JSON_STRING ? json_scan_string : json_scan_skip)(scan, &text, err) < 0)
        return -1;
    if (kind == JSON_STRING) {
        value.bytes = text;
    } else if (kind != JSON_NUMBER) {
        value.integer = text.data[0] == 't';
    } else if (!parse_exactly(text, &type, &value)) {
        type = (struct type){.kind = TYPE_DOUBLE};
        if (value_parse(&value, &type, text, NULL, err) < 0)
            return -1;
    }
    variant_builder_add(builder, &type, &value);
    return 0;
}

static int add_json(struct variant_builder *builder, struct json_scan *scan, int depth,
                    struct error *err)
{
    enum json_kind kind;
    if (json_scan_peek(scan, &kind, err) < 0)
        return -1;
    if (kind != JSON_OBJECT && kind != JSON_ARRAY)
        return add_json_scalar(builder, scan, kind, err);
    if (json_scan_check_depth(depth, err) < 0 || json_scan_enter(scan, kind, err) < 0)
        return -1;
    bool is_object = kind == JSON_OBJECT;
    struct variant_mark mark = variant_builder_begin(builder);
    struct slice key;
    int more;
    while ((more = is_object ? json_scan_member(scan, &key, err) : json_scan_item(scan, err)) > 0) {
        if (is_object)
            variant_builder_key(builder, key);
        else
            variant_builder_item(builder);
        if (add_json(builder, scan, depth + 1, err) < 0)
            return -1;
    }
    return more < 0 ? -1
                    : variant_builder_end(builder, mark, is_object ? VARIANT_OBJECT : VARIANT_ARRAY,
                                          err);
}

int variant_from_json(struct buffer *out, struct json_scan *scan, struct error *err)
{
    SCOPED(variant_builder_free) struct variant_builder builder = {0};
    if (add_json(&builder, scan, 0, err) < 0)
        return -1;
    variant_builder_finish(&builder, out);
    return 0;
}

int variant_from_text(struct buffer *out, struct slice text, struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(text);
    return variant_from_json(out, &scan, err) < 0 ? -1 : json_scan_end(&scan, err);
}
