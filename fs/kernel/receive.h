/*
 * How a thread waits for the kernel's next request. Waking a thread takes longer than most requests
 * do, and a program's requests come in runs, so one thread polls for a moment before it sleeps.
 */
#ifndef BERGFS_FS_KERNEL_RECEIVE_H
#define BERGFS_FS_KERNEL_RECEIVE_H

#include <sys/types.h>

/* Call once, before any request is served. From then on only receive_request may read it. */
void receive_prepare(int device_fd);
/* As a read that blocks. */
ssize_t receive_request(int fd, void *buffer, size_t size);

#endif
