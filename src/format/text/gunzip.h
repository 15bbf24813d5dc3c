/* Decompresses gzip as it arrives, one member or several. Damage is EINVAL. */
#ifndef BERGFS_FORMAT_TEXT_GUNZIP_H
#define BERGFS_FORMAT_TEXT_GUNZIP_H

#include "base/buffer.h"

struct gunzip *gunzip_new(struct sink sink);
int gunzip_feed(struct gunzip *gunzip, struct slice bytes, struct error *err);
/* Fails if the input stopped inside a member. */
int gunzip_finish(const struct gunzip *gunzip, struct error *err);
void gunzip_free(struct gunzip *gunzip);
DEFINE_AUTO(gunzip_free)

#endif
