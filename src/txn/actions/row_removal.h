/*
 * Removing the rows that match a filter. The filter's columns are read to mark the rows, and a file
 * in which all are marked goes. Where some stay, copy-on-write copies those into a new file, and
 * merge-on-read writes down the positions of the others.
 */
#ifndef BERGFS_TXN_ACTIONS_ROW_REMOVAL_H
#define BERGFS_TXN_ACTIONS_ROW_REMOVAL_H

#include "txn/draft/draft.h"
#include "write/row_marks.h"

/* The table properties that choose between "copy-on-write", the default, and "merge-on-read". */
#define DELETE_MODE "write.delete.mode"
#define UPDATE_MODE "write.update.mode"
#define MERGE_MODE "write.merge.mode"

struct removal_filter {
    struct row_filter rows;
    /* Unless NULL: the filter comes in `parts`, one at a time, and a row may match any of them. */
    int (*load_part)(void *context, size_t part, struct error *err);
    size_t parts;
    bool whole_files_only; /* a file that matches in part is EINVAL */
    const char *mode;      /* one of those properties; NULL for DELETE_MODE */
    /* Unless NULL, gets the matching rows at each application, while draft_plan still has them. */
    int (*before_removal)(void *context, const struct marked_file *files, size_t count,
                          struct error *err);
    void *context;    /* for that */
    bool only_counts; /* the draft gets the number of matching rows, and no change */
};

/* What has been found out about files, kept from one application to the next. Zero is empty. */
struct row_removal {
    const struct schema *schema; /* that the findings hold for, */
    const struct spec *spec;     /* with this */
    int format_version;
    struct map findings; /* by draft_add_rewrite_key */
    struct arena arena;
};

void row_removal_free(void *state); /* of a struct row_removal */
/* `files` are live files of the draft, with metrics. */
int row_removal_apply(struct row_removal *removal, struct draft *draft,
                      const struct file_list *files, const struct removal_filter *filter,
                      struct error *err);

/* delete.c: the same for the step's `where`. The filter needs no `rows`. */
int remove_rows_where(struct row_removal *removal, struct draft *draft,
                      struct removal_filter filter, struct error *err);

/*
 * Whether bergfs worked out the file's statistics from its rows. Others' may spare reading a file,
 * but never decide that it goes.
 */
bool has_own_statistics(const struct metadata *view, const struct data_file *file);

#endif
