/* Finds the rows in CSV, passing over titles, blank lines and repeated headers. */
#ifndef BERGFS_FORMAT_TEXT_CSV_ROWS_H
#define BERGFS_FORMAT_TEXT_CSV_ROWS_H

#include "format/text/csv_head.h"

/* Zero but for `target` and `line` at the start. */
struct csv_rows {
    const struct row_target *target;
    int64_t line; /* of the text that is not taken yet */
    size_t width; /* fields in a row; 0 until the head is known */
    struct csv_dialect dialect;
    struct csv_record record;

    struct arena arena; /* owns these lines, which come again in files that were joined */
    struct slice header;
    struct slice titled_head; /* from the first title to the header's end; empty with no title */
    int64_t titled_head_lines;
    uint64_t header_signature;
    bool header_has_cr;

    bool has_rows;           /* other than lines of bare separators, */
    int64_t empty_rows;      /* of which this many were passed over, */
    int64_t kept_empty_rows; /* and this many kept only because the rows replace the table's */
    int64_t first_empty_line;
};

void csv_rows_free(struct csv_rows *rows);
/* Hands over the whole rows at the front of `text`, and drops them from it. */
int csv_rows_take(struct csv_rows *rows, struct slice *text, bool last, struct error *err);

#endif
