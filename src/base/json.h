/* JSON documents, with exact numbers and whole strings. The one place that knows cJSON. */
#ifndef BERGFS_BASE_JSON_H
#define BERGFS_BASE_JSON_H

#include "base/json_scan.h"

/*
 * Every reader accepts NULL and a value of another kind, and then finds nothing, so look-ups
 * chain. In the C strings of a tree, U+0000 is the two bytes C0 80.
 */
struct json;

/* One strict document. Errors name the line and column; a key twice in an object is one. */
struct json *json_parse(struct slice text, struct error *err);
/* The next value of a scan. */
struct json *json_read(struct json_scan *scan, struct error *err);
struct json *json_copy(const struct json *json);
void json_free(struct json *json);
DEFINE_AUTO(json_free)

enum json_kind json_kind(const struct json *json); /* JSON_NULL for NULL */
const struct json *json_get(const struct json *object, const char *key);
size_t json_count(const struct json *container);
const struct json *json_first(const struct json *container);
const struct json *json_next(const struct json *item);
const char *json_key(const struct json *member);
#define JSON_EACH(item, container)                                                                 \
    for (const struct json *item = json_first(container); (item); (item) = json_next(item))

const char *json_string(const struct json *json);
const char *json_number_text(const struct json *json);
/* False unless it is an integer in range. */
bool json_int64(const struct json *json, int64_t *out);
bool json_int32(const struct json *json, int32_t *out);
bool json_is_true(const struct json *json);
/* Key order aside. */
bool json_equal(const struct json *a, const struct json *b);

/* A member that must be there; else EINVAL with a message that names the key. */
const struct json *json_need(const struct json *object, const char *key, enum json_kind kind,
                             struct error *err);
const char *json_need_string(const struct json *object, const char *key, struct error *err);
int json_need_int64(const struct json *object, const char *key, int64_t *out, struct error *err);
int json_need_int32(const struct json *object, const char *key, int32_t *out, struct error *err);

struct json *json_new_null(void);
struct json *json_new_bool(bool value);
struct json *json_new_int(int64_t value);
struct json *json_new_number(const char *text);
struct json *json_new_string(const char *text);
struct json *json_new_array(void);
struct json *json_new_object(void);
/* Both take over `value` and return it. A key that exists keeps its place. */
struct json *json_set(struct json *object, const char *key, struct json *value);
struct json *json_push(struct json *array, struct json *value);
void json_set_string(struct json *object, const char *key, const char *text);
void json_set_int(struct json *object, const char *key, int64_t value);
/* A member to change in place, or NULL. */
struct json *json_edit(struct json *object, const char *key);
void json_remove(struct json *object, const char *key);

enum json_style {
    JSON_COMPACT = 0,
    JSON_INDENTED = 1, /* two spaces a level, and a final newline */
    JSON_SORTED = 2,   /* keys in byte order: equal content gives equal bytes */
};

void json_write(struct buffer *out, const struct json *json, int style);
char *json_to_text(const struct json *json); /* compact */

#endif
