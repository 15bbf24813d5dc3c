#include "format/puffin.h"

#include "base/digest.h"
#include "base/memory.h"
#include "format/roaring.h"

struct vector {
    struct slice rest;
    bool damaged;
    uint8_t *bits;
    uint64_t row_count;
    int64_t cardinality;
};

static const uint8_t *take(struct vector *vector, size_t size)
{
    vector->damaged |= size > vector->rest.size;
    if (vector->damaged)
        return NULL;
    vector->rest.data += size;
    vector->rest.size -= size;
    return (const uint8_t *)vector->rest.data - size;
}

/* Little-endian; 0 once the vector is damaged. */
static uint64_t take_number(struct vector *vector, size_t size)
{
    const uint8_t *bytes = take(vector, size);
    uint64_t number = 0;
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static void mark(struct vector *vector, uint64_t first, uint64_t count)
{
    vector->cardinality += (int64_t)count;
    for (uint64_t row = first; row < vector->row_count && row - first < count; row++)
        vector->bits[row / 8] |= (uint8_t)(1 << row % 8);
}

static void read_runs(struct vector *vector, uint64_t base)
{
    uint64_t end = 0;
    for (uint64_t runs = take_number(vector, 2); runs && !vector->damaged; runs--) {
        uint64_t first = take_number(vector, 2), count = take_number(vector, 2) + 1;
        vector->damaged |= first < end || first + count > CONTAINER_SPAN;
        end = first + count;
        mark(vector, base + first, count);
    }
}

static void read_container(struct vector *vector, uint64_t base, size_t count, bool has_runs)
{
    if (has_runs) {
        read_runs(vector, base);
    } else if (count <= MOST_IN_ARRAY) {
        for (; count && !vector->damaged; count--)
            mark(vector, base + take_number(vector, 2), 1);
    } else {
        for (uint64_t first = base; first < base + CONTAINER_SPAN && !vector->damaged; first += 64)
            for (uint64_t word = take_number(vector, 8); word; word &= word - 1)
                mark(vector, first + (uint64_t)__builtin_ctzll(word), 1);
    }
}

static void read_bitmap(struct vector *vector, uint64_t base)
{
    uint64_t cookie = take_number(vector, 4);
    bool with_runs = (cookie & 0xffff) == COOKIE_WITH_RUNS;
    vector->damaged |= !with_runs && cookie != COOKIE_WITHOUT_RUNS;
    size_t count = with_runs ? (cookie >> 16) + 1 : take_number(vector, 4);
    const uint8_t *run_flags = with_runs ? take(vector, (count + 7) / 8) : NULL;
    const uint8_t *headers = take(vector, 4 * count);
    if (!with_runs || count >= OFFSETS_FROM_COUNT)
        take(vector, 4 * count);

    int32_t last_key = -1;
    for (size_t i = 0; headers && i < count && !vector->damaged; i++) {
        uint16_t header[2]; /* the key, and the number of positions less one */
        memcpy(header, headers + 4 * i, 4);
        vector->damaged |= header[0] <= last_key;
        last_key = header[0];
        read_container(vector, base + (uint64_t)header[0] * CONTAINER_SPAN, (size_t)header[1] + 1,
                       run_flags && run_flags[i / 8] >> i % 8 & 1);
    }
}

int64_t deletion_vector_mark(struct slice blob, uint8_t *bits, int64_t row_count, struct error *err)
{
    struct vector vector = {.rest = blob, .bits = bits, .row_count = (uint64_t)row_count};
    size_t length = __builtin_bswap32((uint32_t)take_number(&vector, 4));
    struct slice body = {(const char *)take(&vector, length), length};
    uint32_t checksum = __builtin_bswap32((uint32_t)take_number(&vector, 4));
    if (vector.damaged || vector.rest.size || !slice_starts_with(body, VECTOR_MAGIC))
        return error_set(err, EIO, "there is no deletion vector where the manifest says");
    if (crc32_add(0, body) != checksum)
        return error_set(err, EIO, "the deletion vector fails its checksum");

    vector.rest = (struct slice){body.data + VECTOR_MAGIC.size, body.size - VECTOR_MAGIC.size};
    int64_t last_key = -1;
    for (uint64_t count = take_number(&vector, 8); count && !vector.damaged; count--) {
        int64_t key = (int64_t)take_number(&vector, 4);
        vector.damaged |= key <= last_key || key > INT32_MAX;
        last_key = key;
        read_bitmap(&vector, (uint64_t)key << 32);
    }
    if (vector.damaged || vector.rest.size)
        return error_set(err, EIO, "the deletion vector is damaged");
    return vector.cardinality;
}
