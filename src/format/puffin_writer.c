#include "format/puffin_writer.h"

#include "base/digest.h"
#include "format/roaring.h"

#define FILE_MAGIC "PFA1"
#define POSITION_FIELD 2147483645 /* `_pos` */
#define CONTAINER_BYTES ((size_t)CONTAINER_SPAN / 8)
#define CONTAINER_WORDS (CONTAINER_BYTES / 8)
#define BITMAP_BYTES (CONTAINER_BYTES << 16)

struct container {
    uint16_t key;
    size_t count, runs;
    size_t offset; /* among the containers' bytes */
};

/* Little-endian. */
static void add_number(struct buffer *out, uint64_t number, size_t size)
{
    buffer_add(out, &number, size);
}

static bool is_smallest_as_runs(const struct container *container)
{
    return 2 + 4 * container->runs < MIN(2 * container->count, CONTAINER_BYTES);
}

/* The bits of a word that differ from the bit before them. */
static uint64_t edges_of(const uint64_t *words, size_t index)
{
    return words[index] ^ (words[index] << 1 | (index ? words[index - 1] >> 63 : 0));
}

static void write_runs(struct buffer *out, const uint64_t *words, size_t runs)
{
    add_number(out, runs, 2);
    size_t first = 0;
    for (size_t i = 0; i < CONTAINER_WORDS; i++) {
        for (uint64_t edges = edges_of(words, i); edges; edges &= edges - 1) {
            size_t bit = (size_t)__builtin_ctzll(edges), position = 64 * i + bit;
            bool begins = words[i] >> bit & 1;
            first = begins ? position : first;
            add_number(out, begins ? position : position - first - 1, 2);
        }
    }
    if (words[CONTAINER_WORDS - 1] >> 63)
        add_number(out, CONTAINER_SPAN - first - 1, 2);
}

/* Writes nothing if no bit is set. */
static void write_container(struct buffer *out, struct slice bits, struct container *container)
{
    uint64_t words[CONTAINER_WORDS] = {0};
    memcpy(words, bits.data, MIN(bits.size, CONTAINER_BYTES));
    for (size_t i = 0; i < CONTAINER_WORDS; i++) {
        container->count += (size_t)__builtin_popcountll(words[i]);
        container->runs += (size_t)__builtin_popcountll(edges_of(words, i) & words[i]);
    }
    if (is_smallest_as_runs(container)) {
        write_runs(out, words, container->runs);
    } else if (container->count > MOST_IN_ARRAY) {
        buffer_add(out, words, CONTAINER_BYTES);
    } else {
        for (size_t i = 0; i < CONTAINER_WORDS; i++)
            for (uint64_t word = words[i]; word; word &= word - 1)
                add_number(out, 64 * i + (size_t)__builtin_ctzll(word), 2);
    }
}

static void write_bitmap_header(struct buffer *out, const struct container *containers,
                                size_t count)
{
    size_t start = out->size;
    bool with_runs = false;
    for (size_t i = 0; i < count; i++)
        with_runs |= is_smallest_as_runs(&containers[i]);
    if (with_runs) {
        add_number(out, COOKIE_WITH_RUNS | (count - 1) << 16, 4);
        uint8_t *flags = memset(buffer_extend(out, (count + 7) / 8), 0, (count + 7) / 8);
        for (size_t i = 0; i < count; i++)
            flags[i / 8] |= (uint8_t)(is_smallest_as_runs(&containers[i]) << i % 8);
    } else {
        add_number(out, COOKIE_WITHOUT_RUNS, 4);
        add_number(out, count, 4);
    }
    for (size_t i = 0; i < count; i++) {
        add_number(out, containers[i].key, 2);
        add_number(out, containers[i].count - 1, 2);
    }
    size_t header_size = out->size - start + 4 * count;
    for (size_t i = 0; (!with_runs || count >= OFFSETS_FROM_COUNT) && i < count; i++)
        add_number(out, header_size + containers[i].offset, 4);
}

static int64_t write_bitmap(struct buffer *out, struct slice bits)
{
    SCOPED(buffer_free) struct buffer body = {0};
    VECTOR(struct container) containers = {0};
    int64_t cardinality = 0;
    for (size_t at = 0; at < MIN(bits.size, BITMAP_BYTES); at += CONTAINER_BYTES) {
        struct container container = {(uint16_t)(at / CONTAINER_BYTES), .offset = body.size};
        write_container(&body, (struct slice){bits.data + at, bits.size - at}, &container);
        if (container.count)
            VECTOR_PUSH(&containers, container);
        cardinality += (int64_t)container.count;
    }
    write_bitmap_header(out, containers.items, containers.count);
    buffer_add_slice(out, buffer_slice(&body));
    free(containers.items);
    return cardinality;
}

int64_t deletion_vector_write(struct buffer *out, struct slice bits)
{
    SCOPED(buffer_free) struct buffer body = {0};
    size_t bitmaps = (bits.size + BITMAP_BYTES - 1) / BITMAP_BYTES;
    int64_t cardinality = 0;
    buffer_add_slice(&body, VECTOR_MAGIC);
    add_number(&body, bitmaps, 8);
    for (size_t key = 0; key < bitmaps; key++) {
        size_t at = key * BITMAP_BYTES;
        add_number(&body, key, 4);
        cardinality += write_bitmap(&body, (struct slice){bits.data + at, bits.size - at});
    }
    add_number(out, __builtin_bswap32((uint32_t)body.size), 4);
    buffer_add_slice(out, buffer_slice(&body));
    add_number(out, __builtin_bswap32(crc32_add(0, buffer_slice(&body))), 4);
    return cardinality;
}

int64_t puffin_add_vector(struct puffin_writer *writer, struct slice blob, int64_t cardinality,
                          const char *data_file)
{
    if (!writer->blobs) {
        writer->blobs = json_new_array();
        buffer_add_text(&writer->bytes, FILE_MAGIC);
    }
    int64_t offset = (int64_t)writer->bytes.size;
    buffer_add_slice(&writer->bytes, blob);

    struct json *entry = json_push(writer->blobs, json_new_object());
    json_set_string(entry, "type", "deletion-vector-v1");
    json_push(json_set(entry, "fields", json_new_array()), json_new_int(POSITION_FIELD));
    json_set_int(entry, "snapshot-id", -1);
    json_set_int(entry, "sequence-number", -1);
    json_set_int(entry, "offset", offset);
    json_set_int(entry, "length", (int64_t)blob.size);
    struct json *properties = json_set(entry, "properties", json_new_object());
    AUTO(free) char *count = mem_printf("%lld", (long long)cardinality);
    json_set_string(properties, "referenced-data-file", data_file);
    json_set_string(properties, "cardinality", count);
    return offset;
}

struct slice puffin_finish(struct puffin_writer *writer)
{
    struct buffer *out = &writer->bytes;
    AUTO(json_free) struct json *footer = json_new_object();
    json_set(footer, "blobs", TAKE(writer->blobs));
    json_set_string(json_set(footer, "properties", json_new_object()), "created-by", "bergfs");
    buffer_add_text(out, FILE_MAGIC);
    size_t start = out->size;
    json_write(out, footer, JSON_COMPACT);
    add_number(out, out->size - start, 4);
    add_number(out, 0, 4); /* the flags */
    buffer_add_text(out, FILE_MAGIC);
    return buffer_slice(out);
}

void puffin_writer_free(struct puffin_writer *writer)
{
    buffer_free(&writer->bytes);
    json_free(writer->blobs);
}
