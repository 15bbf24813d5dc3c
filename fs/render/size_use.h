/*
 * What a caller does with a file's size. One that acts on it must get the true one, and one that
 * ignores it should not wait for it. FUSE does not say which is asking, so this goes by program.
 */
#ifndef BERGFS_FS_RENDER_SIZE_USE_H
#define BERGFS_FS_RENDER_SIZE_USE_H

#include "fs/core/node.h"

enum size_use size_use_of(const struct options *options, const struct request *request);

#endif
