/* libfuse's low-level API. A library older than 3.12 gives the newest that it has. */
#ifndef BERGFS_FS_KERNEL_LIBFUSE_H
#define BERGFS_FS_KERNEL_LIBFUSE_H

#define FUSE_USE_VERSION 312
#include <fuse_lowlevel.h>

#define LIBFUSE_AT_LEAST(minor) (FUSE_VERSION >= FUSE_MAKE_VERSION(3, minor))

#endif
