#include "model/row_keys.h"

#include "base/map.h"

void row_keys_read(struct row_keys *keys, const struct column *batch, const int32_t *field_ids,
                   size_t field_count)
{
    AUTO(free) const struct column **columns = mem_zalloc(field_count, sizeof *columns);
    for (size_t i = 0; i < field_count; i++)
        columns[i] = column_find_id(batch, field_ids[i]);
    keys->items = mem_grow(keys->items, &keys->capacity, batch->length + 1, sizeof *keys->items);
    keys->count = batch->length;
    keys->bytes.size = 0;
    for (size_t row = 0; row < batch->length; row++) {
        size_t start = keys->bytes.size;
        for (size_t i = 0; i < field_count; i++)
            column_add_key(&keys->bytes, columns[i], row);
        keys->items[row].bytes.size = keys->bytes.size - start;
    }
    /* The buffer may have moved as it grew. */
    const char *at = keys->bytes.data;
    for (struct row_key *key = keys->items; key < keys->items + keys->count; key++) {
        key->bytes.data = at;
        key->hash = hash_bytes(key->bytes);
        at += key->bytes.size;
    }
}

void row_keys_free(struct row_keys *keys)
{
    free(keys->items);
    buffer_free(&keys->bytes);
}
