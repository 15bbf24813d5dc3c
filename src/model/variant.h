/* Values of the type variant, in Parquet's binary encoding: the metadata, then the value. */
#ifndef BERGFS_MODEL_VARIANT_H
#define BERGFS_MODEL_VARIANT_H

#include "model/value.h"

#define VARIANT_VERSION 1

/* The low two bits of a value's first byte. */
enum variant_basic { VARIANT_PRIMITIVE, VARIANT_SHORT_STRING, VARIANT_OBJECT, VARIANT_ARRAY };

/* The other six, in a primitive. */
enum variant_primitive {
    VARIANT_NULL,
    VARIANT_TRUE,
    VARIANT_FALSE,
    VARIANT_INT8,
    VARIANT_INT16,
    VARIANT_INT32,
    VARIANT_INT64,
    VARIANT_DOUBLE,
    VARIANT_DECIMAL4,
    VARIANT_DECIMAL8,
    VARIANT_DECIMAL16,
    VARIANT_DATE,
    VARIANT_TIMESTAMPTZ,
    VARIANT_TIMESTAMP,
    VARIANT_FLOAT,
    VARIANT_BINARY,
    VARIANT_STRING,
    VARIANT_TIME,
    VARIANT_TIMESTAMPTZ_NS,
    VARIANT_TIMESTAMP_NS,
    VARIANT_UUID,
    VARIANT_PRIMITIVE_COUNT,
};

/* The Iceberg type of each primitive, and the bytes of its number or of its length. */
extern const struct variant_layout {
    enum type_kind kind;
    size_t width;
} variant_layouts[VARIANT_PRIMITIVE_COUNT];

/* The metadata: a dictionary of the keys of objects. */
struct variant_keys {
    size_t count, offset_width;
    const char *offsets;
    struct slice text;
    size_t size; /* of the whole metadata */
};

/* These four are false for damage. `bytes` may go on after what is read. */
bool variant_keys_read(struct variant_keys *keys, struct slice bytes);
bool variant_key(const struct variant_keys *keys, size_t id, struct slice *out);

/* An object or an array. */
struct variant_container {
    size_t count, id_width, offset_width;
    const char *ids, *offsets;
    struct slice values;
};

bool variant_container_read(struct variant_container *container, struct slice bytes);
/* `value` reaches to the end of the container. `id` is 0 in an array. */
bool variant_member(const struct variant_container *container, size_t index, size_t *id,
                    struct slice *value);

/*
 * EINVAL for damage. Objects share their keys, so a small value can stand for a long text: the
 * bytes of each use of a key are taken from `room`, and EFBIG is when that runs out.
 */
int variant_check(struct slice bytes, size_t *room, struct error *err);
/* Of a variant that has passed the check, as all in columns have. */
void variant_write_json(struct buffer *out, struct slice bytes);

#endif
