/* What the actions on a whole table need of the mount. */
#ifndef BERGFS_FS_COMMIT_TABLE_LIFE_H
#define BERGFS_FS_COMMIT_TABLE_LIFE_H

#include "fs/commit/area.h"

struct table_host area_host(struct commit_area *area);

#endif
