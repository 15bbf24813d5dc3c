/* A partition spec. Immutable once shared, and reference-counted. */
#ifndef BERGFS_MODEL_SPEC_H
#define BERGFS_MODEL_SPEC_H

#include "model/schema.h"
#include "model/transform.h"

#define FIRST_PARTITION_FIELD_ID 1000

struct partition_field {
    int32_t source_id, field_id;
    const char *name;
    struct transform transform;
    const char *transform_text;
    /* From spec_bind; TYPE_UNKNOWN where no schema has the source or the transform is not known. */
    struct type source_type, result_type;
    const char *source_ids; /* a JSON array, where a transform has several sources; else NULL */
};

struct spec {
    struct refcount refs;
    struct arena arena; /* owns what the fields point to */
    int32_t id;
    struct partition_field *fields;
    size_t field_count;
};

/* These give a spec that the caller may still change. */
struct spec *spec_new(void);
struct spec *spec_copy(const struct spec *spec);
/* A spec object, or format v1's bare list of fields. The result is not bound. */
struct spec *spec_from_json(const struct json *json, struct error *err);
void spec_add_field(struct spec *spec, int32_t source_id, int32_t field_id, const char *name,
                    struct transform transform);
/* Sets the types of the fields whose source is in `schema`. Bind old schemas first. */
void spec_bind(struct spec *spec, const struct schema *schema);

const struct spec *spec_ref(const struct spec *spec);
void spec_unref(const struct spec *spec);
DEFINE_AUTO(spec_unref)

struct json *spec_to_json(const struct spec *spec);
/* Equal sources, transforms, names and field ids. */
bool spec_same(const struct spec *a, const struct spec *b);
/* No fields, or only void ones. */
bool spec_is_unpartitioned(const struct spec *spec);
/* Appends a key that is equal just for the same spec id and partition values. */
void spec_add_partition_key(struct buffer *key, const struct spec *spec,
                            const struct value *partition);
/* A partition value for people: `2026-01` for a month, `2026-01-05-10` for an hour, `null`. */
void partition_write_text(struct buffer *out, const struct partition_field *field,
                          const struct value *value);
/* Reads that text back (but not `null`), as value_parse does. */
int partition_parse_text(struct value *out, const struct partition_field *field, struct slice text,
                         struct buffer *scratch, struct error *err);
/* Where a spec, which may be NULL, has a field of the same meaning; else -1. */
int spec_index_of_equal(const struct spec *spec, const struct partition_field *field);

#endif
