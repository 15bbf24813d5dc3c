/* A table schema. Immutable once shared, and reference-counted. */
#ifndef BERGFS_MODEL_SCHEMA_H
#define BERGFS_MODEL_SCHEMA_H

#include "model/type.h"

struct schema {
    struct refcount refs;
    struct arena arena; /* owns all below */
    int32_t id;
    struct type root; /* a struct */
    int32_t *identifier_ids;
    size_t identifier_count;
};

/* These give a schema that the caller may still change, allocating from its arena. */
struct schema *schema_new(const struct type *root); /* copies `root`; NULL for no columns */
struct schema *schema_copy(const struct schema *schema);
/* A missing "schema-id" is 0. The result has passed schema_check. */
struct schema *schema_from_json(const struct json *json, struct error *err);
/* Only the top-level columns that are, or hold, the given fields. */
struct schema *schema_select(const struct schema *schema, const int32_t *ids, size_t count);

const struct schema *schema_ref(const struct schema *schema);
void schema_unref(const struct schema *schema);
DEFINE_AUTO(schema_unref)

struct json *schema_to_json(const struct schema *schema);
/* Unique ids, unique names in each struct, and the limits on depth and columns. */
int schema_check(const struct schema *schema, struct error *err);
/* Also refuses "a.b" beside a struct a with a field b: other engines cannot load such a table. */
int schema_check_new(const struct schema *schema, struct error *err);
/* Equal but for the schema id. */
bool schema_same(const struct schema *a, const struct schema *b);
bool schema_is_identifier(const struct schema *schema, int32_t id);
const struct field *schema_find_id(const struct schema *schema, int32_t id);
/* Whether the field lies in structs only, so that a row has one value of it. */
bool schema_has_one_value(const struct schema *schema, int32_t id);
/*
 * A field by dotted name (`a.b`, `tags.element`), exactly or else ignoring case where that is
 * unambiguous; ENOENT if there is none. `parent`, unless NULL, gets the type that holds it.
 */
const struct field *schema_find_name(const struct schema *schema, const char *name,
                                     const struct type **parent, struct error *err);
/* The dotted name, allocated, or NULL. */
char *schema_name_of(const struct schema *schema, int32_t id);

#endif
