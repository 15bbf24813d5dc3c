/*
 * Asks the kernel for what libfuse before 3.17 cannot, by amending two replies on their way out.
 * That takes libfuse 3.14; with an older one, or with 3.17, nothing is amended.
 */
#ifndef BERGFS_FS_KERNEL_AMEND_H
#define BERGFS_FS_KERNEL_AMEND_H

#include <stdbool.h>

#include "fs/kernel/libfuse.h"

/* Call once mounted, before any request is served. False if replies cannot be amended. */
bool amend_attach(struct fuse_session *session);

/*
 * Each applies to this thread's next reply. The handshake gains lookups that run side by side in
 * one directory, so that a slow table does not hold up its neighbours.
 */
void amend_handshake(bool passthrough);
void amend_open(int32_t backing_id);

#endif
