/* Copying live rows of data files into new ones, a few files at a time. */
#ifndef BERGFS_WRITE_REWRITE_H
#define BERGFS_WRITE_REWRITE_H

#include "scan/plan.h"
#include "write/data_writer.h"
#include "write/progress.h"
#include "write/row_marks.h"

struct rewrite {
    struct file_list sources;
    struct slice dropped; /* a bit for each position in the one source that is to be left out */
    struct output *output;
    /* Unless NULL, changes each batch. In format v3 that ends with the columns of row lineage. */
    int (*amend)(void *context, struct column *batch, struct error *err);
    void *context;
    const struct row_marks *only; /* unless NULL, the rows of the one source that are copied */
};

/* `plan` has the deletes that apply to the sources. The outputs have one schema. Rows keep their
 * lineage. */
int rewrite_all(const struct plan *plan, const struct rewrite *rewrites, size_t count,
                struct progress progress, const char *verb, struct error *err);

/* Rows that are read with another schema than they are written with. */
struct row_change {
    const struct schema *from;
    /* Fills the empty batch `out`. Both have any lineage columns at their end. */
    int (*convert)(void *context, const struct column *in, struct column *out, struct error *err);
    void *context;
};

int rewrite_all_changed(const struct plan *plan, const struct rewrite *rewrites, size_t count,
                        const struct row_change *change, struct progress progress, const char *verb,
                        struct error *err);

#endif
