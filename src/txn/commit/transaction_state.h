/*
 * A transaction on its way through attempts, and what has become of it.
 *
 *   rehearsal --> PENDING --attempt--> COMMITTED, DUPLICATE or FAILED
 *                  ^   |  \
 *                  |   v   `-- time is up, and an attempt got no answer --> UNKNOWN
 *               NEEDS_WORK                                                    |
 *                                          COMMITTED or FAILED <-- settling --'
 *
 * 1. An application sets a tentative status, which transaction_conclude makes final. After a lost
 *    race or a failure of the store it goes back to PENDING.
 * 2. An attempt that got no answer leaves its token among the doubts. While there is a doubt the
 *    transaction never ends as FAILED, and none of its files is removed.
 * 3. NEEDS_WORK takes it out of the queue for another rehearsal, and never reaches its writer.
 * 4. It belongs to the queue's leader while it is in an attempt, and to its writer otherwise.
 */
#ifndef BERGFS_TXN_COMMIT_TRANSACTION_STATE_H
#define BERGFS_TXN_COMMIT_TRANSACTION_STATE_H

#include "base/cancel.h"
#include "txn/commit/commit_token.h"

enum commit_status {
    COMMIT_PENDING,    /* to be tried (again) */
    COMMIT_NEEDS_WORK, /* see draft_may_work */
    COMMIT_COMMITTED,  /* also where there was nothing to change */
    COMMIT_JOURNALED,  /* only from the journal, in place of a transaction */
    COMMIT_DUPLICATE,
    COMMIT_FAILED,
    COMMIT_UNKNOWN, /* the error is ETIMEDOUT */
};

struct commit_result {
    enum commit_status status;
    snapshot_id snapshot; /* made, or duplicated; else NO_SNAPSHOT */
    int64_t rows;         /* written by its appends, overwrites and upserts */
    int attempts;
    struct json *details; /* more members for `results`, as from a dry run; owned */
};

/* Puts them among the details, which are made if they are NULL. */
void commit_result_set_changes(struct commit_result *result, struct row_changes changed);

struct transaction {
    struct commit_queue *queue;
    struct intent intent;
    struct cancel_token *cancel; /* its writer's, or NULL */
    int64_t deadline_ms;
    bool may_work; /* also in the queue */
    bool alone;    /* shares no attempt with others */

    struct commit_result result;
    struct error error; /* why it failed, or why its last attempt did */
    int second_looks;   /* verdicts that were put aside because the head was stale */

    /* From its last application. */
    bool refused;              /* by an action or a check of the draft, rather than by the store */
    struct commit_token token; /* zero if it changed nothing */
    struct strings files;      /* real paths of what it adds */

    VECTOR(struct commit_token) doubts;  /* attempts that may have landed */
    bool files_in_doubt;                 /* one of those did, or may have: remove no file */
    const struct table_version *version; /* that holds the commit */
};

/* Removes the files that it wrote, unless it committed or may have. */
void transaction_free(struct transaction *transaction);
DEFINE_AUTO(transaction_free)
/* Applies it to an attempt, which takes its changes if it has any, and sets a tentative verdict. */
void transaction_apply(struct transaction *transaction, struct attempt *attempt);
/* The same without building a snapshot, and with long work allowed. True if it changes the table.
 */
bool transaction_rehearse(struct transaction *transaction, const struct table_version *head);
/* Makes the tentative verdict final; `version` has the commit, or is the head that it saw. */
void transaction_conclude(struct transaction *transaction, const struct table_version *version);
/* Its last attempt may have landed. */
void transaction_add_doubt(struct transaction *transaction);
/* Looks for its doubtful attempts in a version. That may give it a verdict. */
void transaction_resolve_doubts(struct transaction *transaction,
                                const struct table_version *version);
/* Ends it with the error that it holds: as failed, or as unknown while it has doubts. */
void transaction_give_up(struct transaction *transaction);

#endif
