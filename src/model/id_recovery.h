/* Field ids for stored columns that have none, and that the name mapping does not name. */
#ifndef BERGFS_MODEL_ID_RECOVERY_H
#define BERGFS_MODEL_ID_RECOVERY_H

#include "model/metadata.h"

/*
 * Gives such a field of a file's type the id of the one column that has ever had its name, in any
 * letter case. `mapping`, which may be NULL, has been applied. Sets `*recovered` to the name of a
 * field that got an id, if one did. EIO where stored values would else be shown as null, or might
 * be shown under the wrong column.
 */
int id_recovery_apply(const struct metadata *metadata, const struct json *mapping,
                      struct type *type, const char **recovered, struct error *err);

#endif
