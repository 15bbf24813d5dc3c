/* The page index of a column chunk: where its data pages lie, and their bounds. */
#ifndef BERGFS_FORMAT_PARQUET_PAGE_INDEX_H
#define BERGFS_FORMAT_PARQUET_PAGE_INDEX_H

#include "format/parquet/footer.h"
#include "store/store.h"

struct page_entry {
    struct extent place;     /* with its header */
    int64_t first_row, rows; /* counted within the row group */
    /* From the column index. */
    bool has_only_nulls;
    int64_t null_count;    /* negative where not known */
    struct slice min, max; /* PLAIN; `data` is NULL where not known */
};

/* Zero is none. */
struct page_index {
    VECTOR(struct page_entry) pages;
    struct buffer bytes; /* that bounds which were read point into */
};

void page_index_free(struct page_index *index);
/*
 * Replaces the index with that of a chunk of `rows` rows. It has no pages if the chunk has none
 * that is sound: only a failed read is an error.
 */
int page_index_read(struct page_index *index, struct object *object, const struct chunk *chunk,
                    int64_t rows, struct error *err);
/* Adds the column index, on the same terms. */
int page_index_read_bounds(struct page_index *index, struct object *object,
                           const struct chunk *chunk, struct error *err);
/* The page that has the row. There is at least one. */
const struct page_entry *page_index_find(const struct page_index *index, int64_t row);

/* Both append. The places of the pages count from `chunk_offset`. */
void page_index_write(struct buffer *out, const struct page_index *index, int64_t chunk_offset);
/* Adds nothing if a page with values has no bounds. */
void page_index_write_bounds(struct buffer *out, const struct page_index *index);

#endif
