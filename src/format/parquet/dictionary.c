#include "format/parquet/dictionary.h"

#include "base/map.h"
#include "format/parquet/bits.h"

#define MIN_VALUES 8
#define MIN_USES 4       /* of an entry, on average, for a dictionary to pay */
#define SAMPLE_SIZE 4096 /* if so many values have next to no repeats, the rest are not tried */
#define RARE_REPEATS 128 /* one value in so many */
#define FIRST_SLOT_BITS 8
#define SHORT_BYTES 7 /* with its length, such a byte array fits a key */
#define HASHED (1ULL << 63)

/* A key is the value itself if that fits, else its hash. */
struct slot {
    uint64_t key;
    uint32_t entry; /* its index plus one; 0 while free */
    uint32_t value; /* where it first came */
};

/* Open addressing, at most a quarter full. */
struct table {
    struct slot *slots;
    unsigned bits;
};

void dictionary_free(struct dictionary *dictionary)
{
    dense_free(&dictionary->entries);
    free(dictionary->indexes);
}

static inline size_t first_slot(const struct table *table, uint64_t key)
{
    return (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> (64 - table->bits);
}

static inline size_t next_slot(const struct table *table, size_t index)
{
    return (index + 1) & (((size_t)1 << table->bits) - 1);
}

static void table_grow(struct table *table)
{
    struct table old = *table;
    table->bits += 2;
    table->slots = mem_zalloc_table((size_t)1 << table->bits, sizeof *table->slots);
    for (size_t i = 0; i < (size_t)1 << old.bits; i++) {
        if (!old.slots[i].entry)
            continue;
        size_t index = first_slot(table, old.slots[i].key);
        while (table->slots[index].entry)
            index = next_slot(table, index);
        table->slots[index] = old.slots[i];
    }
    free(old.slots);
}

/* `end` is where all the values end. */
static inline uint64_t key_of_bytes(struct slice value, const char *end)
{
    if (value.size > SHORT_BYTES)
        return hash_bytes(value) | HASHED;
    uint64_t word = 0;
    if (end - value.data >= (ptrdiff_t)sizeof word)
        word = load_u64(value.data) & (((uint64_t)1 << 8 * value.size) - 1);
    else if (value.size)
        memcpy(&word, value.data, value.size);
    return word | (uint64_t)value.size << 8 * SHORT_BYTES;
}

/* Inlined for each `number_width`: 4, 8, or 0 for any other values. */
INLINE bool index_values(struct dictionary *dictionary, struct table *table,
                         const struct dense *values, size_t number_width, size_t limit)
{
    struct dense *entries = &dictionary->entries;
    struct slice last = dense_get(values, values->count - 1);
    for (size_t i = 0; i < values->count; i++) {
        uint64_t key = number_width == 4 ? load_u32(values->values + i * 4)
                       : number_width == 8
                           ? load_u64(values->values + i * 8)
                           : key_of_bytes(dense_get(values, i), last.data + last.size);
        bool is_exact = number_width || !(key & HASHED);
        size_t index = first_slot(table, key);
        struct slot *slot;
        for (; (slot = &table->slots[index])->entry; index = next_slot(table, index))
            if (slot->key == key &&
                (is_exact || slice_equal(dense_get(values, slot->value), dense_get(values, i))))
                break;
        if (slot->entry) {
            dictionary->indexes[i] = slot->entry - 1;
            continue;
        }
        struct slice value = dense_get(values, i);
        if (entries->count >= values->count / MIN_USES ||
            entries->own_values.size + value.size > limit ||
            (i >= SAMPLE_SIZE && i - entries->count < i / RARE_REPEATS))
            return false;
        dictionary->indexes[i] = (uint32_t)entries->count;
        dense_add(entries, value);
        *slot = (struct slot){key, (uint32_t)entries->count, (uint32_t)i};
        if (entries->count > (size_t)1 << (table->bits - 2))
            table_grow(table);
    }
    return true;
}

bool dictionary_build(struct dictionary *dictionary, const struct dense *values, size_t limit)
{
    if (values->count < MIN_VALUES || !limit)
        return false;
    struct dense *entries = &dictionary->entries;
    struct table table = {mem_zalloc(1U << FIRST_SLOT_BITS, sizeof(struct slot)), FIRST_SLOT_BITS};
    dictionary->indexes = mem_resize(NULL, values->count, sizeof(uint32_t));
    bool pays = values->width == 4   ? index_values(dictionary, &table, values, 4, limit)
                : values->width == 8 ? index_values(dictionary, &table, values, 8, limit)
                                     : index_values(dictionary, &table, values, 0, limit);
    free(table.slots);
    entries->width = values->width;
    return pays;
}
