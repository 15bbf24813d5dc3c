/* Base64, as stores and token services want keys, signatures and checksums. */
#ifndef BERGFS_STORE_BASE64_H
#define BERGFS_STORE_BASE64_H

#include "base/buffer.h"

char *base64_encode(struct slice bytes);
/* With `-` and `_`, and no padding. */
char *base64_encode_for_url(struct slice bytes);
/* Appends the bytes; false if the text is not base64. */
bool base64_decode(const char *text, struct buffer *out);

#endif
