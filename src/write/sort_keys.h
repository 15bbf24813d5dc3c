/* The rows of a batch as byte strings whose order is that of a sort order. */
#ifndef BERGFS_WRITE_SORT_KEYS_H
#define BERGFS_WRITE_SORT_KEYS_H

#include "model/column.h"
#include "model/sort_order.h"

/* No key is the start of another. Zero is empty. */
struct sort_keys {
    struct buffer bytes;
    VECTOR(size_t) ends; /* of each row's key */
};

void sort_keys_free(struct sort_keys *keys);
void sort_keys_clear(struct sort_keys *keys);
/* Adds a key for each row. The order applies to the batch's schema. */
void sort_keys_add(struct sort_keys *keys, const struct sort_order *order,
                   const struct column *batch);
void sort_keys_add_range(struct sort_keys *keys, const struct sort_keys *from, size_t first,
                         size_t count);
/* The numbers of the rows in sorted order, equal ones as they came; NULL if they are in order. */
uint32_t *sort_keys_sort(const struct sort_keys *keys);
/* In use, and needed for sorting them. */
size_t sort_keys_bytes(const struct sort_keys *keys);

static inline struct slice sort_keys_get(const struct sort_keys *keys, size_t row)
{
    size_t start = row ? keys->ends.items[row - 1] : 0;
    return (struct slice){keys->bytes.data + start, keys->ends.items[row] - start};
}

#endif
