/*
 * Has the kernel read a stored file directly, with no request and no second copy in its cache.
 * That takes Linux 6.9, libfuse 3.14 and root; elsewhere reads come to the daemon. Thread-safe.
 */
#ifndef BERGFS_FS_KERNEL_PASSTHROUGH_H
#define BERGFS_FS_KERNEL_PASSTHROUGH_H

#include "fs/core/node.h"
#include "fs/kernel/libfuse.h"

/* Before any request is served, if the handshake is going to ask for it. */
void passthrough_enable(int device_fd);
/*
 * For each handle with a `stored_fd`: before the reply to its open, on the same thread, and at its
 * release. If the first gives true, that reply passes the file through.
 */
bool passthrough_open(fuse_req_t req, const struct handle *handle, struct fuse_file_info *info);
void passthrough_release(const struct handle *handle);

#endif
