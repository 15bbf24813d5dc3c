#include "base/map.h"

#include "base/memory.h"

/* Open addressing with linear probing. The capacity is a power of two; a NULL value is a gap. */

static uint64_t fold_multiply(uint64_t a, uint64_t b)
{
    __extension__ unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(struct slice bytes)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = (bytes.size + 1) * odd, word;
    size_t at = 0;
    for (; bytes.size - at >= sizeof(word); at += sizeof(word)) {
        memcpy(&word, bytes.data + at, sizeof(word));
        hash = fold_multiply(hash ^ word, odd);
    }
    for (word = 0; at < bytes.size; at++)
        word = word << 8 | (uint8_t)bytes.data[at];
    return fold_multiply(fold_multiply(hash ^ word, odd), 0xd6e8feb86659fd93);
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

/* The entry of the key, or the gap where it belongs. */
static struct map_entry *find(const struct map *map, struct slice key, uint64_t hash)
{
    size_t mask = map->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct map_entry *entry = &map->entries[at];
        if (!entry->value || (entry->hash == hash && slice_equal(entry->key, key)))
            return entry;
    }
}

static void map_reserve(struct map *map, size_t count)
{
    size_t capacity = MAX(map->capacity, 8);
    while (count > capacity / 4 * 3)
        capacity *= 2;
    if (capacity == map->capacity)
        return;
    struct map old = *map;
    map->entries = mem_zalloc_table(capacity, sizeof(*map->entries));
    map->capacity = capacity;
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(&old, &cursor));)
        *find(map, entry->key, entry->hash) = *entry;
    map_free(&old);
}

void *map_get(const struct map *map, struct slice key)
{
    return map->count ? find(map, key, hash_bytes(key))->value : NULL;
}

void *map_put(struct map *map, struct slice key, const void *value)
{
    map_reserve(map, map->count + 1);
    uint64_t hash = hash_bytes(key);
    struct map_entry *entry = find(map, key, hash);
    void *previous = entry->value;
    map->count += !previous;
    *entry = (struct map_entry){key, (void *)value, hash};
    return previous;
}

void *map_remove(struct map *map, struct slice key)
{
    struct map_entry *entry = map->count ? find(map, key, hash_bytes(key)) : NULL;
    if (!entry || !entry->value)
        return NULL;
    void *previous = entry->value;

    /* Later entries whose probe passed over the new gap move back into it. */
    size_t mask = map->capacity - 1, gap = entry - map->entries;
    for (size_t at = (gap + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
        if (((at - map->entries[at].hash) & mask) >= ((at - gap) & mask)) {
            map->entries[gap] = map->entries[at];
            gap = at;
        }
    }
    map->entries[gap] = (struct map_entry){0};
    map->count--;
    return previous;
}

const struct map_entry *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->capacity) {
        const struct map_entry *entry = &map->entries[(*cursor)++];
        if (entry->value)
            return entry;
    }
    return NULL;
}
