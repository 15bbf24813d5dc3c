/*
 * A column that took a type with no promotion to it has a new id, and its values were moved there.
 * Files that still have them under the old id must not come into the table: they would read as
 * null.
 */
#ifndef BERGFS_TXN_DRAFT_RETYPED_H
#define BERGFS_TXN_DRAFT_RETYPED_H

#include "txn/draft/draft.h"

/* Records, as `bergfs.retyped.<id>`, each field of the draft's schema that `schema` replaces. */
void retyped_record(struct draft *draft, const struct schema *schema);
bool retyped_is_recorded(const struct metadata *table, int32_t id);
/* Whether a field of `written` has been replaced in the table's schema. */
bool retyped_any(const struct metadata *table, const struct schema *written);
/* EINVAL unless the files' metrics prove that they have no value in such a field. */
int retyped_check_files(const struct metadata *table, const struct schema *written,
                        const struct file_list *files, struct error *err);

#endif
