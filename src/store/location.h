/* Spellings of a path. Each function that returns `char *` allocates. */
#ifndef BERGFS_STORE_LOCATION_H
#define BERGFS_STORE_LOCATION_H

#include "base/slice.h"

/*
 * `file:/x`, `file:///x` and `/x` give `/x`; `s3a://` and `s3n://` give `s3://`; all of Azure's
 * give `abfss://` and a host with `.dfs.`. Local paths lose
 * `.`, `..` and doubled slashes; all lose a trailing slash. Percent signs are literal.
 */
char *location_normalise(const char *path);
/* These take normalised paths. */
bool location_is_local(const char *path); /* absolute, with no scheme */
bool location_same_scheme(const char *a, const char *b);
struct slice location_bucket(const char *remote_path);
/*
 * What follows `directory` and a slash ("" for the directory itself), or NULL if outside it. A
 * remote path with a `..` step counts as outside.
 */
const char *location_below(const char *path, const char *directory);

/* A recorded path less what differs between its spellings: `file:` or `file://`, `s3` or `s3a`. */
struct slice path_without_scheme(struct slice path);

#endif
