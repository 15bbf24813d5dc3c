/* Partition transforms. */
#ifndef BERGFS_MODEL_TRANSFORM_H
#define BERGFS_MODEL_TRANSFORM_H

#include "model/value.h"

enum transform_kind {
    TRANSFORM_IDENTITY,
    TRANSFORM_YEAR,
    TRANSFORM_MONTH,
    TRANSFORM_DAY,
    TRANSFORM_HOUR,
    TRANSFORM_BUCKET,
    TRANSFORM_TRUNCATE,
    TRANSFORM_VOID,
    TRANSFORM_UNKNOWN, /* readable, but rows cannot be written under it */
};

struct transform {
    enum transform_kind kind;
    int32_t width; /* bucket count or truncation width; else 0 */
};

static inline bool transform_equal(struct transform a, struct transform b)
{
    return a.kind == b.kind && a.width == b.width;
}

/* As spelled in metadata: "day", "bucket[16]". */
struct transform transform_parse(const char *text);
char *transform_to_text(struct transform transform);

bool transform_accepts(struct transform transform, const struct type *source);
struct type transform_result_type(struct transform transform, const struct type *source);
/* For a source that the transform accepts. Bytes borrow from `value`. */
struct value transform_apply(struct transform transform, const struct type *source,
                             const struct value *value);
/* The Murmur3 hash that bucketing uses. */
int32_t transform_hash(const struct type *source, const struct value *value);

#endif
