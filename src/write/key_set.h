/* A compact set of byte strings, under 4 GiB in all. Look-ups may run together. */
#ifndef BERGFS_WRITE_KEY_SET_H
#define BERGFS_WRITE_KEY_SET_H

#include "base/buffer.h"

#define KEY_SET_OVERHEAD 20 /* bytes a key, at most */

/* Zero is empty. */
struct key_set {
    struct buffer keys; /* each after its uint32_t length */
    uint32_t *slots;    /* offsets of keys, past the length; 0 where free */
    size_t count, capacity;
};

/* Keys come in lots, so that the cache misses of one overlap with those of the next. */
struct hashed_key {
    struct slice bytes;
    uint64_t hash; /* by hash_bytes */
    size_t row;
};

void key_set_free(struct key_set *set);
/* Makes room for this many keys in all. */
void key_set_expect(struct key_set *set, size_t count);
/* Stops at the first key that is there already, and returns it; else NULL. */
const struct hashed_key *key_set_add(struct key_set *set, const struct hashed_key *keys,
                                     size_t count);
/* Sets `found[key.row]` for each key that it has. */
void key_set_find(const struct key_set *set, const struct hashed_key *keys, size_t count,
                  bool *found);

#endif
