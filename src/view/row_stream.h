/* The rows of many files, in order, with the next files opened ahead; and those rows as text. */
#ifndef BERGFS_VIEW_ROW_STREAM_H
#define BERGFS_VIEW_ROW_STREAM_H

#include "format/text/render.h"
#include "scan/scan.h"
#include "view/selection.h"

/* Which rows a stream has. All of it is borrowed. */
struct row_selection {
    const struct plan *plan;
    const struct selection *selection;
    const struct file_list *files; /* of the plan */

    /*
     * Unless NULL, an entry for each of `files`: NULL, or the same file in `other_plan`, and then
     * only the rows that this other plan deletes are taken.
     */
    const struct file_list *counterparts;
    const struct plan *other_plan;

    struct slice skipped; /* a bit for each row that the above give; rows past its end are kept */
    int64_t limit;        /* 0 for none */

    /* Unless NULL, hears how many bytes each file has rendered to. */
    void (*file_rendered)(const void *context, const struct data_file *file, int64_t bytes);
    const void *context;
};

/* Turns batches of the selection's shown columns into text, on several threads at once. */
struct row_printer {
    void (*print)(const void *context, struct buffer *out, const struct column *batch);
    const void *context;
    struct slice header;
};

/* Borrows both. */
struct row_printer row_printer_of(const enum row_format *format, struct slice header);

/* Whether it reads so little that it needs no place (seats.h). */
bool row_selection_is_slight(const struct row_selection *selection);

/* Sends the rows in batches of the selection's shown columns. */
int row_stream_send(const struct row_selection *selection, struct batch_sink sink,
                    struct error *err);
/* Sends the header and the rows. It takes a place; with a seat, batches are rendered side by side.
 */
int row_stream_render(const struct row_selection *selection, struct row_printer printer,
                      struct sink sink, struct error *err);

#endif
