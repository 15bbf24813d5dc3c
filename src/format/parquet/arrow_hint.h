/* The Arrow schema that Arrow's writers put in a footer, and that its readers then obey. */
#ifndef BERGFS_FORMAT_PARQUET_ARROW_HINT_H
#define BERGFS_FORMAT_PARQUET_ARROW_HINT_H

#include "base/slice.h"

/*
 * False if the hint (in base64) would turn a column into something that Iceberg has no type for:
 * a duration, a timestamp in a local zone, a category... PyIceberg cannot read such a file.
 */
bool arrow_hint_is_plain(struct slice hint);

#endif
