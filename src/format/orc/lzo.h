/* Decompresses LZO1X, which only ORC needs. Its usual library is under the GPL. */
#ifndef BERGFS_FORMAT_ORC_LZO_H
#define BERGFS_FORMAT_ORC_LZO_H

#include "base/buffer.h"

/* Appends at most `limit` bytes. Damage, or more than that, is EIO. */
int lzo_decompress(struct slice input, size_t limit, struct buffer *out, struct error *err);

#endif
