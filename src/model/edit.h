/* Changes to metadata, kept both as a new version and as the REST specification's updates. */
#ifndef BERGFS_MODEL_EDIT_H
#define BERGFS_MODEL_EDIT_H

#include "model/sort_order.h"

/* Not thread-safe. A call that fails changes nothing. */
struct edit;

struct edit *edit_begin(const struct metadata *base);
/* A new format v2 table. It has no schema or spec (both NULL in the view) until they are set. */
struct edit *edit_begin_create(const char *table_uuid, const char *location);
/* The same for an edit of a table that has only just been made: its schema and spec are unset. */
void edit_resume_create(struct edit *edit);
/* An independent copy, for changes that may have to be taken back. */
struct edit *edit_copy(const struct edit *edit);
void edit_free(struct edit *edit);
DEFINE_AUTO(edit_free)

const struct metadata *edit_base(const struct edit *edit); /* NULL when creating */
/*
 * The state with all changes so far; valid until the next change. Schemas, specs and snapshots in
 * it stay valid while the edit lives. Take no reference to it.
 */
const struct metadata *edit_view(const struct edit *edit);
bool edit_is_empty(const struct edit *edit);

/* EROFS for format v1, which takes no change but its upgrade. `metadata` may be NULL. */
int edit_check_version(const struct metadata *metadata, struct error *err);
/* Raises the format version, and adds what the new one requires. */
void edit_upgrade(struct edit *edit, int format_version);
/* Notes that the row ids below this one are taken. */
void edit_set_next_row_id(struct edit *edit, int64_t id);
/* Makes the schema, spec or order current. One that the table already has keeps its id; else it is
 * new. */
int edit_set_schema(struct edit *edit, const struct schema *schema, struct error *err);
int edit_set_spec(struct edit *edit, const struct spec *spec, struct error *err);
int edit_set_sort_order(struct edit *edit, const struct sort_order *order, struct error *err);
int edit_add_snapshot(struct edit *edit, const struct snapshot *snapshot, struct error *err);
/* Moving `main` also sets the current snapshot and extends the snapshot log. */
int edit_set_ref(struct edit *edit, const struct ref *ref, struct error *err);
/* Any but `main`. */
int edit_remove_ref(struct edit *edit, const char *name, struct error *err);
/* Also trims the snapshot log and the statistics entries. No ref may name one of them. */
int edit_remove_snapshots(struct edit *edit, const snapshot_id *ids, size_t count,
                          struct error *err);
void edit_set_property(struct edit *edit, const char *key, const char *value);
void edit_remove_property(struct edit *edit, const char *key);
/* Has a REST catalog check that a ref which the edit leaves alone has not moved either. */
void edit_require_ref(struct edit *edit, const char *name);

/*
 * The body of a REST commit: {"requirements": [...], "updates": [...]}. `stored` is what the
 * catalog has: the edit's base, or for a new table NULL or the part that was created beforehand.
 */
struct json *edit_to_request(const struct edit *edit, const struct metadata *stored);
/*
 * The new version, for a catalog that writes the file itself. `base_file` (NULL when creating)
 * joins the metadata log; `dropped` gets the files that fall out of it, oldest first.
 */
const struct metadata *edit_finish(const struct edit *edit, const char *base_file,
                                   struct strings *dropped);

#endif
