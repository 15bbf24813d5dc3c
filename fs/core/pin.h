/* Pins: `snapshot=`, `ref=`, `at=` and `digest=` fix each table's snapshot when the mount starts.
 */
#ifndef BERGFS_FS_CORE_PIN_H
#define BERGFS_FS_CORE_PIN_H

#include "fs/core/mount.h"

/* Sets `pin` and `pinned_children` on the tables and folders that the mount shows. */
int pin_mount(struct mount *mount, struct error *err);
void pin_free(struct pin *pin);
/* The table as of its pinned snapshot. EIO once that has expired. */
const struct metadata *pin_apply(const struct pin *pin, const struct metadata *metadata,
                                 struct error *err);

#endif
