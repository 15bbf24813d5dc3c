/*
 * Doing to a draft what leads from one snapshot's rows to another's. A data file that the two do
 * not have alike, deletes and all, must be in the draft as it is in the first, and becomes as it is
 * in the second.
 */
#ifndef BERGFS_TXN_ACTIONS_FILE_REPLAY_H
#define BERGFS_TXN_ACTIONS_FILE_REPLAY_H

#include "txn/draft/draft.h"

/*
 * What the rows that only the second snapshot has are to the draft's branch. Those from elsewhere
 * get new row ids, since the branch may have the same rows by another way.
 */
enum replayed_rows { ROWS_COME_BACK, ROWS_ARE_NEW };

/* 1, or 0 if no file differs. Either snapshot may be NULL, for no rows. Uses the step's state. */
int file_replay(struct draft *draft, struct step *step, const struct snapshot *from,
                const struct snapshot *to, enum replayed_rows added_rows, struct error *err);
/* The head that a snapshot replaced: NULL for a first one, and ENOENT if it has expired. */
int snapshot_predecessor(const struct draft *draft, const struct snapshot *snapshot,
                         const struct snapshot **out, struct error *err);

#endif
