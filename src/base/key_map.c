#include "base/key_map.h"

#define HEAD_BYTES (sizeof(int64_t) + sizeof(uint32_t))

/* With the hash at hand, neither growing nor a miss has to look at keys. */
struct key_slot {
    uint32_t hash;
    uint32_t key; /* where its bytes begin in `entries`; 0 where free */
};

void key_map_free(struct key_map *map)
{
    buffer_free(&map->entries);
    free(map->slots);
    *map = (struct key_map){0};
}

static bool has_room(const struct key_map *map, size_t keys)
{
    return map->count + keys <= map->capacity / 8 * 5;
}

size_t key_map_peak_bytes(const struct key_map *map, size_t keys, size_t bytes)
{
    size_t slots = has_room(map, keys) ? map->capacity : 3 * map->capacity;
    return map->entries.size + keys * HEAD_BYTES + bytes + slots * sizeof *map->slots;
}

static struct slice key_of(const struct key_map *map, const struct key_slot *slot)
{
    uint32_t size;
    memcpy(&size, map->entries.data + slot->key - sizeof size, sizeof size);
    return (struct slice){map->entries.data + slot->key, size};
}

static int64_t number_of(const struct key_map *map, const struct key_slot *slot)
{
    int64_t number;
    memcpy(&number, map->entries.data + slot->key - HEAD_BYTES, sizeof number);
    return number;
}

/* The slot that has the key, or the free one where it belongs. */
static struct key_slot *find_slot(const struct key_map *map, struct slice key, uint32_t hash)
{
    size_t mask = map->capacity - 1;
    for (size_t at = hash & mask;; at = (at + 1) & mask) {
        struct key_slot *slot = &map->slots[at];
        if (!slot->key || (slot->hash == hash && slice_equal(key_of(map, slot), key)))
            return slot;
    }
}

static void grow(struct key_map *map)
{
    size_t capacity = MAX(2 * map->capacity, 64);
    struct key_slot *slots = mem_zalloc_table(capacity, sizeof *slots);
    for (size_t i = 0; i < map->capacity; i++) {
        if (!map->slots[i].key)
            continue;
        size_t at = map->slots[i].hash & (capacity - 1);
        while (slots[at].key)
            at = (at + 1) & (capacity - 1);
        slots[at] = map->slots[i];
    }
    free(map->slots);
    map->slots = slots;
    map->capacity = capacity;
}

void key_map_raise(struct key_map *map, struct slice key, uint64_t hash, int64_t number)
{
    if (!has_room(map, 1))
        grow(map);
    struct key_slot *slot = find_slot(map, key, (uint32_t)hash);
    if (slot->key) {
        number = MAX(number, number_of(map, slot));
        memcpy(map->entries.data + slot->key - HEAD_BYTES, &number, sizeof number);
        return;
    }
    uint32_t size = (uint32_t)key.size;
    buffer_add(&map->entries, &number, sizeof number);
    buffer_add(&map->entries, &size, sizeof size);
    *slot = (struct key_slot){(uint32_t)hash, (uint32_t)map->entries.size};
    buffer_add_slice(&map->entries, key);
    map->count++;
}

int64_t key_map_get(const struct key_map *map, struct slice key, uint64_t hash, int64_t absent)
{
    const struct key_slot *slot = map->count ? find_slot(map, key, (uint32_t)hash) : NULL;
    return slot && slot->key ? number_of(map, slot) : absent;
}

void key_map_prefetch(const struct key_map *map, uint64_t hash)
{
    if (map->capacity)
        __builtin_prefetch(&map->slots[(uint32_t)hash & (map->capacity - 1)]);
}

void key_map_prefetch_entry(const struct key_map *map, uint64_t hash)
{
    const struct key_slot *slot =
        map->capacity ? &map->slots[(uint32_t)hash & (map->capacity - 1)] : NULL;
    if (slot && slot->key && slot->hash == (uint32_t)hash)
        __builtin_prefetch(map->entries.data + slot->key - HEAD_BYTES);
}
