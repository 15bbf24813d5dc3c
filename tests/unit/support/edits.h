/* Small edits of table metadata. */
#ifndef BERGFS_TESTS_EDITS_H
#define BERGFS_TESTS_EDITS_H

#include "model/edit.h"
#include "tests/unit/support/check.h"

/* JSON in which ' stands for ". */
struct json *quoted_json(const char *text);
void edit_set_schema_text(struct edit *edit, const char *fields);
void edit_set_spec_text(struct edit *edit, const char *fields);
/* An unpartitioned table with one column, `id`, an int. */
struct edit *edit_of_new_table(const char *uuid, const char *location);
/* Adds a snapshot with a manifest list of its own, and moves `main` to it. */
void edit_append(struct edit *edit, snapshot_id id, snapshot_id parent, int64_t time_ms);

#endif
