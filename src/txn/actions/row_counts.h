/* The rows that go with whole files, for `results`. */
#ifndef BERGFS_TXN_ACTIONS_ROW_COUNTS_H
#define BERGFS_TXN_ACTIONS_ROW_COUNTS_H

#include "txn/draft/draft.h"

/*
 * Adds the live rows of these files of draft_plan to the draft's deleted rows. Only a file with
 * deletes is opened, and once in a transaction. If that fails, the draft's rows go uncounted.
 */
int draft_count_removed(struct draft *draft, const struct file_list *files, struct error *err);
/* The same, and removes the files. */
int draft_remove_counted(struct draft *draft, const struct file_list *files, struct error *err);

#endif
