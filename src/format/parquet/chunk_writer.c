#include "format/parquet/chunk_writer.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/limits.h"
#include "format/parquet/bits.h"
#include "format/parquet/bounds.h"
#include "format/parquet/dictionary.h"
#include "format/parquet/shred.h"
#include "format/parquet/statistics.h"
#include "format/parquet/thrift.h"

#define LONGEST_BOUND 4096 /* even under the metrics mode `full` */
#define HADOOP_BLOCK_BYTES ((size_t)(128 * KIB))

struct chunk_writer {
    const struct leaf *leaf;
    const struct chunk_options *options;
    struct encoded_chunk *out;
    struct chunk *chunk;
    struct buffer *pages;
    struct shredded entries;
    struct dense values;
    struct dictionary dictionary;
    unsigned index_width; /* 0 without a dictionary */
    struct buffer plain, compressed;
    struct dense extremes; /* the least and the greatest value of each page */
};

void encoded_chunk_free(struct encoded_chunk *encoded)
{
    buffer_free(&encoded->pages);
    buffer_free(&encoded->bloom);
    page_index_free(&encoded->index);
    arena_free(&encoded->bounds);
    arena_free(&encoded->page_bounds);
}

static void chunk_writer_free(struct chunk_writer *writer)
{
    shredded_free(&writer->entries);
    dense_free(&writer->values);
    dense_free(&writer->extremes);
    dictionary_free(&writer->dictionary);
    buffer_free(&writer->plain);
    buffer_free(&writer->compressed);
}

/*
 * Parquet's LZ4 is Hadoop's: blocks, each after its plain and its stored size, big-endian. Hadoop
 * unpacks a block into a buffer of 256 KiB.
 */
static int compress_hadoop_lz4(struct slice plain, struct buffer *out, struct error *err)
{
    for (size_t first = 0; first < plain.size; first += HADOOP_BLOCK_BYTES) {
        struct slice block = {plain.data + first, MIN(plain.size - first, HADOOP_BLOCK_BYTES)};
        uint32_t sizes[2] = {__builtin_bswap32((uint32_t)block.size)};
        buffer_extend(out, sizeof sizes);
        size_t start = out->size;
        if (codec_compress(CODEC_LZ4, CODEC_DEFAULT_LEVEL, block, out, err))
            return -1;
        sizes[1] = __builtin_bswap32((uint32_t)(out->size - start));
        memcpy(out->data + start - sizeof sizes, sizes, sizeof sizes);
    }
    return 0;
}

static int compress(struct chunk_writer *writer, enum page_type type, struct error *err)
{
    const struct chunk_options *options = writer->options;
    struct slice plain = buffer_slice(&writer->plain);
    struct buffer *out = &writer->compressed;
    enum codec codec = CODEC_NONE;
    compression_codec(options->compression, &codec);
    out->size = 0;
    if (codec == CODEC_ZSTD && options->level == CODEC_DEFAULT_LEVEL && type == PAGE_DATA)
        return zstd_compress_tuned(&writer->out->tuning, plain, out, err);
    return options->compression == COMPRESSION_LZ4
               ? compress_hadoop_lz4(plain, out, err)
               : codec_compress(codec, options->level, plain, out, err);
}

/* Compresses `plain` and puts a header before it. The numbers are those of parquet.thrift. */
static int add_page(struct chunk_writer *writer, enum page_type type, enum encoding encoding,
                    size_t count, struct error *err)
{
    if (compress(writer, type, err))
        return -1;
    if (MAX(writer->plain.size, writer->compressed.size) > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, EFBIG, "a few rows hold more than %" PRId64 " bytes",
                         LIMIT_DECOMPRESSED_BYTES);
    size_t start = writer->pages->size;
    struct thrift_struct header = {.out = writer->pages};
    thrift_put_i32(&header, 1, type);
    thrift_put_i32(&header, 2, (int32_t)writer->plain.size);
    thrift_put_i32(&header, 3, (int32_t)writer->compressed.size);
    thrift_put_i32(&header, 4, (int32_t)crc32_add(0, buffer_slice(&writer->compressed)));
    struct thrift_struct details = thrift_put_struct(&header, type == PAGE_DATA ? 5 : 7);
    thrift_put_i32(&details, 1, (int32_t)count);
    thrift_put_i32(&details, 2, encoding);
    if (type == PAGE_DATA) {
        thrift_put_i32(&details, 3, ENCODING_RLE);
        thrift_put_i32(&details, 4, ENCODING_RLE);
    }
    thrift_end(&details);
    thrift_end(&header);
    writer->chunk->plain_size += (int64_t)(writer->pages->size - start + writer->plain.size);
    writer->chunk->encodings |= 1U << encoding;
    writer->chunk->data_page_count += type == PAGE_DATA;
    buffer_add_slice(writer->pages, buffer_slice(&writer->compressed));
    writer->plain.size = 0;
    return 0;
}

static void add_levels(struct buffer *out, const struct buffer *levels, uint8_t highest,
                       size_t first, size_t count)
{
    if (!highest)
        return;
    buffer_extend(out, sizeof(uint32_t));
    size_t start = out->size;
    if (levels->size)
        hybrid_write_bytes(out, (const uint8_t *)levels->data + first, count, bits_needed(highest));
    else
        hybrid_write_run(out, highest, count, bits_needed(highest));
    uint32_t size = (uint32_t)(out->size - start);
    memcpy(out->data + start - sizeof size, &size, sizeof size);
}

static void add_values(struct chunk_writer *writer, size_t first, size_t count)
{
    struct buffer *out = &writer->plain;
    if (writer->index_width) {
        buffer_add_char(out, (char)writer->index_width);
        hybrid_write(out, writer->dictionary.indexes + first, count, writer->index_width);
    } else if (writer->leaf->element->physical == PHYSICAL_BOOLEAN) {
        bits_write_booleans(out, (const uint8_t *)writer->values.values + first, count);
    } else {
        dense_write_plain(out, &writer->values, first, count);
    }
}

static size_t count_values(const struct chunk_writer *writer, size_t first, size_t end)
{
    if (writer->values.count == writer->entries.count)
        return end - first;
    if (end - first == writer->entries.count)
        return writer->values.count;
    const uint8_t *definitions = (const uint8_t *)writer->entries.definitions.data;
    uint8_t defined = writer->leaf->node->defined;
    size_t count = 0;
    for (size_t i = first; i < end; i++)
        count += definitions[i] == defined;
    return count;
}

static size_t count_rows(const struct shredded *entries, size_t first, size_t end)
{
    size_t count = end - first;
    for (size_t i = first; i < end && entries->repetitions.size; i++)
        count -= entries->repetitions.data[i] != 0;
    return count;
}

/* Of byte arrays in a dictionary, so that each entry is compared once. */
static void find_used_extremes(const struct chunk_writer *writer, size_t first, size_t count,
                               struct slice *min, struct slice *max)
{
    const struct dense *entries = &writer->dictionary.entries;
    const uint32_t *indexes = writer->dictionary.indexes + first;
    AUTO(free) bool *is_used = mem_zalloc(entries->count, sizeof *is_used);
    for (size_t i = 0; i < count; i++)
        is_used[indexes[i]] = true;
    *min = *max = dense_get(entries, indexes[0]);
    for (size_t i = 0; i < entries->count; i++) {
        struct slice entry = dense_get(entries, i);
        if (is_used[i] && slice_compare(entry, *min) < 0)
            *min = entry;
        else if (is_used[i] && slice_compare(entry, *max) > 0)
            *max = entry;
    }
}

static struct slice keep(struct slice bound, struct arena *arena)
{
    return (struct slice){bound.data ? arena_copy(arena, bound) : NULL, bound.size};
}

/* Geometries and the parts of a variant have none, and so no bounds. */
static bool has_order(const struct element *element)
{
    return element->annotation.kind < LOGICAL_VARIANT &&
           !(element->parent && element->parent->annotation.kind == LOGICAL_VARIANT);
}

/* Sets the bounds of a page with these values, and counts them towards the chunk's. */
static void measure_page(struct chunk_writer *writer, struct page_entry *page, size_t first,
                         size_t count)
{
    const struct dense values = dense_part(&writer->values, first, count);
    int64_t nan_count = dense_count_nans(&values, writer->leaf);
    struct slice min, max;
    writer->chunk->nan_count = nan_count < 0 ? -1 : writer->chunk->nan_count + nan_count;
    if (!has_order(writer->leaf->element))
        return;
    if (writer->index_width && !values.width && count)
        find_used_extremes(writer, first, count, &min, &max);
    else if (values.width > LONGEST_BOUND ||
             !dense_find_extremes(&values, writer->leaf, &min, &max))
        return;
    dense_add(&writer->extremes, min);
    dense_add(&writer->extremes, max);
    if (nan_count > 0) /* as in the footer */
        return;
    struct arena *arena = &writer->out->page_bounds;
    struct stored_bounds bounds = bounds_to_store(writer->leaf->element, min.size ? min : SLICE(""),
                                                  max.size ? max : SLICE(""), arena);
    page->min = keep(bounds.min, arena);
    page->max = keep(bounds.max, arena);
}

/* Pages get equal shares of the entries, and end where rows do. */
static int add_data_pages(struct chunk_writer *writer, size_t rows, struct error *err)
{
    const struct shredded *entries = &writer->entries;
    const struct node *node = writer->leaf->node;
    size_t bytes = writer->index_width ? writer->values.count * writer->index_width / 8
                                       : dense_plain_size(&writer->values);
    size_t page_count = MAX((MAX(bytes, 1) - 1) / writer->options->page_bytes,
                            (rows - 1) / writer->options->page_rows) +
                        1;
    size_t share = (entries->count + page_count - 1) / page_count;
    int64_t first_row = 0;
    for (size_t first = 0, end, first_value = 0; first < entries->count; first = end) {
        end = MIN(first + share, entries->count);
        while (end < entries->repetitions.size && entries->repetitions.data[end])
            end++;
        size_t value_count = count_values(writer, first, end);
        add_levels(&writer->plain, &entries->repetitions, node->repeat, first, end - first);
        add_levels(&writer->plain, &entries->definitions, node->defined, first, end - first);
        add_values(writer, first_value, value_count);
        struct page_entry page = {.place.offset = (int64_t)writer->pages->size,
                                  .first_row = first_row,
                                  .has_only_nulls = !value_count,
                                  .null_count = (int64_t)(end - first - value_count)};
        measure_page(writer, &page, first_value, value_count);
        first_value += value_count;
        first_row += (int64_t)count_rows(entries, first, end);
        if (add_page(writer, PAGE_DATA,
                     writer->index_width ? ENCODING_RLE_DICTIONARY : ENCODING_PLAIN, end - first,
                     err))
            return -1;
        page.place.size = (int64_t)writer->pages->size - page.place.offset;
        VECTOR_PUSH(&writer->out->index.pages, page);
    }
    return 0;
}

static int add_dictionary_page(struct chunk_writer *writer, struct error *err)
{
    if (writer->leaf->element->physical == PHYSICAL_BOOLEAN ||
        !dictionary_build(&writer->dictionary, &writer->values, writer->options->dictionary_bytes))
        return 0;
    const struct dense *entries = &writer->dictionary.entries;
    writer->index_width = MAX(bits_needed((uint32_t)entries->count - 1), 1);
    writer->chunk->dictionary_offset = 0;
    dense_write_plain(&writer->plain, entries, 0, entries->count);
    return add_page(writer, PAGE_DICTIONARY, ENCODING_PLAIN, entries->count, err);
}

static void set_statistics(struct chunk_writer *writer, struct arena *arena)
{
    struct chunk *chunk = writer->chunk;
    chunk->null_count = (int64_t)(writer->entries.count - writer->values.count);
    struct slice min, max;
    if (!dense_find_extremes(&writer->extremes, writer->leaf, &min, &max))
        return;
    bool is_text = writer->leaf->primitive.type.kind == TYPE_STRING;
    chunk->min = keep(bound_shorten_lower(min, LONGEST_BOUND, is_text), arena);
    chunk->max = keep(bound_shorten_upper(max, LONGEST_BOUND, is_text, arena), arena);
}

int chunk_write(struct encoded_chunk *out, const struct column *rows, const struct leaf *leaf,
                const struct chunk_options *options, struct error *err)
{
    struct chunk *chunk = &out->chunk;
    SCOPED(chunk_writer_free)
    struct chunk_writer writer = {
        .leaf = leaf, .options = options, .out = out, .chunk = chunk, .pages = &out->pages};
    if (shred(&writer.entries, rows, leaf->node, err))
        return -1;
    writer.values = dense_of_column(writer.entries.column, &leaf->primitive);
    writer.extremes.width = writer.values.width;
    *chunk = (struct chunk){.physical = leaf->element->physical,
                            .compression = options->compression,
                            .encodings = 1U << ENCODING_RLE,
                            .value_count = (int64_t)writer.entries.count,
                            .dictionary_offset = -1};
    out->pages.size = out->bloom.size = out->index.pages.count = 0;
    arena_free(&out->page_bounds);
    if (add_dictionary_page(&writer, err))
        return -1;
    chunk->data_offset = (int64_t)out->pages.size;
    if (add_data_pages(&writer, rows->length, err))
        return -1;
    chunk->stored_size = (int64_t)out->pages.size;
    set_statistics(&writer, &out->bounds);
    if (out->bloom_options.false_positives > 0)
        bloom_write(&out->bloom, writer.index_width ? &writer.dictionary.entries : &writer.values,
                    out->bloom_options);
    return 0;
}
