/* The pages of a column chunk, read ahead in bounded pieces, checked and decompressed. */
#ifndef BERGFS_FORMAT_PARQUET_PAGES_H
#define BERGFS_FORMAT_PARQUET_PAGES_H

#include "format/parquet/footer.h"
#include "store/store.h"

struct page_header {
    enum page_type type;
    int32_t plain_size, stored_size;
    bool has_crc, is_compressed;
    uint32_t crc;
    int32_t value_count; /* nulls too */
    enum encoding encoding;
    enum encoding repetition_encoding, definition_encoding; /* version 1 */
    int32_t repetition_size, definition_size;               /* version 2 */
};

/* Its bytes are padded, and valid until the next page. */
struct page {
    struct page_header header;
    struct slice levels; /* version 2 */
    struct slice body;
};

/* The owner sets the first three members. */
struct page_source {
    struct object *object;
    int64_t data_end; /* where the footer starts */
    size_t read_size;
    const struct chunk *chunk;
    int64_t next_offset; /* of the byte after `stored` */
    int64_t ahead_end;   /* past this, only what a page needs is read */
    struct buffer stored, plain;
    size_t used; /* of `stored` */
};

void page_source_free(struct page_source *source);
void page_source_seek(struct page_source *source, const struct chunk *chunk, int64_t offset);
/* The same, reading ahead only up to `ahead_end`, until page_source_allow says otherwise. */
void page_source_seek_within(struct page_source *source, const struct chunk *chunk, int64_t offset,
                             int64_t ahead_end);
void page_source_allow(struct page_source *source, int64_t ahead_end);
/* Seeks forward in the chunk, and keeps what has been read past `offset`. */
void page_source_skip_to(struct page_source *source, int64_t offset, int64_t ahead_end);
int64_t page_source_position(const struct page_source *source); /* of the next byte */
/* Reads a header. The next call must be page_source_body, a skip or a seek. */
int page_source_header(struct page_source *source, struct page *page, struct error *err);
int page_source_body(struct page_source *source, struct page *page, struct error *err);

#endif
