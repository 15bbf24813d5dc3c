/* The files in which two snapshots differ. */
#ifndef BERGFS_VIEW_CHANGES_H
#define BERGFS_VIEW_CHANGES_H

#include "scan/plan.h"

enum side { SIDE_BEFORE, SIDE_AFTER };

/* All of it is borrowed. */
struct comparison {
    const struct table_version *version;
    const struct snapshot *snapshots[2]; /* by enum side; NULL for one with no files */
    const struct row_filter *filters[2]; /* or NULL; files that cannot match are left out */
    bool with_lineage;                   /* a file whose rows got other ids is another file */
};

/* The two snapshots' manifest lists, split by what they share. */
struct manifest_changes {
    const struct manifest_list *lists[2];     /* by enum side; NULL before a first snapshot */
    VECTOR(struct manifest_file) unshared[2]; /* in list order */
    VECTOR(struct manifest_file) shared_deletes;
};

/* `changes` is zero before, and must be freed even after a failure. */
int manifest_changes_load(struct manifest_changes *changes, const struct comparison *comparison,
                          struct error *err);
void manifest_changes_free(struct manifest_changes *changes);

/* Each side's files that the other side does not have just so. */
struct file_changes {
    const struct plan *plans[2];
    struct file_list files[2];
    /* For each of `files`: NULL, or the same file on the other side, where its deletes differ. */
    struct file_list counterparts[2];
};

enum change_scope {
    CHANGED_FILES, /* data and delete files that only one side has */
    CHANGED_ROWS,  /* data files that only one side has, or whose deletes differ */
};

/* `changes` is zero before, and must be freed even after a failure. */
int file_changes_load(struct file_changes *changes, const struct comparison *comparison,
                      enum change_scope scope, struct error *err);
void file_changes_free(struct file_changes *changes);

/* Appends what tells a live file from the others: deletion vectors may share a path. */
void file_add_identity(struct buffer *out, const struct data_file *file);

#endif
