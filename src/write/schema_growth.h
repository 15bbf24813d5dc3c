/* What the option `evolve` makes of a schema, for the columns of an input. */
#ifndef BERGFS_WRITE_SCHEMA_GROWTH_H
#define BERGFS_WRITE_SCHEMA_GROWTH_H

#include "write/ingest.h"

struct growth {
    /* 1 if no row has a value in the field, which may then take another type. May be NULL. */
    int (*is_unused)(void *context, const struct field *field, struct error *err);
    void *context;
    int32_t last_id; /* the table's highest field id */

    /* Set by schema_grow: fields with a new id. The files that have values there, or in the struct
     * that has no other field, are to be rewritten: `[]` is not null. */
    VECTOR(int32_t) rewritten_ids;
};

void growth_free(struct growth *growth);
/* A copy of the schema with new, wider and retyped columns. What cannot change is left as it is. */
struct schema *schema_grow(const struct schema *schema, const struct input_survey *survey,
                           struct growth *growth, struct error *err);
/* Whether it might change, without a look at the table's rows. True for input that is no good. */
bool schema_may_grow(const struct schema *schema, const struct ingest_input *input);
/* The same, but false for such input, and only a column of text is taken to be unused. */
bool schema_is_likely_to_grow(const struct schema *schema, const struct ingest_input *input);

#endif
