/* The values of one leaf's pages, which leave out the nulls, appended to a column. */
#ifndef BERGFS_FORMAT_PARQUET_DECODER_H
#define BERGFS_FORMAT_PARQUET_DECODER_H

#include "format/parquet/bits.h"
#include "format/parquet/layout.h"
#include "format/parquet/pages.h"
#include "model/column.h"

/* The owner sets the first two members. */
struct decoder {
    const struct leaf *leaf;
    bool exact; /* as for primitive_convert */
    enum { DECODE_PLAIN, DECODE_BOOLEANS, DECODE_INDEXES } mode;
    struct byte_reader plain;
    struct hybrid numbers;
    size_t value_bytes; /* what one value of this page may be expected to take in a column */
    struct column dictionary;
    size_t longest_entry;
    struct buffer expanded, indexes;
};

void decoder_free(struct decoder *decoder);
void decoder_drop_dictionary(struct decoder *decoder);
int decoder_set_dictionary(struct decoder *decoder, const struct page *page, struct error *err);
/* `values` is the part of the page after its levels. */
int decoder_start_page(struct decoder *decoder, const struct page_header *header,
                       struct slice values, struct error *err);
/* Appends to the column's values and offsets, and leaves its length and nulls to the caller. */
int decoder_read(struct decoder *decoder, size_t count, struct column *out, struct error *err);
/* EFBIG if `size` more bytes would take one column of a batch past its limit. */
int batch_check_room(const struct buffer *buffer, uint64_t size, struct error *err);

#endif
