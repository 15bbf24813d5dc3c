/*
 * Something unique in each commit, by which its writer can tell later whether it landed. That is
 * its manifest list, since a small snapshot id may be a rival's. A commit that makes no snapshot
 * adds a random word to the property `bergfs.marks`, which holds the last few.
 */
#ifndef BERGFS_TXN_COMMIT_COMMIT_TOKEN_H
#define BERGFS_TXN_COMMIT_COMMIT_TOKEN_H

#include "txn/draft/draft.h"

struct commit_token {
    snapshot_id snapshot; /* or NO_SNAPSHOT */
    char *text;           /* the manifest list, or the word */
    char *branch;
    const struct table_version *head; /* that the commit was built on */
};

/* For a draft that is otherwise complete. */
struct commit_token commit_token_of_draft(struct draft *draft);
/* Also accepts a zeroed token, and leaves one. */
void commit_token_free(struct commit_token *token);

enum commit_token_state {
    TOKEN_LANDED,
    TOKEN_LOST,    /* it did not land, and no longer can */
    TOKEN_PENDING, /* it has not landed yet; another attempt on this head would shut it out */
    TOKEN_HIDDEN,  /* it may have landed and been expired since: nobody can tell */
};

enum commit_token_state commit_token_look_up(const struct commit_token *token,
                                             const struct table_version *version);

#endif
