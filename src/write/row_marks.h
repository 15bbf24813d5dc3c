/* The rows of one data file that match a filter. */
#ifndef BERGFS_WRITE_ROW_MARKS_H
#define BERGFS_WRITE_ROW_MARKS_H

#include "scan/scan.h"

/* Zero is none. */
struct row_marks {
    struct buffer bits; /* one for each position, up to the last match */
    int64_t matches, live_rows, stored_rows;
};

/* Both are borrowed. */
struct marked_file {
    const struct data_file *file;
    const struct row_marks *marks; /* NULL stands for all its live rows */
};

/* Enough for a bit for each row of the file. */
static inline size_t row_marks_bytes(const struct row_marks *marks)
{
    return (size_t)(marks->stored_rows / 8) + 1;
}

/* Adds the rows that the scan gives; its request asks for positions. */
int row_marks_add(struct row_marks *marks, struct scan *scan, const struct data_file *file,
                  struct error *err);
/* NULL hides none. */
int row_marks_hide_others(const struct row_marks *marks, struct scan_source *source,
                          struct error *err);
/* As scan_open, for the marked rows alone. */
struct scan_source *marked_file_open(const struct marked_file *marked, struct scan *scan,
                                     struct error *err);

#endif
