/* What the kernel's table of mounts says about a file. */
#ifndef BERGFS_FS_MOUNTINFO_H
#define BERGFS_FS_MOUNTINFO_H

#include <stdbool.h>

/* Whether an open file lies in a bergfs mount, this one or another. False if that is unknown. */
bool mountinfo_is_bergfs(int fd);

#endif
