/* The rows of one data file that match a filter. */
#ifndef BERGFS_WRITE_ROW_MARKS_H
#define BERGFS_WRITE_ROW_MARKS_H

#include "scan/scan.h"

/* Zero is none. */
struct row_marks {
    struct buffer bits; /* one for each position, up to the last match */
    int64_t matches, live_rows;
};

/* Adds the rows that the scan gives; its request asks for positions. */
int row_marks_add(struct row_marks *marks, struct scan *scan, const struct data_file *file,
                  struct error *err);

#endif
