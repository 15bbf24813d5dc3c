#include "base/json.h"

#include <cjson/cJSON.h>

#include "base/limits.h"
#include "base/map.h"

/*
 * cJSON holds the trees. Its parser and printer are not used: they round numbers to doubles and cut
 * strings at U+0000. A number is a raw node with its text.
 */

#define ENCODED_NUL "\xc0\x80"

static cJSON *node(const struct json *json)
{
    return (cJSON *)json;
}

static struct json *wrap(const cJSON *item)
{
    return (struct json *)item;
}

__attribute__((constructor)) static void use_checked_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){mem_alloc, free});
}

struct reader {
    struct json_scan *scan;
    size_t values;
    struct buffer text;
    struct error *err;
};

static const char *tree_string(struct buffer *out, struct slice text)
{
    out->size = 0;
    for (const char *nul; text.size && (nul = memchr(text.data, '\0', text.size));) {
        size_t before = nul - text.data;
        buffer_add(out, text.data, before);
        buffer_add_text(out, ENCODED_NUL);
        text = (struct slice){nul + 1, text.size - before - 1};
    }
    buffer_add_slice(out, text);
    return buffer_text(out);
}

static struct json *read_value(struct reader *reader, int depth);

static int read_items(struct reader *reader, struct json *array, int depth)
{
    int more;
    while ((more = json_scan_item(reader->scan, reader->err)) > 0) {
        struct json *item = read_value(reader, depth);
        if (!item)
            return -1;
        json_push(array, item);
    }
    return more;
}

static int read_members(struct reader *reader, struct json *object, int depth)
{
    SCOPED(map_free) struct map seen = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    struct slice raw_key;
    int more;
    while ((more = json_scan_member(reader->scan, &raw_key, reader->err)) > 0) {
        if (map_get(&seen, slice_of(tree_string(&key, raw_key))))
            return error_set(reader->err, EINVAL, "the key \"%.100s\" is there twice", key.data);
        struct json *member = read_value(reader, depth);
        if (!member)
            return -1;
        cJSON_AddItemToObject(node(object), key.data, node(member));
        map_put(&seen, slice_of(json_key(member)), member);
    }
    return more;
}

static struct json *read_container(struct reader *reader, enum json_kind kind, int depth)
{
    if (json_scan_check_depth(depth, reader->err) < 0 ||
        json_scan_enter(reader->scan, kind, reader->err) < 0)
        return NULL;
    AUTO(json_free) struct json *json = kind == JSON_ARRAY ? json_new_array() : json_new_object();
    if ((kind == JSON_ARRAY ? read_items : read_members)(reader, json, depth + 1) < 0)
        return NULL;
    return TAKE(json);
}

static struct json *read_value(struct reader *reader, int depth)
{
    enum json_kind kind;
    struct slice text;
    if (++reader->values > LIMIT_JSON_VALUES) {
        error_fill(reader->err, EFBIG, "the JSON has more than the limit of %d values",
                   LIMIT_JSON_VALUES);
        return NULL;
    }
    if (json_scan_peek(reader->scan, &kind, reader->err) < 0)
        return NULL;
    if (kind == JSON_ARRAY || kind == JSON_OBJECT)
        return read_container(reader, kind, depth);
    if ((kind == JSON_STRING ? json_scan_string : json_scan_skip)(reader->scan, &text,
                                                                  reader->err) < 0)
        return NULL;
    if (kind == JSON_NULL)
        return json_new_null();
    if (kind == JSON_BOOL)
        return json_new_bool(slice_is(text, "true"));
    return (kind == JSON_STRING ? json_new_string
                                : json_new_number)(tree_string(&reader->text, text));
}

struct json *json_read(struct json_scan *scan, struct error *err)
{
    struct reader reader = {.scan = scan, .err = err};
    struct json *json = read_value(&reader, 0);
    buffer_free(&reader.text);
    return json;
}

struct json *json_parse(struct slice text, struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(text);
    AUTO(json_free) struct json *json = json_read(&scan, err);
    if (json && json_scan_end(&scan, err) == 0)
        return TAKE(json);
    json_scan_locate(&scan, err);
    return NULL;
}

struct json *json_copy(const struct json *json)
{
    return wrap(cJSON_Duplicate(node(json), true));
}

void json_free(struct json *json)
{
    cJSON_Delete(node(json));
}

enum json_kind json_kind(const struct json *json)
{
    switch (json ? node(json)->type & 0xff : cJSON_NULL) {
    case cJSON_False:
    case cJSON_True:
        return JSON_BOOL;
    case cJSON_Raw:
        return JSON_NUMBER;
    case cJSON_String:
        return JSON_STRING;
    case cJSON_Array:
        return JSON_ARRAY;
    case cJSON_Object:
        return JSON_OBJECT;
    default:
        return JSON_NULL;
    }
}

const struct json *json_get(const struct json *object, const char *key)
{
    if (json_kind(object) != JSON_OBJECT)
        return NULL;
    return wrap(cJSON_GetObjectItemCaseSensitive(node(object), key));
}

size_t json_count(const struct json *container)
{
    return cJSON_GetArraySize(node(container));
}

const struct json *json_first(const struct json *container)
{
    return container ? wrap(node(container)->child) : NULL;
}

const struct json *json_next(const struct json *item)
{
    return item ? wrap(node(item)->next) : NULL;
}

const char *json_key(const struct json *member)
{
    return member ? node(member)->string : NULL;
}

const char *json_string(const struct json *json)
{
    return json_kind(json) == JSON_STRING ? node(json)->valuestring : NULL;
}

const char *json_number_text(const struct json *json)
{
    return json_kind(json) == JSON_NUMBER ? node(json)->valuestring : NULL;
}

bool json_int64(const struct json *json, int64_t *out)
{
    const char *text = json_number_text(json);
    return text && slice_to_int64(slice_of(text), out);
}

bool json_int32(const struct json *json, int32_t *out)
{
    int64_t wide;
    if (!json_int64(json, &wide) || wide < INT32_MIN || wide > INT32_MAX)
        return false;
    *out = (int32_t)wide;
    return true;
}

bool json_is_true(const struct json *json)
{
    return cJSON_IsTrue(node(json));
}

bool json_equal(const struct json *a, const struct json *b)
{
    /* cJSON_Compare takes time exponential in the depth of nested objects. */
    SCOPED(buffer_free) struct buffer a_text = {0};
    SCOPED(buffer_free) struct buffer b_text = {0};
    json_write(&a_text, a, JSON_SORTED);
    json_write(&b_text, b, JSON_SORTED);
    return slice_equal(buffer_slice(&a_text), buffer_slice(&b_text));
}

const struct json *json_need(const struct json *object, const char *key, enum json_kind kind,
                             struct error *err)
{
    const struct json *member = json_get(object, key);
    if (member && json_kind(member) == kind)
        return member;
    if (member)
        error_fill(err, EINVAL, "\"%s\" must be %s, not %s", key, json_kind_name(kind),
                   json_kind_name(json_kind(member)));
    else
        error_fill(err, EINVAL, "\"%s\" is missing", key);
    return NULL;
}

const char *json_need_string(const struct json *object, const char *key, struct error *err)
{
    return json_string(json_need(object, key, JSON_STRING, err));
}

int json_need_int64(const struct json *object, const char *key, int64_t *out, struct error *err)
{
    const struct json *member = json_need(object, key, JSON_NUMBER, err);
    if (!member)
        return -1;
    return json_int64(member, out) ? 0
                                   : error_set(err, EINVAL, "\"%s\" must be a 64-bit integer", key);
}

int json_need_int32(const struct json *object, const char *key, int32_t *out, struct error *err)
{
    const struct json *member = json_need(object, key, JSON_NUMBER, err);
    if (!member)
        return -1;
    return json_int32(member, out) ? 0
                                   : error_set(err, EINVAL, "\"%s\" must be a 32-bit integer", key);
}

struct json *json_new_null(void)
{
    return wrap(cJSON_CreateNull());
}

struct json *json_new_bool(bool value)
{
    return wrap(cJSON_CreateBool(value));
}

struct json *json_new_int(int64_t value)
{
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_int(&text, value);
    return json_new_number(buffer_text(&text));
}

struct json *json_new_number(const char *text)
{
    return wrap(cJSON_CreateRaw(text));
}

struct json *json_new_string(const char *text)
{
    return text ? wrap(cJSON_CreateString(text)) : json_new_null();
}

struct json *json_new_array(void)
{
    return wrap(cJSON_CreateArray());
}

struct json *json_new_object(void)
{
    return wrap(cJSON_CreateObject());
}

struct json *json_set(struct json *object, const char *key, struct json *value)
{
    cJSON *old = node(json_get(object, key));
    if (!old) {
        cJSON_AddItemToObject(node(object), key, node(value));
        return value;
    }
    char *own_key = mem_strdup(key); /* `key` may be the old member's, or the value's own */
    free(node(value)->string);
    node(value)->string = own_key;
    cJSON_ReplaceItemViaPointer(node(object), old, node(value));
    return value;
}

struct json *json_push(struct json *array, struct json *value)
{
    cJSON_AddItemToArray(node(array), node(value));
    return value;
}

void json_set_string(struct json *object, const char *key, const char *text)
{
    json_set(object, key, json_new_string(text));
}

void json_set_int(struct json *object, const char *key, int64_t value)
{
    json_set(object, key, json_new_int(value));
}

struct json *json_edit(struct json *object, const char *key)
{
    return (struct json *)json_get(object, key);
}

void json_remove(struct json *object, const char *key)
{
    if (json_get(object, key))
        cJSON_DeleteItemFromObjectCaseSensitive(node(object), key);
}

static void write_tree_string(struct buffer *out, const char *text)
{
    buffer_add_char(out, '"');
    for (const char *nul; (nul = strstr(text, ENCODED_NUL)); text = nul + strlen(ENCODED_NUL)) {
        json_write_escaped(out, (struct slice){text, nul - text});
        buffer_add_text(out, "\\u0000");
    }
    json_write_escaped(out, slice_of(text));
    buffer_add_char(out, '"');
}

static void write_line_break(struct buffer *out, int style, size_t depth)
{
    if (style & JSON_INDENTED) {
        buffer_add_char(out, '\n');
        memset(buffer_extend(out, 2 * depth), ' ', 2 * depth);
    }
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(json_key(*(const struct json *const *)a),
                  json_key(*(const struct json *const *)b));
}

static void write_value(struct buffer *out, const struct json *json, int style, size_t depth);

static void write_container(struct buffer *out, const struct json *json, int style, size_t depth)
{
    bool is_object = json_kind(json) == JSON_OBJECT;
    VECTOR(const struct json *) members = {0};
    JSON_EACH (member, json)
        VECTOR_PUSH(&members, member);
    if (is_object && (style & JSON_SORTED) && members.count > 1)
        qsort(members.items, members.count, sizeof(*members.items), compare_keys);

    buffer_add_char(out, is_object ? '{' : '[');
    for (size_t i = 0; i < members.count; i++) {
        if (i)
            buffer_add_char(out, ',');
        write_line_break(out, style, depth + 1);
        if (is_object) {
            write_tree_string(out, json_key(members.items[i]));
            buffer_add_text(out, style & JSON_INDENTED ? ": " : ":");
        }
        write_value(out, members.items[i], style, depth + 1);
    }
    if (members.count)
        write_line_break(out, style, depth);
    buffer_add_char(out, is_object ? '}' : ']');
    free(members.items);
}

static void write_value(struct buffer *out, const struct json *json, int style, size_t depth)
{
    switch (json_kind(json)) {
    case JSON_NULL:
        buffer_add_text(out, "null");
        break;
    case JSON_BOOL:
        buffer_add_text(out, json_is_true(json) ? "true" : "false");
        break;
    case JSON_NUMBER:
        buffer_add_text(out, json_number_text(json));
        break;
    case JSON_STRING:
        write_tree_string(out, json_string(json));
        break;
    case JSON_ARRAY:
    case JSON_OBJECT:
        write_container(out, json, style, depth);
        break;
    }
}

void json_write(struct buffer *out, const struct json *json, int style)
{
    write_value(out, json, style, 0);
    write_line_break(out, style, 0);
}

char *json_to_text(const struct json *json)
{
    struct buffer text = {0};
    json_write(&text, json, JSON_COMPACT);
    return buffer_take(&text);
}
