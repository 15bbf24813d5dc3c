/* `schema.name-mapping.default`: field ids for files that were written without them. */
#ifndef BERGFS_MODEL_NAME_MAPPING_H
#define BERGFS_MODEL_NAME_MAPPING_H

#include "model/schema.h"

/* Sets the ids in a file's type that has none. Names that the mapping lacks keep NO_FIELD_ID. */
void name_mapping_apply(const struct json *mapping, struct type *type);
/* The same for a type that has some: those stay, and no other field is given one of them. */
void name_mapping_complete(const struct json *mapping, struct type *type);
/*
 * The mapping (NULL for none yet) brought up to a schema: new fields are added, a renamed field
 * keeps its old names, and a dropped one stays. A name never passes to another field, or the files
 * already stored would show their values under that one; the newcomer goes without it.
 */
struct json *name_mapping_update(const struct json *mapping, const struct schema *schema);

#endif
