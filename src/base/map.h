/* A hash map from byte strings to non-NULL pointers. Not thread-safe. */
#ifndef BERGFS_BASE_MAP_H
#define BERGFS_BASE_MAP_H

#include "base/slice.h"

struct map_entry {
    struct slice key;
    void *value;
    uint64_t hash;
};

/* Zero is empty. Keys are borrowed: each must outlive its entry. */
struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

void map_free(struct map *map);
void *map_get(const struct map *map, struct slice key);
/* Both return the value that the key had, or NULL. */
void *map_put(struct map *map, struct slice key, const void *value);
void *map_remove(struct map *map, struct slice key);
/* Walks the entries in no set order; `*cursor` starts at 0. The map must not change meanwhile. */
const struct map_entry *map_next(const struct map *map, size_t *cursor);

/* The same in every process, but not a stored format. */
uint64_t hash_bytes(struct slice bytes);

#endif
