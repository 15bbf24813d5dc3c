/* The summary of a new snapshot. */
#ifndef BERGFS_TXN_COMMIT_SUMMARY_H
#define BERGFS_TXN_COMMIT_SUMMARY_H

#include "txn/draft/draft.h"

/* `removed` are the entries of the draft's source that the snapshot deletes. */
struct json *summary_build(struct draft *draft, const struct file_list *removed, struct error *err);

#endif
