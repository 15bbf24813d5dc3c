/*
 * The CSV text of a few rows' cells, made a column at a time. Each cell is printed in a place of
 * its own, so that the processor need not wait for the length of one to begin the next.
 */
#ifndef BERGFS_FORMAT_TEXT_CELL_BLOCK_H
#define BERGFS_FORMAT_TEXT_CELL_BLOCK_H

#include "model/column.h"

/* A cell up to this size can be read to this size, and so be copied at one stroke. */
#define SHORT_CELL_BYTES ((size_t)32)
/* The size of a cell that is left to the caller, as it may need quotes or has no simple text. */
#define CELL_NOT_MADE SIZE_MAX

struct cell_block {
    const struct column *batch;
    size_t width, most_rows;
    bool *is_plain_text; /* for each column */
    struct slice *cells; /* row after row */
    char *room;          /* PRINT_ROOM for each */
};

/* Borrows the batch. With `guarded`, all text is left to the caller. */
struct cell_block cell_block_new(const struct column *batch, bool guarded);
void cell_block_free(struct cell_block *block);
/* Makes the cells of the rows from `first` on, and returns how many rows that is. */
size_t cell_block_fill(struct cell_block *block, size_t first);

/* Prints a number, date or time into PRINT_ROOM bytes. Gives its end; NULL for any other type. */
char *cell_print(char *at, const struct column *column, size_t row);

#endif
