/* What the reading of an input has to tell, besides its rows. */
#ifndef BERGFS_FORMAT_TEXT_READ_REPORT_H
#define BERGFS_FORMAT_TEXT_READ_REPORT_H

#include "base/moment.h"
#include "base/spool.h"

#define MOST_REASONS 1000

/* What the top of a text input has settled. */
struct text_form {
    char separator; /* 0 for JSON */
    bool has_header;
};

/* Zero is empty. */
struct read_report {
    struct text_form form;
    struct strings warnings;
    int64_t empty_rows; /* lines of bare separators that were skipped */

    /* The rows that did not fit. */
    int64_t bad_rows;
    struct spool *set_aside; /* in UTF-8, below the header if there is one; or NULL */
    struct strings reasons;  /* of the first MOST_REASONS */

    /* From inference: the order of day and month that all columns of such dates agree on. */
    enum date_order date_order;
    /*
     * With `marks_absent`, a column that a row leaves out is null, even if it is required. While
     * the sink has a batch, this has a byte for each column of each row, which is 1 for those.
     */
    struct buffer absent;
};

/* Leaves it empty. */
void read_report_free(struct read_report *report);
void read_report_warn(struct read_report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* Some text that `err` says is no good row. */
struct bad_rows {
    struct slice header; /* may be empty */
    struct slice text;   /* without the last line end */
    int64_t count;
};

/* Fails, with that error, if it is no fault of the rows or would make more than `most` of them. */
int read_report_set_aside(struct read_report *report, struct bad_rows rows, int64_t most,
                          struct error *err);

#endif
