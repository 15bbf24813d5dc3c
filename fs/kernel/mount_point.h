/* The directory that the mount covers. */
#ifndef BERGFS_FS_KERNEL_MOUNT_POINT_H
#define BERGFS_FS_KERNEL_MOUNT_POINT_H

#include "fs/core/options.h"

/*
 * Clears a dead mount from the mount point, makes its path absolute, and refuses one through which
 * the daemon would end up waiting for itself. Leaves /dev/fd/N, which a parent has mounted, alone.
 */
int mount_point_prepare(struct options *options, struct error *err);
/* Call once mounted, before any request is served. */
void mount_point_identify(const char *path);
/* Call when a file is opened. The first call raises the mount's read-ahead, where root may. */
void mount_point_widen_read_ahead(void);

#endif
