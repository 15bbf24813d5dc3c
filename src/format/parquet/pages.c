#include "format/parquet/pages.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/limits.h"
#include "format/parquet/bits.h"
#include "format/parquet/thrift.h"

#define USUAL_HEADER_BYTES 64
#define MAX_HEADER_BYTES (16 * MIB) /* statistics can make one long */
#define HADOOP_FRAME_BYTES 8

void page_source_free(struct page_source *source)
{
    buffer_free(&source->stored);
    buffer_free(&source->plain);
}

/* The size of the next read, unless a page needs more. */
static int64_t usual_read(const struct page_source *source)
{
    int64_t chunk_end = chunk_start(source->chunk) + source->chunk->stored_size;
    return MIN(MIN(chunk_end, source->ahead_end) - source->next_offset, (int64_t)source->read_size);
}

/* On a remote store, all columns then wait for their bytes side by side. */
static void move_to(struct page_source *source, int64_t offset)
{
    source->next_offset = offset;
    object_expect(source->object, offset, usual_read(source));
}

void page_source_seek_within(struct page_source *source, const struct chunk *chunk, int64_t offset,
                             int64_t ahead_end)
{
    source->chunk = chunk;
    source->ahead_end = MAX(ahead_end, 0);
    move_to(source, offset);
    source->stored.size = source->used = 0;
}

void page_source_seek(struct page_source *source, const struct chunk *chunk, int64_t offset)
{
    page_source_seek_within(source, chunk, offset, INT64_MAX);
}

void page_source_allow(struct page_source *source, int64_t ahead_end)
{
    source->ahead_end = ahead_end;
    move_to(source, source->next_offset);
}

int64_t page_source_position(const struct page_source *source)
{
    return source->next_offset - (int64_t)(source->stored.size - source->used);
}

void page_source_skip_to(struct page_source *source, int64_t offset, int64_t ahead_end)
{
    if (offset > source->next_offset) {
        page_source_seek_within(source, source->chunk, offset, ahead_end);
        return;
    }
    source->used += (size_t)(offset - page_source_position(source));
    page_source_allow(source, ahead_end);
}

static struct slice unused(const struct page_source *source)
{
    if (!source->stored.data)
        return SLICE("");
    return slice_after(buffer_slice(&source->stored), source->used);
}

/*
 * Makes `size` bytes available, or all that lie before the footer. A chunk's stated size only
 * limits reading ahead, because old writers left the dictionary's header out of it.
 */
static int fill(struct page_source *source, size_t size, struct error *err)
{
    struct slice kept = unused(source);
    if (kept.size >= size)
        return 0;
    int64_t ahead = usual_read(source);
    int64_t more =
        MIN(MAX((int64_t)(size - kept.size), ahead), source->data_end - source->next_offset);
    if (more <= 0)
        return 0;
    if (kept.size)
        memmove(source->stored.data, kept.data, kept.size);
    source->stored.size = kept.size;
    source->used = 0;
    char *room = buffer_reserve(&source->stored, (size_t)more + PAGE_PADDING);
    if (object_read(source->object, source->next_offset, room, (size_t)more, err))
        return -1;
    source->stored.size += (size_t)more;
    move_to(source, source->next_offset + more);
    return 0;
}

/* The numbers are the field ids of parquet.thrift. */
static void parse_details(struct page_header *header, struct thrift_value *value, bool is_v2)
{
    bool is_v1 = value->id == 5;
    for (struct thrift_value field = thrift_fields(value); thrift_next_field(&field);) {
        if (field.id == 1)
            header->value_count = thrift_i32(&field);
        else if (field.id == (is_v2 ? 4 : 2))
            header->encoding = (enum encoding)thrift_i32(&field);
        else if (is_v1 && field.id == 3)
            header->definition_encoding = (enum encoding)thrift_i32(&field);
        else if (is_v1 && field.id == 4)
            header->repetition_encoding = (enum encoding)thrift_i32(&field);
        else if (is_v2 && field.id == 5)
            header->definition_size = thrift_i32(&field);
        else if (is_v2 && field.id == 6)
            header->repetition_size = thrift_i32(&field);
        else if (is_v2 && field.id == 7)
            header->is_compressed = thrift_bool(&field);
    }
}

static void parse_header(struct page_header *header, struct byte_reader *in)
{
    *header = (struct page_header){.plain_size = -1, .stored_size = -1, .is_compressed = true};
    struct thrift_value root = thrift_root(in);
    for (struct thrift_value field = thrift_fields(&root); thrift_next_field(&field);) {
        switch (field.id) {
        case 1:
            header->type = (enum page_type)thrift_i32(&field);
            break;
        case 2:
            header->plain_size = thrift_i32(&field);
            break;
        case 3:
            header->stored_size = thrift_i32(&field);
            break;
        case 4:
            header->has_crc = true;
            header->crc = (uint32_t)thrift_i32(&field);
            break;
        case 5:
        case 7:
        case 8:
            parse_details(header, &field, field.id == 8);
            break;
        }
    }
    int64_t levels_size = (int64_t)header->repetition_size + header->definition_size;
    if (header->value_count < 0 || header->repetition_size < 0 || header->definition_size < 0 ||
        levels_size > MIN(header->plain_size, header->stored_size))
        in->failed = true;
}

int page_source_header(struct page_source *source, struct page *page, struct error *err)
{
    /* What is at hand may do, and more could cost a request. */
    for (size_t size = unused(source).size || usual_read(source) > 0 ? 1 : USUAL_HEADER_BYTES;;) {
        if (fill(source, size, err))
            return -1;
        struct slice bytes = unused(source);
        struct byte_reader in = byte_reader_of(bytes);
        parse_header(&page->header, &in);
        if (!in.failed) {
            source->used += bytes.size - byte_reader_left(&in);
            return 0;
        }
        if (!in.hit_end || bytes.size < size || bytes.size > MAX_HEADER_BYTES)
            return error_set(err, EIO, "a page header is damaged or cut short");
        size = MAX(bytes.size * 4, USUAL_HEADER_BYTES);
    }
}

/* Hadoop puts the plain and the stored size, big-endian, before each block. */
static bool decompress_hadoop_lz4(struct slice stored, char *out, size_t size)
{
    struct byte_reader in = byte_reader_of(stored);
    struct error ignored;
    while (byte_reader_left(&in) >= HADOOP_FRAME_BYTES) {
        size_t plain_size = __builtin_bswap32((uint32_t)byte_reader_number(&in, 4));
        size_t block_size = __builtin_bswap32((uint32_t)byte_reader_number(&in, 4));
        struct slice block = {(const char *)byte_reader_take(&in, block_size), block_size};
        if (in.failed || plain_size > size ||
            codec_decompress_exact(CODEC_LZ4, block, out, plain_size, &ignored))
            return false;
        out += plain_size;
        size -= plain_size;
    }
    return !size && !byte_reader_left(&in);
}

static int decompress(struct page_source *source, struct page *page, size_t size, struct error *err)
{
    enum compression compression = source->chunk->compression;
    enum codec codec;
    if (!compression_codec(compression, &codec))
        return error_set(err, ENOTSUP, "it is compressed with %s, which is not supported",
                         compression == COMPRESSION_LZO ? "LZO" : "an unknown codec");
    struct slice stored = page->body;
    source->plain.size = 0;
    char *out = buffer_reserve(&source->plain, size + PAGE_PADDING);
    source->plain.size = size;
    page->body = buffer_slice(&source->plain);
    if (!size || (compression == COMPRESSION_LZ4 && decompress_hadoop_lz4(stored, out, size)))
        return 0;
    return codec_decompress_exact(codec, stored, out, size, err);
}

int page_source_body(struct page_source *source, struct page *page, struct error *err)
{
    const struct page_header *header = &page->header;
    size_t size = (size_t)header->stored_size;
    if (MAX(header->plain_size, header->stored_size) > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, EFBIG, "a page holds more than %" PRId64 " bytes",
                         LIMIT_DECOMPRESSED_BYTES);
    if (fill(source, size, err))
        return -1;
    struct slice stored = unused(source);
    if (stored.size < size)
        return error_set(err, EIO, "a page is cut short");
    stored.size = size;
    source->used += size;
    if (header->has_crc && crc32_add(0, stored) != header->crc)
        return error_set(err, EIO, "a page does not match its checksum");

    size_t levels_size = (size_t)header->repetition_size + (size_t)header->definition_size;
    page->levels = (struct slice){stored.data, levels_size};
    page->body = slice_after(stored, levels_size);
    if (source->chunk->compression == COMPRESSION_NONE || !header->is_compressed)
        return 0;
    return decompress(source, page, (size_t)header->plain_size - levels_size, err);
}
