/* Immutable, reference-counted objects by key, within a budget of bytes. Thread-safe. */
#ifndef BERGFS_SCAN_CACHE_H
#define BERGFS_SCAN_CACHE_H

#include "base/lock.h"
#include "base/map.h"
#include "catalog/catalog.h"

/*
 * Each object starts with its `struct refcount`. One that is in use elsewhere is not evicted: that
 * would free nothing, and its next user would load a second copy.
 */
struct object_cache {
    pthread_mutex_t lock; /* guards all below */
    void (*unref)(const void *object);
    size_t budget, bytes;
    struct map entries;
    struct cache_entry *newest, *oldest;
};

#define OBJECT_CACHE(unref_function, bytes_at_most)                                                \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .unref = (unref_function), .budget = (bytes_at_most)    \
    }

/* Starts a key with a file of one table. The same path may mean another file in another table. */
void object_cache_begin_key(struct buffer *key, const struct table_version *version,
                            const char *path);
/* A new reference, or NULL. */
const void *object_cache_get(struct object_cache *cache, struct slice key);
/* Takes a reference of its own, unless the key is there already. */
void object_cache_put(struct object_cache *cache, struct slice key, const void *object,
                      size_t bytes);
void object_cache_set_budget(struct object_cache *cache, size_t bytes);

#endif
