/* Reshapes batches from one schema to another. */
#ifndef BERGFS_MODEL_PROJECTION_H
#define BERGFS_MODEL_PROJECTION_H

#include "model/column.h"

enum projection_match {
    /* Stored files: fields pair up by id, extra ones are left out, missing ones get
     * `initial-default` or null. A wider type will do for the values that fit; any other that does
     * not promote is EIO. */
    MATCH_BY_ID,
    /* Input: fields pair up as type_match_name says, an extra one is an error, missing ones get
     * `write-default` or null. Any conversion that loses nothing is made; else EINVAL. */
    MATCH_BY_NAME,
};

/* The value of a field that the source lacks; it comes before a default. */
struct constant {
    int32_t field_id;
    struct value value;
};

/* Borrows both struct types and copies the constants. For one thread at a time. */
struct projection *projection_new(const struct type *source, const struct type *target,
                                  enum projection_match match, const struct constant *constants,
                                  size_t constant_count, struct error *err);
void projection_free(struct projection *projection);
DEFINE_AUTO(projection_free)

/* A flag for each top-level source field: whether projection_apply looks at it. */
const bool *projection_wanted(const struct projection *projection);
/*
 * Replaces the content of `out`, a batch of the target type, and may take buffers from `in`, which
 * must be truncated before reuse. A value that does not fit, or in input a null in a required
 * field, fails, naming the column and the row, counted from `first_row` + 1.
 */
int projection_apply(struct projection *projection, struct column *in, int64_t first_row,
                     struct column *out, struct error *err);
/* What has been wrong with the stored rows since the last call, as sentences. Often none. */
void projection_take_flaws(struct projection *projection, struct strings *out);

#endif
