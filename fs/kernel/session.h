/* The connection to the kernel: mounting, serving requests, and stopping. */
#ifndef BERGFS_FS_KERNEL_SESSION_H
#define BERGFS_FS_KERNEL_SESSION_H

#include "fs/core/node.h"

/* Mounts. `on_ready` is called, on another thread, when the mount starts to answer. */
struct session *session_mount(struct node *root, void (*on_ready)(void *context), void *context,
                              struct error *err);
/*
 * Serves until the mount is unmounted, or a signal asks the daemon to stop and the commits under
 * way have finished. On return every file has been released.
 */
int session_serve(struct session *session, struct error *err);
/* Unmounts, if still mounted, and lets go of every node that the kernel knew. */
void session_close(struct session *session);
const char *session_library_version(void);

#endif
