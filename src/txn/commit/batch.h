/* One attempt to commit some transactions with a single metadata write. */
#ifndef BERGFS_TXN_COMMIT_BATCH_H
#define BERGFS_TXN_COMMIT_BATCH_H

#include "txn/commit/transaction_state.h"

struct batch {
    struct table *table;
    bool reload;                  /* the version that the table holds is likely to be stale */
    struct built_list *last_list; /* carried from one batch to the next */
    VECTOR(struct transaction *) transactions;
    /*
     * Adds to `transactions` latecomers that began on `head`, and may wait a moment for them. False
     * if none came. NULL for a transaction that goes alone.
     */
    bool (*admit)(void *context, struct batch *batch, const struct table_version *head);
    void *admit_context;
    bool changed_table; /* set by batch_run */
};

/* Gives each transaction a verdict, or leaves it pending for another batch. PUBLISH_DONE also
 * where there was nothing to write. */
enum publish_outcome batch_run(struct batch *batch);

/* The newest version; `base` itself while that has no table and nobody else has made one. */
const struct table_version *batch_reload(struct table *table, const struct table_version *base,
                                         struct error *err);

#endif
