/*
 * Pieces of remote objects on local disk, within a budget that all of a user's daemons share.
 * Thread-safe. Nothing here can fail: whatever goes wrong is a miss.
 */
#ifndef BERGFS_STORE_REMOTE_DISK_CACHE_H
#define BERGFS_STORE_REMOTE_DISK_CACHE_H

#include "base/buffer.h"

/* Which content of an object a piece is from. Unused bytes are zero. */
struct object_version {
    int64_t size;
    char etag[136];
};

/* Sets up the process-wide disk cache of remote objects. Without it, nothing is cached. */
void disk_cache_configure(const char *directory, int64_t size);

/* On a hit, `piece` holds just the piece. */
bool disk_cache_get(const char *key, struct object_version *version, struct buffer *piece);
void disk_cache_put(const char *key, const struct object_version *version, struct slice piece);
void disk_cache_drop(const char *key);

#endif
