/* Decompresses gzip or zstd as it arrives, one member or several. Damage is EINVAL. */
#ifndef BERGFS_FORMAT_TEXT_UNPACKER_H
#define BERGFS_FORMAT_TEXT_UNPACKER_H

#include "base/buffer.h"

enum packing { PACKING_UNDECIDED, PACKING_NONE, PACKING_GZIP, PACKING_ZSTD };

/* By the first bytes. Only an input that is not `complete` can be undecided. */
enum packing packing_of(struct slice head, bool complete);

struct unpacker *unpacker_new(enum packing packing, struct sink sink);
int unpacker_feed(struct unpacker *unpacker, struct slice bytes, struct error *err);
/* Fails if the input stopped inside a member. */
int unpacker_finish(const struct unpacker *unpacker, struct error *err);
void unpacker_free(struct unpacker *unpacker);
DEFINE_AUTO(unpacker_free)

#endif
