/* An object is fetched and cached in blocks. The first is smaller, as every open reads it. */
#ifndef BERGFS_STORE_REMOTE_BLOCKS_H
#define BERGFS_STORE_REMOTE_BLOCKS_H

#include "store/remote/remote.h"

size_t block_at(int64_t offset);
int64_t block_start(size_t index);
/* Block 0 and, with it, the version that the other blocks must be from. */
int block_read_first(struct remote_store *remote, const char *path, struct object_version *version,
                     struct buffer *out, struct error *err);
int block_read(struct remote_store *remote, const char *path, const struct object_version *version,
               size_t index, struct buffer *out, struct error *err);
/*
 * The same two for parts of blocks, which are cached by themselves. The first may lie anywhere, is
 * ESTALE if that is past the end, and stays empty if the cache knows the version but not the part.
 */
int block_read_first_part(struct remote_store *remote, const char *path, int64_t start, int64_t end,
                          struct object_version *version, struct buffer *out, struct error *err);
int block_read_part(struct remote_store *remote, const char *path,
                    const struct object_version *version, int64_t start, int64_t end,
                    struct buffer *out, struct error *err);
/* Caches a small object that has just been written, or forgets what the path held before. */
void block_note_written(struct remote_store *remote, const char *path,
                        const struct object_version *version, struct slice bytes);

#endif
