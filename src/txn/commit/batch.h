/* One attempt to commit some transactions with a single metadata write. */
#ifndef BERGFS_TXN_COMMIT_BATCH_H
#define BERGFS_TXN_COMMIT_BATCH_H

#include "txn/commit/ticket.h"

enum batch_outcome {
    BATCH_SETTLED, /* nothing was published, and nothing stands in the way of the next one */
    BATCH_COMMITTED,
    BATCH_LOST,     /* to another writer */
    BATCH_TROUBLED, /* the store failed, or gave no answer */
};

struct batch {
    struct table *table;
    bool reload;                  /* the version that the table holds is likely to be stale */
    struct built_list *last_list; /* carried from one batch to the next */
    VECTOR(struct ticket *) tickets;
    /*
     * Adds to `tickets` latecomers that began on `head`, and may wait a moment for them. False if
     * none came. NULL for a ticket that goes alone.
     */
    bool (*admit)(void *context, struct batch *batch, const struct table_version *head);
    void *admit_context;
};

/* Gives each ticket a verdict, or leaves it open for another batch. */
enum batch_outcome batch_run(struct batch *batch);

/* The newest version; `base` itself while that has no table and nobody else has made one. */
const struct table_version *batch_reload(struct table *table, const struct table_version *base,
                                         struct error *err);

#endif
