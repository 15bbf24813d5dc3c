/* Shortens byte-string bounds so that they still bound. */
#ifndef BERGFS_FORMAT_PARQUET_BOUNDS_H
#define BERGFS_FORMAT_PARQUET_BOUNDS_H

#include "base/arena.h"

/*
 * At most `length` bytes, or with `is_text` characters. The result is the bound itself, a part of
 * it, or from `arena`; its `data` is NULL where there is no such bound.
 */
struct slice bound_shorten_lower(struct slice bound, size_t length, bool is_text);
struct slice bound_shorten_upper(struct slice bound, size_t length, bool is_text,
                                 struct arena *arena);

#endif
