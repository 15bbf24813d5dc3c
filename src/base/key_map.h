/* A compact map from byte strings, under 4 GiB in all, to numbers. Look-ups may run together. */
#ifndef BERGFS_BASE_KEY_MAP_H
#define BERGFS_BASE_KEY_MAP_H

#include "base/buffer.h"

/* Zero is empty. */
struct key_map {
    struct buffer entries; /* each an int64_t, the key's uint32_t length, and the key */
    struct key_slot *slots;
    size_t count, capacity;
};

void key_map_free(struct key_map *map);
/* The most memory that it takes while so many keys, of so many bytes in all, are added. */
size_t key_map_peak_bytes(const struct key_map *map, size_t keys, size_t bytes);
/* Adds the key, or raises its number to this one. `hash` is by hash_bytes. */
void key_map_raise(struct key_map *map, struct slice key, uint64_t hash, int64_t number);
/* The key's number, else `absent`. */
int64_t key_map_get(const struct key_map *map, struct slice key, uint64_t hash, int64_t absent);
/* These begin to fetch what a call with this hash will need: its slot, and later its entry. */
void key_map_prefetch(const struct key_map *map, uint64_t hash);
void key_map_prefetch_entry(const struct key_map *map, uint64_t hash);

#endif
