/* Batches as CSV and JSON Lines. Pure functions, so batches may be rendered side by side. */
#ifndef BERGFS_FORMAT_TEXT_RENDER_H
#define BERGFS_FORMAT_TEXT_RENDER_H

#include "model/column.h"

enum row_format {
    ROWS_CSV,
    ROWS_CSV_GUARDED, /* text that a spreadsheet would run gets a leading ' */
    ROWS_JSONL,
};

/* Appends the header line, for the formats that have one. */
void render_header(struct buffer *out, enum row_format format, const struct type *root);
void render_rows(struct buffer *out, enum row_format format, const struct column *batch);
/* A value that is not null, as it stands in a CSV field before any quoting. */
void render_value(struct buffer *out, const struct column *column, size_t row);

#endif
