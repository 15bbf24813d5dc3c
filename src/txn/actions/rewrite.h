/* Copying live rows of data files into new ones, a few files at a time. */
#ifndef BERGFS_TXN_ACTIONS_REWRITE_H
#define BERGFS_TXN_ACTIONS_REWRITE_H

#include "txn/draft/draft.h"

struct rewrite {
    struct file_list sources;
    /* Unless NULL: a bit for each live row of the one source, set where it is to be left out. */
    const struct buffer *dropped;
    struct output *output; /* from draft_new_output */
};

/* `plan` has the deletes that apply to the sources. Reports progress under `verb`. */
int rewrite_all(struct draft *draft, const struct plan *plan, const struct rewrite *rewrites,
                size_t count, const char *verb, struct error *err);

#endif
