/* Encodes variants, from JSON or piece by piece. */
#ifndef BERGFS_MODEL_VARIANT_BUILDER_H
#define BERGFS_MODEL_VARIANT_BUILDER_H

#include "base/map.h"
#include "model/variant.h"

/* Appends the next JSON value of a scan as a variant. A key twice in an object is EINVAL. */
int variant_from_json(struct buffer *out, struct json_scan *scan, struct error *err);
/* The same for a whole JSON text. */
int variant_from_text(struct buffer *out, struct slice text, struct error *err);

struct variant_entry {
    struct slice key;
    size_t id, offset;
};

/* Zero is empty. */
struct variant_builder {
    struct buffer value; /* a value that is encoded already may be appended here */
    VECTOR(struct slice) keys;
    struct map ids; /* by key, plus one */
    struct arena arena;
    VECTOR(struct variant_entry) entries; /* of the containers that are open */
};

/* Where a container began. */
struct variant_mark {
    size_t offset, entry;
};

void variant_builder_free(struct variant_builder *builder);
/* Starts from these keys, with their ids. False for damage. */
bool variant_builder_adopt_keys(struct variant_builder *builder, const struct variant_keys *keys);
/* A value of any type below TYPE_UNKNOWN, or a null. */
void variant_builder_add(struct variant_builder *builder, const struct type *type,
                         const struct value *value);

/* A container is begun, gets an item or a key before each value, and is ended. */
struct variant_mark variant_builder_begin(const struct variant_builder *builder);
void variant_builder_item(struct variant_builder *builder);
void variant_builder_key(struct variant_builder *builder, struct slice key);
int variant_builder_end(struct variant_builder *builder, struct variant_mark mark,
                        enum variant_basic kind, struct error *err);
/* Appends the variant, and leaves the builder empty. */
void variant_builder_finish(struct variant_builder *builder, struct buffer *out);

#endif
