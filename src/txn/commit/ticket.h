/* A transaction on its way through attempts, and what has become of it. */
#ifndef BERGFS_TXN_COMMIT_TICKET_H
#define BERGFS_TXN_COMMIT_TICKET_H

#include "base/cancel.h"
#include "txn/commit/mark.h"

enum verdict {
    VERDICT_OPEN, /* to be tried (again) */
    VERDICT_COMMITTED,
    VERDICT_DUPLICATE,
    VERDICT_FAILED,
    VERDICT_UNKNOWN,
    VERDICT_NEEDS_WORK, /* see draft_may_work */
};

struct ticket {
    struct intent *intent;
    struct cancel_token *token; /* its writer's, or NULL */
    int64_t deadline_ms;
    bool may_work; /* also in the queue */
    bool alone;    /* shares no attempt with others */

    enum verdict verdict;
    struct error error; /* why it failed, or why its last attempt did */
    int attempts;
    int second_looks; /* verdicts that were put aside because the head was stale */

    /* From its last application. */
    bool refused;     /* by an action or a check of the draft, rather than by the store */
    struct mark mark; /* zero if it changed nothing */
    snapshot_id snapshot;
    int64_t rows;
    struct json *details;
    struct strings files; /* real paths of what it adds */

    VECTOR(struct mark) doubts;          /* attempts that may have landed */
    bool files_in_doubt;                 /* one of those did, or may have: remove no file */
    const struct table_version *version; /* that holds the commit */
};

void ticket_free(struct ticket *ticket);
/* Applies it to an attempt, which takes its changes if it has any, and sets a tentative verdict. */
void ticket_apply(struct ticket *ticket, struct attempt *attempt);
/* The same without building a snapshot, and with long work allowed. True if it changes the table.
 */
bool ticket_rehearse(struct ticket *ticket, const struct table_version *head);
/* Makes the tentative verdict final; `version` has the commit, or is the head that it saw. */
void ticket_conclude(struct ticket *ticket, const struct table_version *version);
/* Its last attempt may have landed. */
void ticket_add_doubt(struct ticket *ticket);
/* Looks for its doubtful attempts in a version. That may give it a verdict. */
void ticket_resolve_doubts(struct ticket *ticket, const struct table_version *version);
/* Ends it with the error that it holds: as failed, or as unknown while it has doubts. */
void ticket_give_up(struct ticket *ticket);

#endif
