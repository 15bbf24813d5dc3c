/* The search for matching rows in one part of a file. For one thread at a time. */
#ifndef BERGFS_SCAN_PART_SEARCH_H
#define BERGFS_SCAN_PART_SEARCH_H

#include "scan/filtered_rows.h"

struct found_rows {
    struct column batch;       /* of the request's columns */
    VECTOR(int64_t) positions; /* if the request asks for them */
    int64_t end;               /* the position after its last row */
};

/* Borrows the search. Reads nothing yet. */
struct part_search *part_search_new(const struct file_search *search, struct row_range rows);
void part_search_free(struct part_search *part);
/* Before any search: leaves out the rows that the indexes of the reader's part `index` rule out. */
int part_search_narrow(struct part_search *part, size_t index, const struct zone_filter *filter,
                       struct error *err);
/* Adds matching rows until `found` is full or `*stop` is set (1), or the part ends (0). */
int part_search_continue(struct part_search *part, struct found_rows *found,
                         const atomic_bool *stop, struct error *err);

#endif
