/* An input of any size: in memory while small, then in a scratch file. */
#ifndef BERGFS_BASE_SPOOL_H
#define BERGFS_BASE_SPOOL_H

#include "base/buffer.h"

/* Reference-counted. Reads may run together; a write or a resize needs the spool to itself. */
struct spool *spool_new(void);
struct spool *spool_of(struct slice bytes);
/* Wraps an existing file, for reading only, and owns the descriptor. */
struct spool *spool_of_file(int fd, int64_t size);
struct spool *spool_ref(struct spool *spool);
void spool_unref(struct spool *spool);
DEFINE_AUTO(spool_unref)

int64_t spool_size(const struct spool *spool);
/* A gap before `offset` reads as zeros. */
int spool_write(struct spool *spool, int64_t offset, struct slice bytes, struct error *err);
/*
 * Appends the bytes and gives them to `reader`, at the same time where that pays. The reader sees
 * the spool's new size, and may read all of it. If it alone fails, the bytes are in the spool.
 */
int spool_append_beside(struct spool *spool, struct slice bytes, struct sink reader,
                        struct error *err);
/*
 * For a writer whose bytes are unlikely to be read again: takes those after the first `spared` out
 * of the page cache, in the background and as far as the disk keeps up, so that the same few pages
 * serve all of them.
 */
void spool_evict(struct spool *spool, int64_t spared);
int spool_resize(struct spool *spool, int64_t size, struct error *err);
/* The range must lie inside the spool. */
int spool_read(const struct spool *spool, int64_t offset, void *out, size_t size,
               struct error *err);
/* Sends all of it, in pieces. */
int spool_send(const struct spool *spool, struct sink sink, struct error *err);

#endif
