/* Works out the columns of text inputs from all their rows. */
#ifndef BERGFS_FORMAT_TEXT_INFER_H
#define BERGFS_FORMAT_TEXT_INFER_H

#include "format/text/read_options.h"
#include "format/text/read_report.h"
#include "model/type.h"

struct text_input {
    const struct spool *spool;
    const char *name; /* may be NULL */
};

struct inference_request {
    const struct text_input *inputs;
    size_t count;
    const struct read_options *options;
    /* The table's columns, or NULL. One that is not text keeps its type, widened if need be, where
     * that holds the values. */
    const struct type *columns;
};

/*
 * A struct, without ids, that holds all the rows. A column that had no value is TYPE_UNKNOWN.
 * Warnings are about new columns only. Returns 1, or 0 if there were no rows.
 */
int text_infer(struct type *out, const struct inference_request *request, struct arena *arena,
               struct read_report *report, struct error *err);
/* Fails if no input that begins with `head` could make a new table. */
int text_check_start(struct slice head, const char *name, const struct read_options *options,
                     struct error *err);

#endif
