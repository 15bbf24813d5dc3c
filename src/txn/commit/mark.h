/*
 * Something unique in each commit, by which its writer can tell later whether it landed. That is
 * its manifest list, since a small snapshot id may be a rival's. A commit that makes no snapshot
 * adds a random word to the property `bergfs.marks`, which holds the last few.
 */
#ifndef BERGFS_TXN_COMMIT_MARK_H
#define BERGFS_TXN_COMMIT_MARK_H

#include "txn/draft/draft.h"

struct mark {
    snapshot_id snapshot; /* or NO_SNAPSHOT */
    char *text;           /* the manifest list, or the word */
    char *branch;
    const struct table_version *head; /* that the commit was built on */
};

/* For a draft that is otherwise complete. */
struct mark mark_draft(struct draft *draft);
/* Also accepts a zeroed mark, and leaves one. */
void mark_free(struct mark *mark);

enum mark_state {
    MARK_LANDED,
    MARK_LOST,    /* it did not land, and no longer can */
    MARK_PENDING, /* it has not landed yet; another attempt on this head would shut it out */
    MARK_HIDDEN,  /* it may have landed and been expired since: nobody can tell */
};

enum mark_state mark_look_up(const struct mark *mark, const struct table_version *version);

#endif
