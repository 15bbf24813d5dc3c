/* A table's metadata as it stood at one snapshot, for showing: never commit on top of it. */
#ifndef BERGFS_MODEL_AS_OF_H
#define BERGFS_MODEL_AS_OF_H

#include "model/metadata.h"

/*
 * Makes the snapshot and the schema current, and leaves out later snapshots and all that their
 * commits changed, so that the result stays the same while the table grows. Branches move, so only
 * `main` and `kept_ref` (may be NULL) remain, both on the snapshot. Tags on what remains do too.
 */
const struct metadata *metadata_as_of(const struct metadata *metadata,
                                      const struct snapshot *snapshot, const struct schema *schema,
                                      const char *kept_ref, struct error *err);

#endif
