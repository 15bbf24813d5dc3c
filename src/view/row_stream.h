/* The rows of many files, in order, with the next files opened ahead; and those rows as text. */
#ifndef BERGFS_VIEW_ROW_STREAM_H
#define BERGFS_VIEW_ROW_STREAM_H

#include "format/text/render.h"
#include "scan/scan.h"

/* Which rows a stream has. All of it is borrowed. */
struct row_selection {
    const struct plan *plan;
    const struct schema *schema;
    const struct file_list *files; /* of the plan */

    /*
     * Unless NULL, an entry for each of `files`: NULL, or the same file in `other_plan`, and then
     * only the rows that this other plan deletes are taken.
     */
    const struct file_list *counterparts;
    const struct plan *other_plan;

    struct slice skipped; /* a bit for each row that the above give; rows past its end are kept */
    int64_t limit;        /* 0 for none */
};

/* Sends the rows in batches of the schema's type. */
int row_stream_send(const struct row_selection *selection, struct batch_sink sink,
                    struct error *err);
/* Sends the header and the rows. Batches are rendered side by side, a few at a time. */
int row_stream_render(const struct row_selection *selection, enum row_format format,
                      struct sink sink, struct error *err);

#endif
