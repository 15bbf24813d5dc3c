/* A copy of a schema that takes many changes, each in a time that its width does not add to. */
#ifndef BERGFS_TXN_ACTIONS_SCHEMA_EDITOR_H
#define BERGFS_TXN_ACTIONS_SCHEMA_EDITOR_H

#include "base/map.h"
#include "model/metadata.h"

/* Until the end, a dropped top-level column stays in its place, with NO_FIELD_ID. */
struct schema_editor {
    struct schema *schema;
    int32_t last_id;

    /* Private. */
    struct map capacities; /* an array of fields that has been grown -> how many it has room for */
    struct map by_name;    /* the hash of a top-level name in any letter case -> its index */
    bool has_twins;        /* two names have one hash, so the map is of no use */
};

/* A field of the editor's schema; valid until a column is added. */
struct column_place {
    struct type *parent;
    struct field *field;
};

struct schema_editor schema_editor_begin(const struct metadata *table);
void schema_editor_free(struct schema_editor *editor);
/* As schema_find_name. */
int schema_editor_find(const struct schema_editor *editor, const char *name,
                       struct column_place *place, struct error *err);
/* Both borrow the name, and give EEXIST where a sibling has it in any letter case. */
int schema_editor_add(struct schema_editor *editor, struct type *parent, struct field field,
                      struct error *err);
int schema_editor_rename(struct schema_editor *editor, struct column_place place, const char *name,
                         struct error *err);
void schema_editor_drop(struct schema_editor *editor, struct column_place place);
/* The result, lent. No change may follow. */
const struct schema *schema_editor_finish(struct schema_editor *editor);

#endif
