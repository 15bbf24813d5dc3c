/* The keys of a batch's rows, with their hashes. */
#ifndef BERGFS_MODEL_ROW_KEYS_H
#define BERGFS_MODEL_ROW_KEYS_H

#include "model/column.h"

struct row_key {
    struct slice bytes; /* by column_add_key */
    uint64_t hash;      /* by hash_bytes */
};

/* Zero is empty. */
struct row_keys {
    struct row_key *items; /* one a row */
    size_t count, capacity;
    struct buffer bytes;
};

/* Replaces the content. The fields are nested in structs only. */
void row_keys_read(struct row_keys *keys, const struct column *batch, const int32_t *field_ids,
                   size_t field_count);
void row_keys_free(struct row_keys *keys);

/* One of `parts`, by the bits of the hash that tables of keys do not use. */
static inline size_t row_key_part(const struct row_key *key, size_t parts)
{
    return (key->hash >> 32) * parts >> 32;
}

#endif
