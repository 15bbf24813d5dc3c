/*
 * Objects by key, within a budget of bytes: the least recently used goes first. Each object starts
 * with its `struct refcount`. Thread-safe, and no lock is held while a kind's functions run.
 */
#ifndef BERGFS_BASE_OBJECT_CACHE_H
#define BERGFS_BASE_OBJECT_CACHE_H

#include <sys/queue.h>

#include "base/lock.h"
#include "base/map.h"
#include "base/memory.h"

struct cache_kind {
    void (*unref)(const void *object);
    void (*evicted)(const void *object); /* before `unref`, if it went for lack of room; or NULL */
    const char *gauge;                   /* the metric that counts them, or NULL */
    size_t spared;                       /* this many stay even over the budget */
    /* One in use elsewhere stays: its going would free nothing, and bring a second copy. */
    bool spares_shared;
    size_t count; /* private */
};

/* Set the first four members; the others are private and zero. */
struct object_cache {
    pthread_mutex_t lock;
    size_t budget;
    struct cache_kind kind;  /* for object_cache_put */
    const char *bytes_gauge; /* or NULL */
    size_t bytes;
    struct map entries;
    TAILQ_HEAD(cache_entries, cache_entry) by_age; /* oldest first */
};

#define OBJECT_CACHE(unref_function, bytes_at_most)                                                \
    {                                                                                              \
        PTHREAD_MUTEX_INITIALIZER, bytes_at_most, .kind = {                                        \
            unref_function,                                                                        \
            .spares_shared = true                                                                  \
        }                                                                                          \
    }

void object_cache_set_budget(struct object_cache *cache, size_t bytes);
/* A new reference, or NULL. */
void *object_cache_get(struct object_cache *cache, struct slice key);
/* Adds, replaces or measures anew, with a reference of its own. Returns the bytes evicted. */
size_t object_cache_put_as(struct object_cache *cache, struct cache_kind *kind, struct slice key,
                           const void *object, size_t bytes);
void object_cache_put(struct object_cache *cache, struct slice key, const void *object,
                      size_t bytes);
void object_cache_drop(struct object_cache *cache, struct slice key);
/* False if there is none. */
bool object_cache_drop_oldest(struct object_cache *cache);

#endif
