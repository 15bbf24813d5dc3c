/* Waiting for a catalog's server, in a way that Ctrl-C can end. */
#ifndef BERGFS_CATALOG_SOCKET_WAIT_H
#define BERGFS_CATALOG_SOCKET_WAIT_H

#include <poll.h>
#include <stdint.h>

#include "base/error.h"

/* How long a server may take to accept a connection, and to answer. */
#define CONNECT_PATIENCE_MS 10000
#define ANSWER_PATIENCE_MS 30000

/* For `events` of poll(2). ETIMEDOUT at the monotonic deadline, EINTR once cancelled. */
int socket_wait(int fd, short events, int64_t deadline_ms, struct error *err);

#endif
