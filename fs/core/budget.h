/* What the daemon keeps in memory for later: the least recently used goes first. Thread-safe. */
#ifndef BERGFS_FS_CORE_BUDGET_H
#define BERGFS_FS_CORE_BUDGET_H

#include "base/object_cache.h"

/* As in base/object_cache.h. A kind spares a few, or one large table would be read at every call.
 */
void budget_set(int64_t bytes);
void *budget_find(const char *key);
void budget_put(const char *key, struct cache_kind *kind, const void *value, size_t bytes);
void budget_drop(const char *key);
void budget_drop_all(void);

#endif
