#include "write/key_set.h"

#include "base/map.h"

#define PREFETCH_DISTANCE 8

void key_set_free(struct key_set *set)
{
    buffer_free(&set->keys);
    free(set->slots);
    *set = (struct key_set){0};
}

static struct slice key_at(const struct key_set *set, uint32_t offset)
{
    uint32_t size;
    memcpy(&size, set->keys.data + offset - sizeof size, sizeof size);
    return (struct slice){set->keys.data + offset, size};
}

/* The slot that has the key, or the free one where it belongs. */
static uint32_t *find_slot(const struct key_set *set, struct slice key, uint64_t hash)
{
    size_t mask = set->capacity - 1, at = hash & mask;
    while (set->slots[at] && !slice_equal(key_at(set, set->slots[at]), key))
        at = (at + 1) & mask;
    return &set->slots[at];
}

static void prefetch_after(const struct key_set *set, const struct hashed_key *keys, size_t left)
{
    size_t mask = set->capacity - 1;
    if (left > 2 * PREFETCH_DISTANCE)
        __builtin_prefetch(&set->slots[keys[2 * PREFETCH_DISTANCE].hash & mask]);
    if (left > PREFETCH_DISTANCE && set->count)
        __builtin_prefetch(set->keys.data + set->slots[keys[PREFETCH_DISTANCE].hash & mask]);
}

void key_set_expect(struct key_set *set, size_t count)
{
    if (2 * count < set->capacity)
        return;
    free(set->slots);
    set->capacity = MAX(set->capacity, 16);
    while (set->capacity <= 2 * count)
        set->capacity *= 2;
    set->slots = mem_zalloc(set->capacity, sizeof *set->slots);
    for (size_t offset = sizeof(uint32_t); offset <= set->keys.size;) {
        struct slice key = key_at(set, (uint32_t)offset);
        *find_slot(set, key, hash_bytes(key)) = (uint32_t)offset;
        offset += key.size + sizeof(uint32_t);
    }
}

const struct hashed_key *key_set_add(struct key_set *set, const struct hashed_key *keys,
                                     size_t count)
{
    key_set_expect(set, set->count + count);
    for (size_t i = 0; i < count; i++) {
        prefetch_after(set, keys + i, count - i);
        uint32_t *slot = find_slot(set, keys[i].bytes, keys[i].hash);
        if (*slot)
            return &keys[i];
        uint32_t size = (uint32_t)keys[i].bytes.size;
        buffer_add(&set->keys, &size, sizeof size);
        *slot = (uint32_t)set->keys.size;
        buffer_add_slice(&set->keys, keys[i].bytes);
        set->count++;
    }
    return NULL;
}

void key_set_find(const struct key_set *set, const struct hashed_key *keys, size_t count,
                  bool *found)
{
    for (size_t i = 0; set->count && i < count; i++) {
        prefetch_after(set, keys + i, count - i);
        found[keys[i].row] = *find_slot(set, keys[i].bytes, keys[i].hash);
    }
}
