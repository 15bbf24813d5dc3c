#include "write/sort_keys.h"

#include <endian.h>
#include <math.h>

#define SIGN_BIT (UINT64_C(1) << 63)
#define FEWEST_FOR_RADIX 64
#define MOST_LEVELS 6 /* of radix sorts, each on the ties of the one before */

struct entry {
    uint64_t word; /* eight bytes of the row's key */
    uint32_t row;
};

void sort_keys_free(struct sort_keys *keys)
{
    buffer_free(&keys->bytes);
    free(keys->ends.items);
    *keys = (struct sort_keys){0};
}

void sort_keys_clear(struct sort_keys *keys)
{
    keys->bytes.size = keys->ends.count = 0;
}

size_t sort_keys_bytes(const struct sort_keys *keys)
{
    return keys->bytes.size + keys->ends.count * (sizeof(size_t) + 2 * sizeof(struct entry));
}

static void add_word(struct buffer *key, uint64_t word)
{
    buffer_add(key, &(uint64_t){htobe64(word)}, sizeof word);
}

/* As value_compare orders them. */
static uint64_t word_of_real(double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    if (isnan(real))
        return UINT64_MAX;
    return bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

/* Two zeros end it, so a 1 follows each zero inside it. */
static void add_bytes(struct buffer *key, struct slice bytes)
{
    for (const char *zero; bytes.size && (zero = memchr(bytes.data, 0, bytes.size));) {
        size_t size = (size_t)(zero - bytes.data) + 1;
        buffer_add(key, bytes.data, size);
        buffer_add_char(key, 1);
        bytes = slice_after(bytes, size);
    }
    buffer_add_slice(key, bytes);
    buffer_add(key, "\0", 2);
}

static void add_value(struct buffer *key, const struct sort_field *field, enum value_class class,
                      const struct value *value)
{
    buffer_add_char(key, (char)(value->is_null != field->nulls_first));
    if (value->is_null)
        return;
    size_t start = key->size;
    if (class == VALUE_INTEGER) {
        add_word(key, (uint64_t)value->integer ^ SIGN_BIT);
    } else if (class == VALUE_REAL) {
        add_word(key, word_of_real(value->real));
    } else if (class == VALUE_DECIMAL) {
        add_word(key, (uint64_t)((uint128)value->decimal >> 64) ^ SIGN_BIT);
        add_word(key, (uint64_t)value->decimal);
    } else {
        add_bytes(key, value->bytes);
    }
    for (size_t i = start; field->descending && i < key->size; i++)
        key->data[i] = (char)~key->data[i];
}

static size_t *extend_ends(struct sort_keys *keys, size_t count)
{
    keys->ends.count += count;
    keys->ends.items = mem_grow(keys->ends.items, &keys->ends.capacity, keys->ends.count + 1,
                                sizeof *keys->ends.items);
    return keys->ends.items + keys->ends.count - count;
}

void sort_keys_add(struct sort_keys *keys, const struct sort_order *order,
                   const struct column *batch)
{
    const struct column *sources[LIMIT_SORT_FIELDS];
    enum value_class classes[LIMIT_SORT_FIELDS];
    size_t count = order->field_count;
    for (size_t i = 0; i < count; i++) {
        sources[i] = column_find_id(batch, order->fields[i].source_id);
        struct type result = transform_result_type(order->fields[i].transform, sources[i]->type);
        classes[i] = value_class_of(&result);
    }
    size_t *ends = extend_ends(keys, batch->length);
    for (size_t row = 0; row < batch->length; row++) {
        for (size_t i = 0; i < count; i++) {
            const struct sort_field *field = &order->fields[i];
            struct value value = column_get(sources[i], row);
            if (!value.is_null && field->transform.kind != TRANSFORM_IDENTITY)
                value = transform_apply(field->transform, sources[i]->type, &value);
            add_value(&keys->bytes, field, classes[i], &value);
        }
        ends[row] = keys->bytes.size;
    }
}

void sort_keys_add_range(struct sort_keys *keys, const struct sort_keys *from, size_t first,
                         size_t count)
{
    if (!count)
        return;
    const size_t *source = from->ends.items + first;
    size_t start = first ? source[-1] : 0, *ends = extend_ends(keys, count);
    for (size_t i = 0; i < count; i++)
        ends[i] = source[i] - start + keys->bytes.size;
    buffer_add(&keys->bytes, from->bytes.data + start, source[count - 1] - start);
}

static int compare_entries(const void *left, const void *right, void *keys)
{
    const struct entry *a = left, *b = right;
    int order = slice_compare(sort_keys_get(keys, a->row), sort_keys_get(keys, b->row));
    return order ? order : (a->row > b->row) - (a->row < b->row);
}

/* How many bytes all the keys start with. They are known to share `known`. */
static size_t shared_size(const struct sort_keys *keys, const struct entry *entries, size_t count,
                          size_t known)
{
    struct slice first = sort_keys_get(keys, entries->row);
    size_t shared = first.size;
    for (size_t i = 1; i < count && shared > known; i++) {
        const char *key = sort_keys_get(keys, entries[i].row).data;
        size_t at = known;
        while (at < shared && key[at] == first.data[at])
            at++;
        shared = at;
    }
    return shared;
}

static uint64_t word_at(struct slice key, size_t offset)
{
    uint64_t word = 0;
    for (size_t at = offset; at < offset + sizeof word; at++)
        word = word << 8 | (at < key.size ? (uint8_t)key.data[at] : 0);
    return word;
}

/* A byte at a time from the lowest, which keeps equal words in their order. */
static void sort_by_words(struct entry *entries, struct entry *spare, size_t count)
{
    uint64_t varying = 0;
    for (size_t i = 1; i < count; i++)
        varying |= entries[i].word ^ entries->word;
    struct entry *from = entries, *to = spare;
    for (int shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(varying >> shift))
            continue;
        size_t places[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            places[(uint8_t)(from[i].word >> shift) + 1]++;
        for (size_t byte = 1; byte <= UINT8_MAX; byte++)
            places[byte] += places[byte - 1];
        for (size_t i = 0; i < count; i++)
            to[places[(uint8_t)(from[i].word >> shift)]++] = from[i];
        struct entry *filled = to;
        to = from;
        from = filled;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

/* The keys agree in their first `known` bytes. */
static void sort_entries(const struct sort_keys *keys, struct entry *entries, struct entry *spare,
                         size_t count, size_t known, int level)
{
    size_t shared = shared_size(keys, entries, count, known);
    if (shared == sort_keys_get(keys, entries->row).size)
        return;
    if (count < FEWEST_FOR_RADIX || level == MOST_LEVELS) {
        qsort_r(entries, count, sizeof *entries, compare_entries, (void *)keys);
        return;
    }
    for (size_t i = 0; i < count; i++)
        entries[i].word = word_at(sort_keys_get(keys, entries[i].row), shared);
    sort_by_words(entries, spare, count);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && entries[end].word == entries[first].word;)
            end++;
        if (end - first > 1)
            sort_entries(keys, entries + first, spare, end - first, shared + sizeof entries->word,
                         level + 1);
    }
}

uint32_t *sort_keys_sort(const struct sort_keys *keys)
{
    size_t count = keys->ends.count, sorted = 1;
    while (sorted < count &&
           slice_compare(sort_keys_get(keys, sorted - 1), sort_keys_get(keys, sorted)) <= 0)
        sorted++;
    if (sorted >= count)
        return NULL;
    AUTO(free) struct entry *entries = mem_resize(NULL, 2 * count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i].row = (uint32_t)i;
    sort_entries(keys, entries, entries + count, count, 0, 0);
    uint32_t *rows = mem_resize(NULL, count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = entries[i].row;
    return rows;
}
