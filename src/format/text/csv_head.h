/* The top of a CSV: its separator, its header and any titles above that. */
#ifndef BERGFS_FORMAT_TEXT_CSV_HEAD_H
#define BERGFS_FORMAT_TEXT_CSV_HEAD_H

#include "format/text/handler.h"

#define CSV_MOST_TITLES 32

struct csv_head {
    struct csv_dialect dialect;
    bool has_header;
    struct slice rest; /* the text from the header on, or else from the first row */
    int64_t line;      /* where that is */
};

/* `text` starts at `line`. Returns 1, or 0 when more text is needed. `head` borrows from it. */
int csv_head_find(struct csv_head *head, const struct row_target *target, struct slice text,
                  int64_t line, bool last, struct error *err);

#endif
