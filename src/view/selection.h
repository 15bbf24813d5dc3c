/* The rows and columns that steps under where/ and select/ leave. Immutable, reference-counted. */
#ifndef BERGFS_VIEW_SELECTION_H
#define BERGFS_VIEW_SELECTION_H

#include "base/digest.h"
#include "scan/plan.h"
#include "scan/predicate.h"

enum selection_step { SELECT_ALL, SELECT_ROWS, SELECT_COLUMNS };

struct selection {
    struct refcount refs;
    const struct schema *whole; /* the snapshot's columns */
    const struct schema *shown; /* the selected ones. A nested field is a column named `a.b` */
    const struct schema *read;  /* what a scan must give; `shown` itself unless one is nested */
    const struct row_filter *filter; /* or NULL */
    struct sha256_text condition;    /* equal just for the same conditions; "" with none */
    bool has_lineage;                /* `_row_id` or its like is shown, which no file holds whole */

    /* Private. */
    const struct selection *wider;
    enum selection_step step;
    char *text;
    struct predicate *predicate; /* of this step alone */
    struct row_filter own_filter, *joined_filter;
};

const struct selection *selection_of_all(const struct schema *schema);
/*
 * One step more, by a condition or a list of columns, either of which may name only what `wider`
 * shows. `metadata` has the partition fields. EINVAL gives the position and the cause.
 */
const struct selection *selection_narrow(const struct selection *wider, enum selection_step step,
                                         const char *text, const struct metadata *metadata,
                                         struct error *err);
/* The same steps on the same fields with looser types, to read the rows of another snapshot. */
const struct selection *selection_widen_for(const struct selection *selection,
                                            const struct schema *other,
                                            const struct metadata *metadata, struct error *err);
const struct selection *selection_ref(const struct selection *selection);
void selection_unref(const struct selection *selection);
DEFINE_AUTO(selection_unref)

static inline struct scan_request selection_request(const struct selection *selection)
{
    return (struct scan_request){.columns = selection->read, .filter = selection->filter};
}

/* As fingerprint_file, with all else of the file's entry that the selected rows depend on. */
struct sha256_text selection_fingerprint_file(const struct selection *selection,
                                              const struct plan *plan, const struct data_file *file,
                                              const struct sha256_text *columns);

/* A batch of `read` in the shape of `shown`. It borrows the values. */
struct shown_batch {
    struct column batch;
    struct column *children; /* owned, or NULL */
};

struct shown_batch selection_show(const struct selection *selection, const struct column *batch);
void shown_batch_free(struct shown_batch *shown);

#endif
