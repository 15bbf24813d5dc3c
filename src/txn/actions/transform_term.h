/* A column or a transform of one, as in `partition-by` and `sort-by`: `id`, `bucket(16, id)`. */
#ifndef BERGFS_TXN_ACTIONS_TRANSFORM_TERM_H
#define BERGFS_TXN_ACTIONS_TRANSFORM_TERM_H

#include "model/schema.h"
#include "model/transform.h"

struct transform_term {
    struct transform transform;
    const struct field *source;
};

int transform_term_parse(const struct schema *schema, const char *text, struct transform_term *out,
                         struct error *err);
/* EINVAL unless it gives each row one value. `verb` says what it is to do to the table. */
int transform_term_check(const struct schema *schema, const struct transform_term *term,
                         const char *verb, struct error *err);

#endif
