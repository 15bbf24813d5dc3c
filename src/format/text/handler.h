/* What takes the rows that are found in text: the reader, or schema inference. */
#ifndef BERGFS_FORMAT_TEXT_HANDLER_H
#define BERGFS_FORMAT_TEXT_HANDLER_H

#include "base/limits.h"
#include "format/text/csv_scan.h"
#include "format/text/read_options.h"
#include "format/text/read_report.h"
#include "model/type.h"

/* The top of a CSV. */
struct csv_start {
    const struct csv_record *header; /* NULL where there is none, and rows have all columns */
    size_t width;
    char separator;
    int64_t line;
};

/*
 * The CSV calls put the line in their messages themselves; see csv_locate. A row that fails with
 * EINVAL may be set aside, and the next one follows.
 */
struct row_handler {
    /* Once, before the rows. */
    int (*csv_start)(void *context, const struct csv_start *start, struct error *err);
    /* The record is valid UTF-8, and has as many fields as the header. */
    int (*csv_row)(void *context, const struct csv_record *record, int64_t line, struct error *err);
    /*
     * Reads the object at the cursor. After a failure with `hit_end` set, the same row comes again
     * with more text; after any other, the cursor is on the fault.
     */
    int (*json_row)(void *context, struct json_scan *scan, int64_t line, struct error *err);
};

/* Where the rows of one input go. */
struct row_target {
    const struct row_handler *handler;
    void *context;
    const struct type *columns; /* the table's; NULL for a table yet to be made */
    const struct read_options *options;
    struct read_report *report;
    bool prefers_tabs;        /* as the input's name suggests */
    bool first_line_is_alone; /* in the first write */
};

/* `echo` hears only of a failed write, so the verdict on its line cannot wait for later ones. */
static inline bool row_cannot_wait(const struct row_target *target, int64_t line)
{
    return line == 1 && target->first_line_is_alone && !target->options->bad_rows;
}

static inline int row_check_size(size_t size, struct error *err)
{
    if (size <= (size_t)LIMIT_LINE_BYTES)
        return 0;
    return error_set(err, EFBIG,
                     "the row is longer than the limit of %d MiB; is a quote left open?",
                     (int)(LIMIT_LINE_BYTES / MIB));
}

#endif
