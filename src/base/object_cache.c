#include "base/object_cache.h"

#include "base/metrics.h"

/* Keeps an insertion quick when most objects are in use. */
#define MOST_PASSED_OVER 16

struct cache_entry {
    TAILQ_ENTRY(cache_entry) link;
    struct cache_kind *kind;
    const struct refcount *object;
    bool evicted;
    size_t bytes, key_size;
    char key[];
};

static void resize(struct object_cache *cache, struct cache_entry *entry, size_t bytes)
{
    if (cache->bytes_gauge && bytes != entry->bytes)
        metrics_add(cache->bytes_gauge, (int64_t)bytes - (int64_t)entry->bytes);
    cache->bytes += bytes - entry->bytes;
    entry->bytes = bytes;
}

static void count(struct cache_kind *kind, int change)
{
    kind->count += change;
    if (kind->gauge)
        metrics_add(kind->gauge, change);
}

static void mark_used(struct object_cache *cache, struct cache_entry *entry)
{
    TAILQ_REMOVE(&cache->by_age, entry, link);
    TAILQ_INSERT_TAIL(&cache->by_age, entry, link);
}

static void retire(struct object_cache *cache, struct cache_entry *entry,
                   struct cache_entries *retired)
{
    map_remove(&cache->entries, (struct slice){entry->key, entry->key_size});
    TAILQ_REMOVE(&cache->by_age, entry, link);
    TAILQ_INSERT_TAIL(retired, entry, link);
    resize(cache, entry, 0);
    count(entry->kind, -1);
}

/* Runs when the lock is free again, since letting go of an object may come back here. */
static void free_retired(struct cache_entries *retired)
{
    for (struct cache_entry *entry = TAILQ_FIRST(retired), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry->evicted && entry->kind->evicted)
            entry->kind->evicted(entry->object);
        entry->kind->unref(entry->object);
        free(entry);
    }
}

#define RETIRED(name) SCOPED(free_retired) struct cache_entries name = TAILQ_HEAD_INITIALIZER(name)

static size_t evict(struct object_cache *cache, size_t most_passed_over,
                    struct cache_entries *retired)
{
    size_t before = cache->bytes, passed = 0;
    for (struct cache_entry *entry = TAILQ_FIRST(&cache->by_age), *next;
         entry && cache->bytes > cache->budget && passed < most_passed_over; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry->kind->spares_shared && atomic_load(&entry->object->extra)) {
            mark_used(cache, entry);
            passed++;
        } else if (entry->kind->count > entry->kind->spared) {
            entry->evicted = true;
            retire(cache, entry, retired);
        }
    }
    return before - cache->bytes;
}

void object_cache_set_budget(struct object_cache *cache, size_t bytes)
{
    RETIRED(retired);
    HOLD(&cache->lock);
    cache->budget = bytes;
    evict(cache, cache->entries.count, &retired);
}

void *object_cache_get(struct object_cache *cache, struct slice key)
{
    HOLD(&cache->lock);
    struct cache_entry *entry = map_get(&cache->entries, key);
    if (!entry)
        return NULL;
    mark_used(cache, entry);
    refcount_add(entry->object);
    return (void *)entry->object;
}

size_t object_cache_put_as(struct object_cache *cache, struct cache_kind *kind, struct slice key,
                           const void *object, size_t bytes)
{
    RETIRED(retired);
    HOLD(&cache->lock);
    struct cache_entry *entry = map_get(&cache->entries, key);
    if (entry && entry->object != object)
        retire(cache, TAKE(entry), &retired);
    if (!entry) {
        entry = mem_alloc(sizeof(*entry) + key.size);
        *entry = (struct cache_entry){.kind = kind, .object = object, .key_size = key.size};
        key.data = memcpy(entry->key, key.data, key.size);
        if (!cache->entries.count)
            TAILQ_INIT(&cache->by_age);
        TAILQ_INSERT_TAIL(&cache->by_age, entry, link);
        map_put(&cache->entries, key, entry);
        refcount_add(object);
        count(kind, 1);
    }
    mark_used(cache, entry);
    resize(cache, entry, bytes + sizeof(*entry) + key.size);
    return evict(cache, MOST_PASSED_OVER, &retired);
}

void object_cache_put(struct object_cache *cache, struct slice key, const void *object,
                      size_t bytes)
{
    object_cache_put_as(cache, &cache->kind, key, object, bytes);
}

void object_cache_drop(struct object_cache *cache, struct slice key)
{
    RETIRED(retired);
    HOLD(&cache->lock);
    struct cache_entry *entry = map_get(&cache->entries, key);
    if (entry)
        retire(cache, entry, &retired);
}

bool object_cache_drop_oldest(struct object_cache *cache)
{
    RETIRED(retired);
    HOLD(&cache->lock);
    if (!cache->entries.count)
        return false;
    retire(cache, TAILQ_FIRST(&cache->by_age), &retired);
    return true;
}
