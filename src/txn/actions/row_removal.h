/*
 * Removing the rows that match a filter, by rewriting only the files that hold some. A file is read
 * twice: the filter's columns to mark the rows, then, if some stay, all of it to copy those.
 */
#ifndef BERGFS_TXN_ACTIONS_ROW_REMOVAL_H
#define BERGFS_TXN_ACTIONS_ROW_REMOVAL_H

#include "txn/draft/draft.h"
#include "write/row_marks.h"

struct removal_filter {
    struct row_filter rows;
    /* Unless NULL: the filter comes in `parts`, one at a time, and a row may match any of them. */
    int (*load_part)(void *context, size_t part, struct error *err);
    size_t parts;
    bool whole_files_only; /* a file that matches in part is EINVAL */
};

/* What has been found out about files, kept from one application to the next. Zero is empty. */
struct row_removal {
    const struct schema *schema; /* that the findings hold for, */
    const struct spec *spec;     /* with this */
    struct map findings;         /* by draft_add_rows_key */
    struct arena arena;
};

void row_removal_free(void *state); /* of a struct row_removal */
/* `files` are live files of the draft, with metrics. */
int row_removal_apply(struct row_removal *removal, struct draft *draft,
                      const struct file_list *files, const struct removal_filter *filter,
                      struct error *err);

#endif
