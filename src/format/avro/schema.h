/* A writer's Avro schema, compiled for decoding, and the reading of values under it. */
#ifndef BERGFS_FORMAT_AVRO_SCHEMA_H
#define BERGFS_FORMAT_AVRO_SCHEMA_H

#include "format/avro/binary.h"
#include "model/type.h"

enum avro_kind {
    AVRO_NULL,
    AVRO_BOOLEAN,
    AVRO_LONG, /* int and enum too */
    AVRO_FLOAT,
    AVRO_DOUBLE,
    AVRO_BYTES, /* string too */
    AVRO_FIXED,
    AVRO_RECORD,
    AVRO_ARRAY, /* a map is an array of records of a key and a value */
    AVRO_UNION,
};

struct avro_member {
    int32_t id; /* a record field's `field-id`, else the one for its name, else NO_FIELD_ID */
    const struct avro_type *type;
    const char *name; /* of a record's field */
};

/* The id of a field that has only its name. A table of these ends with a NULL name. */
struct avro_known_field {
    const char *name;
    int32_t id;
};

struct avro_type {
    enum avro_kind kind;
    struct avro_member *members; /* fields, branches, or an array's one item */
    size_t member_count;
    size_t size;    /* of a float, a double or a fixed */
    size_t varints; /* if not 0, a value is just so many varints */
    bool is_empty;  /* a value takes no bytes */
    int depth;
    const char *spelling;   /* the JSON of a primitive or fixed type; else NULL */
    bool is_text;           /* a string, not bytes */
    int64_t nanos_per_tick; /* of a date, a time or a timestamp; else 0 */
    bool is_map;            /* an array that stands for one */
    bool is_variant;        /* a record that stands for one */
    struct slice *symbols;  /* of an enum; else NULL */
    size_t symbol_count;
};

/* Immutable and reference-counted. */
struct avro_schema {
    struct refcount refs;
    struct arena arena;
    struct slice text;
    const struct avro_known_field *known;
    const struct avro_type *root; /* a record */
};

/* `known` may be NULL. A table's files mostly share a few schemas, so recent ones are compiled only
 * once. */
const struct avro_schema *
avro_schema_compile(struct slice text, const struct avro_known_field *known, struct error *err);
void avro_schema_unref(const struct avro_schema *schema);

/* The type of the value that follows, after reading a union's branch; NULL for a null. */
static inline const struct avro_type *avro_resolve(struct avro_cursor *in,
                                                   const struct avro_type *type)
{
    if (type->kind == AVRO_UNION) {
        uint64_t branch = (uint64_t)avro_read_long(in);
        if (branch >= type->member_count) {
            avro_fail(in);
            return NULL;
        }
        type = type->members[branch].type;
    }
    return type->kind == AVRO_NULL || in->failed ? NULL : type;
}

/* As avro_resolve, but a value of another kind fails the cursor. */
static inline const struct avro_type *avro_expect(struct avro_cursor *in,
                                                  const struct avro_type *type, enum avro_kind kind)
{
    type = avro_resolve(in, type);
    if (!type || type->kind == kind)
        return type;
    avro_fail(in);
    return NULL;
}

static inline int64_t avro_long_or(struct avro_cursor *in, const struct avro_type *type,
                                   int64_t if_null)
{
    return avro_expect(in, type, AVRO_LONG) ? avro_read_long(in) : if_null;
}

int32_t avro_int_or(struct avro_cursor *in, const struct avro_type *type, int32_t if_null);
bool avro_bool_or(struct avro_cursor *in, const struct avro_type *type, bool if_null);
/* Bytes or a string, copied to the arena with a NUL after it; `data` is NULL for a null. */
struct slice avro_copy_bytes(struct avro_cursor *in, const struct avro_type *type,
                             struct arena *arena);
void avro_skip(struct avro_cursor *in, const struct avro_type *type);

/* Walks an array, which may be null: while avro_next_item is true, read one value of `type`. */
struct avro_items {
    const struct avro_type *type;
    size_t left; /* in this block */
};

struct avro_items avro_begin_items(struct avro_cursor *in, const struct avro_type *array);

static inline bool avro_next_item(struct avro_cursor *in, struct avro_items *items)
{
    if (items->type && !items->left)
        items->left = avro_read_count(in);
    if (!items->left || in->failed)
        return false;
    items->left--;
    return true;
}

#endif
