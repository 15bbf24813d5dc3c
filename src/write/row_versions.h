/* Which rows some files hold, and as of which commit, by their lineage. */
#ifndef BERGFS_WRITE_ROW_VERSIONS_H
#define BERGFS_WRITE_ROW_VERSIONS_H

#include "model/column.h"
#include "scan/plan.h"

/* Zero is empty. */
struct row_versions {
    VECTOR(struct version_run) runs; /* by id */
    bool others_are_new;             /* a row that is not among them loses its id too */
};

/* Reads the live rows of files of the plan. */
int row_versions_read(struct row_versions *versions, const struct plan *plan,
                      const struct file_list *files, struct error *err);
void row_versions_free(struct row_versions *versions);
/*
 * As a rewrite's `amend`, with the versions that its rows replace: a row that is not among them is
 * a change, and gets the sequence number of the commit that is being made.
 */
int row_versions_mark_changes(void *context, struct column *batch, struct error *err);

#endif
