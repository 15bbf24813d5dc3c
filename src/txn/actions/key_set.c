#include "txn/actions/key_set.h"

#include "base/map.h"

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

static void grow(struct key_set *set)
{
    free(set->slots);
    set->capacity = MAX(2 * set->capacity, 1024);
    set->slots = mem_zalloc(set->capacity, sizeof *set->slots);
    for (size_t offset = sizeof(uint32_t); offset <= set->keys.size;) {
        struct slice key = key_at(set, (uint32_t)offset);
        *find_slot(set, key, hash_bytes(key)) = (uint32_t)offset;
        offset += key.size + sizeof(uint32_t);
    }
}

bool key_set_add(struct key_set *set, struct slice key, uint64_t hash)
{
    if (2 * set->count >= set->capacity)
        grow(set);
    uint32_t *slot = find_slot(set, key, hash);
    if (*slot)
        return false;
    uint32_t size = (uint32_t)key.size;
    buffer_add(&set->keys, &size, sizeof size);
    *slot = (uint32_t)set->keys.size;
    buffer_add_slice(&set->keys, key);
    set->count++;
    return true;
}

bool key_set_has(const struct key_set *set, struct slice key, uint64_t hash)
{
    return set->count && *find_slot(set, key, hash);
}
