/* Spellings of a path. Each function that returns `char *` allocates. */
#ifndef BERGFS_STORE_LOCATION_H
#define BERGFS_STORE_LOCATION_H

#include "base/slice.h"

/*
 * `file:/x`, `file:///x` and `/x` give `/x`; `s3a://` and `s3n://` give `s3://`. Local paths lose
 * `.`, `..` and doubled slashes; all lose a trailing slash. Percent signs are literal.
 */
char *location_normalise(const char *path);
/* These take normalised paths. */
bool location_is_local(const char *path); /* absolute, with no scheme */
bool location_is_s3(const char *path);
struct slice location_bucket(const char *s3_path);
/*
 * What follows `directory` and a slash ("" for the directory itself), or NULL if outside it. A
 * remote path with a `..` step counts as outside.
 */
const char *location_below(const char *path, const char *directory);

#endif
