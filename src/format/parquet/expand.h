/* Turns the values of a page from the delta, split and ALP encodings into PLAIN ones. */
#ifndef BERGFS_FORMAT_PARQUET_EXPAND_H
#define BERGFS_FORMAT_PARQUET_EXPAND_H

#include "format/parquet/layout.h"

/* `encoded` is padded and holds at most `most` values. Replaces the content of `out`, padded. */
int page_expand(const struct leaf *leaf, enum encoding encoding, struct slice encoded, size_t most,
                struct buffer *out, struct error *err);

#endif
