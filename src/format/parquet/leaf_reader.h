/* Reads whole rows of one leaf: its values into a column, and its levels for the nodes above. */
#ifndef BERGFS_FORMAT_PARQUET_LEAF_READER_H
#define BERGFS_FORMAT_PARQUET_LEAF_READER_H

#include "format/parquet/decoder.h"
#include "format/parquet/page_index.h"
#include "model/zone.h"

/*
 * An entry is a pair of levels, with a value if it is fully defined. The owner sets the first
 * four members, and those of `source` and `decoder` that they ask for.
 */
struct leaf_reader {
    const struct node *node;
    struct column *column;
    size_t step_bytes;   /* roughly the most that one step should add to the column */
    size_t *total_bytes; /* the sum of `held_bytes` over the leaves that are read together */
    size_t held_bytes;
    struct page_source source;
    struct decoder decoder;
    struct hybrid repetition_runs, definition_runs;
    int64_t chunk_left;                     /* entries in pages not yet opened */
    size_t page_left;                       /* entries of the open page not yet in the window */
    size_t window_left;                     /* entries that may be taken now */
    struct buffer window;                   /* their repetition levels are its last bytes */
    struct buffer repetitions, definitions; /* of the batch so far; empty where all are 0 */

    /* For moving forward. Rows count within the row group. */
    int64_t row;       /* the next */
    int64_t skips_to;  /* pages that end before this row need not be decoded */
    int64_t run_start; /* the offset from which every page has been wanted, or 0 */
    struct page_index index;
    bool has_read_index, has_jumped;
};

void leaf_reader_free(struct leaf_reader *reader);
/* Reads nothing ahead until leaf_reader_aim. */
int leaf_reader_open(struct leaf_reader *reader, const struct chunk *chunk, struct error *err);

/*
 * Going to some rows takes three steps. Do each for all leaves before the next, so that a remote
 * store fetches for them side by side. The last leaves rubbish in the column and the levels.
 */
void leaf_reader_expect_index(const struct leaf_reader *reader);
int leaf_reader_aim(struct leaf_reader *reader, struct row_range wanted, int64_t group_rows,
                    struct error *err);
int leaf_reader_skip(struct leaf_reader *reader, struct row_range wanted, struct error *err);
/* A hint at rows that will be wanted later. */
void leaf_reader_expect(const struct leaf_reader *reader, struct row_range wanted);

/* Lowers `*rows` to what can be read in one step, which is at least one row. */
int leaf_reader_limit(struct leaf_reader *reader, size_t *rows, struct error *err);
/* At most as many rows as leaf_reader_limit has just allowed. */
int leaf_reader_read(struct leaf_reader *reader, size_t rows, struct error *err);
/* Fails unless the chunk is used up. */
int leaf_reader_close(const struct leaf_reader *reader, struct error *err);

#endif
