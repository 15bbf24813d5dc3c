/* commit/failed/: each kept input, and beside it `<entry>.error` with the reason. */
#ifndef BERGFS_FS_COMMIT_FAILED_H
#define BERGFS_FS_COMMIT_FAILED_H

#include "fs/core/node.h"

extern const struct node_kind failed_directory_kind;

#endif
