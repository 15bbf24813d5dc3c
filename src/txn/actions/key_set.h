/* A compact set of byte strings, under 4 GiB in all. Look-ups may run together. */
#ifndef BERGFS_TXN_ACTIONS_KEY_SET_H
#define BERGFS_TXN_ACTIONS_KEY_SET_H

#include "base/buffer.h"

#define KEY_SET_OVERHEAD 20 /* bytes a key, at most */

/* Zero is empty. */
struct key_set {
    struct buffer keys; /* each after its uint32_t length */
    uint32_t *slots;    /* offsets of keys, past the length; 0 where free */
    size_t count, capacity;
};

void key_set_free(struct key_set *set);
/* `hash` is hash_bytes of the key. False if it was there already. */
bool key_set_add(struct key_set *set, struct slice key, uint64_t hash);
bool key_set_has(const struct key_set *set, struct slice key, uint64_t hash);

#endif
