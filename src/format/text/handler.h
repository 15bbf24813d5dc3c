/* What takes the rows that are found in text: the reader, or schema inference. */
#ifndef BERGFS_FORMAT_TEXT_HANDLER_H
#define BERGFS_FORMAT_TEXT_HANDLER_H

#include "base/limits.h"
#include "format/text/csv_scan.h"
#include "model/type.h"

/* The CSV calls put the line in their messages themselves; see csv_locate. */
struct row_handler {
    /* Once, before the rows. `header` is NULL where there is none, and rows have all columns. */
    int (*csv_start)(void *context, const struct csv_record *header, char separator, int64_t line,
                     struct error *err);
    /* The record is valid UTF-8, and has as many fields as the header. */
    int (*csv_row)(void *context, const struct csv_record *record, int64_t line, struct error *err);
    /*
     * Reads the object at the cursor. After a failure with `hit_end` set, the same row comes again
     * with more text; after any other, the cursor is on the fault.
     */
    int (*json_row)(void *context, struct json_scan *scan, struct error *err);
};

/* Where the rows of one input go. */
struct row_target {
    const struct row_handler *handler;
    void *context;
    const struct type *columns; /* the table's; NULL for a table yet to be made */
    bool prefers_tabs;          /* as the input's name suggests */
    bool first_line_is_alone;   /* in the first write */
};

static inline int row_check_size(size_t size, struct error *err)
{
    if (size <= (size_t)LIMIT_LINE_BYTES)
        return 0;
    return error_set(err, EFBIG,
                     "the row is longer than the limit of %d MiB; is a quote left open?",
                     (int)(LIMIT_LINE_BYTES / MIB));
}

#endif
