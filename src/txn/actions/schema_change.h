/* What the schema actions share. They change a copy of the schema in place, then submit it. */
#ifndef BERGFS_TXN_ACTIONS_SCHEMA_CHANGE_H
#define BERGFS_TXN_ACTIONS_SCHEMA_CHANGE_H

#include "txn/actions/actions.h"

/* A schema of a `columns` array. Ids are as given, or NO_FIELD_ID. */
struct schema *schema_from_columns(const struct json *columns, struct error *err);
/* Gives a new field, and those inside it, ids after `*last_id`. It must be optional. */
int field_introduce(struct field *field, int32_t *last_id, struct error *err);
/*
 * Makes `wanted` a legal successor of `old`: fields of the same name take over their ids, the
 * others are introduced. EINVAL where that would narrow something.
 */
int field_reconcile(struct field *wanted, const struct field *old, int32_t *last_id,
                    struct arena *arena, struct error *err);
int type_reconcile(struct type *wanted, const struct type *old, int32_t *last_id,
                   struct arena *arena, struct error *err);
/* Makes the named columns the primary key, and required, as are the structs around them. */
int schema_set_primary_key(struct schema *schema, const struct json *names, struct error *err);
/* Makes it the table's schema, unless that would leave live files unreadable. */
int draft_change_schema(struct draft *draft, const struct schema *schema, struct error *err);

#endif
