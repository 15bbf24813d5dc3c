/* Giving columns a type that Iceberg has no promotion to: a new id, and their files rewritten. */
#ifndef BERGFS_TXN_ACTIONS_COLUMN_REWRITE_H
#define BERGFS_TXN_ACTIONS_COLUMN_REWRITE_H

#include "txn/draft/draft.h"

/* What has been found out and written, kept from one application to the next. Zero is empty. */
struct column_rewrite {
    struct map findings; /* whether a file has values in a field, by draft_add_rows_key and id */
    const struct schema *from;
    struct map outputs; /* by draft_add_rewrite_key, for files read with that schema */
    struct arena arena;
};

void column_rewrite_free(void *state); /* of a struct column_rewrite */

/* 1 if a row of the draft, or of the head that it replaces, has a value in the field. */
int draft_uses_field(struct column_rewrite *state, struct draft *draft, int32_t id,
                     struct error *err);
/* The same for the other branches; `*branch` is the first that does. */
int branches_use_field(struct column_rewrite *state, struct draft *draft, int32_t id,
                       const char **branch, struct error *err);

/* Makes it the table's schema, and converts the files that have values in one of the old fields. */
int draft_rewrite_columns(struct column_rewrite *state, struct draft *draft,
                          const struct schema *schema, const int32_t *old_ids, size_t count,
                          struct error *err);

#endif
