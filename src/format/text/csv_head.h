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

/* Returns 1, or 0 when more text is needed. `head` borrows from `text`. */
int csv_head_find(struct csv_head *head, const struct row_target *target, struct slice text,
                  bool last, struct error *err);

/* What a header's empty field at `index` is called. */
struct csv_spare_name {
    char text[32];
};

struct csv_spare_name csv_spare_name(size_t index);
/* The column that a header's field names, as type_match_name gives it. */
int csv_match_name(const struct type *columns, struct slice name, size_t index, struct error *err);

#endif
