/* Row lineage for actions that replace rows by key. */
#ifndef BERGFS_TXN_ACTIONS_REPLACED_ROWS_H
#define BERGFS_TXN_ACTIONS_REPLACED_ROWS_H

#include "base/digest.h"
#include "txn/draft/draft.h"
#include "write/inherited_ids.h"
#include "write/input_keys.h"

/* Kept from one application to the next. Zero is empty. */
struct replaced_rows {
    struct sha256_text sources; /* of the files that `output` was made from */
    struct output *output;
};

/*
 * For a removal filter's `before_removal`. Where the old rows have ids, swaps the new files, which
 * the draft has added, for copies with those ids. The replacement needs only its rows and files.
 */
int replaced_rows_pass_on_ids(struct replaced_rows *state, struct draft *draft,
                              const struct input_keys *keys, struct replacement replacement,
                              struct error *err);

#endif
