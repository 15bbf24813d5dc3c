/* Iceberg types and fields. */
#ifndef BERGFS_MODEL_TYPE_H
#define BERGFS_MODEL_TYPE_H

#include "base/arena.h"
#include "base/json.h"

enum type_kind {
    TYPE_BOOLEAN,
    TYPE_INT,
    TYPE_LONG,
    TYPE_FLOAT,
    TYPE_DOUBLE,
    TYPE_DECIMAL,
    TYPE_DATE,
    TYPE_TIME,
    TYPE_TIMESTAMP,
    TYPE_TIMESTAMPTZ,
    TYPE_TIMESTAMP_NS,
    TYPE_TIMESTAMPTZ_NS,
    TYPE_STRING,
    TYPE_UUID,
    TYPE_FIXED,
    TYPE_BINARY,
    TYPE_UNKNOWN, /* always null; values of the kinds from here on have no order */
    TYPE_VARIANT,
    TYPE_GEOMETRY,
    TYPE_GEOGRAPHY,
    TYPE_OPAQUE, /* a name that is not known: kept in metadata, but no values are read */
    TYPE_STRUCT,
    TYPE_LIST, /* one field, "element" */
    TYPE_MAP,  /* two fields, "key" and "value" */
};

#define NO_FIELD_ID (-1)
#define DECIMAL_MAX_PRECISION 38

/* How a geography's edges run between its points. The numbers are Parquet's. */
enum edges {
    EDGES_SPHERICAL,
    EDGES_VINCENTY,
    EDGES_THOMAS,
    EDGES_ANDOYER,
    EDGES_KARNEY,
    EDGES_COUNT
};

struct type {
    enum type_kind kind;
    int precision, scale; /* decimal */
    int length;           /* fixed */
    const char *spelling; /* opaque */
    struct field *fields; /* struct, list, map */
    size_t field_count;
    const char *crs;  /* geometry, geography: the reference system, or NULL for the default */
    enum edges edges; /* geography */
    bool is_variant;  /* a struct of a file, which says that it stores a variant */
};

struct field {
    int32_t id;
    bool required;
    const char *name;
    struct type type;
    const char *doc;                             /* or NULL */
    const char *initial_default, *write_default; /* JSON text, or NULL */
};

static inline bool type_is_nested(const struct type *type)
{
    return type->kind >= TYPE_STRUCT;
}

static inline bool type_is_number(const struct type *type)
{
    return type->kind >= TYPE_INT && type->kind <= TYPE_DECIMAL;
}

/* A date, a time of day or a timestamp. */
static inline bool type_is_moment(const struct type *type)
{
    return type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMPTZ_NS;
}

static inline bool type_is_geospatial(const struct type *type)
{
    return type->kind == TYPE_GEOMETRY || type->kind == TYPE_GEOGRAPHY;
}

/* Whether a value is a run of bytes of any length. */
static inline bool type_is_byte_array(const struct type *type)
{
    return type->kind == TYPE_STRING || type->kind == TYPE_BINARY || type->kind == TYPE_VARIANT ||
           type_is_geospatial(type);
}

/* "int", "decimal(9, 2)", "list<string>": for messages, and the JSON name of a primitive. */
struct type_text {
    char text[160];
};

const char *type_kind_name(enum type_kind kind);
struct type_text type_text(const struct type *type);
void type_write_text(struct buffer *out, const struct type *type); /* never cut short */
/* Reads "geometry", "geometry(C)", "geography", "geography(C)" or "geography(C, A)". */
bool type_parse_geospatial(struct type *out, const char *text, struct arena *arena);

enum type_source {
    TYPE_FROM_METADATA, /* ids are required; a name that is not known is TYPE_OPAQUE */
    TYPE_FROM_USER,     /* ids and `required` are optional; unknown names and keys are EINVAL */
};

/* Iceberg's JSON for a type. */
int type_from_json(struct type *out, const struct json *json, enum type_source source,
                   struct arena *arena, struct error *err);
struct json *type_to_json(const struct type *type);

struct type type_copy(const struct type *type, struct arena *arena);
struct field field_copy(const struct field *field, struct arena *arena);
/* Ids, names, `required`, docs and defaults count. */
bool type_equal(const struct type *a, const struct type *b);
/* Whether a primitive is `to` already or widens to it under format v2. */
bool type_promotes_to(const struct type *from, const struct type *to);
/* Gives every field below `type` a new id after `*last_id`, in the order that Java uses. */
void type_assign_ids(struct type *type, int32_t *last_id);
int32_t type_highest_id(const struct type *type);
/* At any depth, or NULL. */
const struct field *type_find_id(const struct type *type, int32_t id);
/* A direct child's index, or -1. */
int type_index_of_id(const struct type *type, int32_t id);
int type_index_of_name(const struct type *type, const char *name);
/*
 * A direct child by a name from input: exactly, else ignoring case and surrounding space.
 * Returns its index, or -1 with EINVAL when there is none or several. `err` may be NULL.
 */
int type_match_name(const struct type *type, struct slice name, struct error *err);
/* Bytes of one value in a column; 0 for byte arrays, unknown, opaque and nested types. */
size_t type_width(const struct type *type);
/* The fewest bytes that hold any unscaled decimal of this precision. */
int decimal_bytes_for_precision(int precision);

#endif
