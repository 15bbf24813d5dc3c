#include "scan/cache.h"

/* Keeps an insertion quick when most objects are in use. */
#define MOST_PASSED_OVER 16

struct cache_entry {
    struct cache_entry *newer, *older;
    const struct refcount *object;
    size_t bytes, key_size;
    char key[];
};

void object_cache_begin_key(struct buffer *key, const struct table_version *version,
                            const char *path)
{
    const char *parts[] = {table_io_root(version->io), version->metadata->table_uuid, path};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buffer_add(key, parts[i], strlen(parts[i]) + 1);
}

static void unlink_entry(struct object_cache *cache, struct cache_entry *entry)
{
    *(entry->newer ? &entry->newer->older : &cache->newest) = entry->older;
    *(entry->older ? &entry->older->newer : &cache->oldest) = entry->newer;
}

static void link_as_newest(struct object_cache *cache, struct cache_entry *entry)
{
    entry->newer = NULL;
    entry->older = cache->newest;
    *(cache->newest ? &cache->newest->newer : &cache->oldest) = entry;
    cache->newest = entry;
}

static void evict(struct object_cache *cache, size_t most_passed_over)
{
    for (size_t passed = 0; cache->bytes > cache->budget && passed < most_passed_over;) {
        struct cache_entry *entry = cache->oldest;
        unlink_entry(cache, entry);
        if (atomic_load(&entry->object->extra)) {
            link_as_newest(cache, entry);
            passed++;
            continue;
        }
        map_remove(&cache->entries, (struct slice){entry->key, entry->key_size});
        cache->bytes -= entry->bytes;
        cache->unref(entry->object);
        free(entry);
    }
}

const void *object_cache_get(struct object_cache *cache, struct slice key)
{
    HOLD(&cache->lock);
    struct cache_entry *entry = map_get(&cache->entries, key);
    if (!entry)
        return NULL;
    unlink_entry(cache, entry);
    link_as_newest(cache, entry);
    refcount_add(entry->object);
    return entry->object;
}

void object_cache_put(struct object_cache *cache, struct slice key, const void *object,
                      size_t bytes)
{
    HOLD(&cache->lock);
    if (map_get(&cache->entries, key))
        return;
    struct cache_entry *entry = mem_alloc(sizeof(*entry) + key.size);
    entry->object = object;
    entry->bytes = bytes + sizeof(*entry) + key.size;
    entry->key_size = key.size;
    memcpy(entry->key, key.data, key.size);
    refcount_add(entry->object);
    map_put(&cache->entries, (struct slice){entry->key, key.size}, entry);
    link_as_newest(cache, entry);
    cache->bytes += entry->bytes;
    evict(cache, MOST_PASSED_OVER);
}

void object_cache_set_budget(struct object_cache *cache, size_t bytes)
{
    HOLD(&cache->lock);
    cache->budget = bytes;
    evict(cache, cache->entries.count);
}
