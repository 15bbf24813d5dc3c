/* Where a table's transactions wait for their turn. */
#ifndef BERGFS_TXN_COMMIT_QUEUE_H
#define BERGFS_TXN_COMMIT_QUEUE_H

#include "txn/commit/transaction_state.h"

/*
 * A table's commit queue. Transactions that wait at the same time share one metadata write.
 * Thread-safe; borrows the table. Free it only when no transaction is left.
 */
struct commit_queue *commit_queue_new(struct table *table, int64_t timeout_ms);
void commit_queue_free(struct commit_queue *queue);

struct table *commit_queue_table(const struct commit_queue *queue);
int64_t commit_queue_timeout_ms(const struct commit_queue *queue);
/* Waits until the transaction has a verdict. Meanwhile this thread may commit for others too. */
void commit_queue_run(struct commit_queue *queue, struct transaction *transaction);
/* Asks the pending_lister, if there is one. */
int commit_queue_list_pending(struct commit_queue *queue, struct strings *paths, struct error *err);

/* Adds real paths that remove-orphans must leave. If it fails, nothing is removed. */
typedef int pending_lister(void *context, struct strings *paths, struct error *err);
/* NULL takes it away, after any call that is under way. */
void commit_queue_set_pending_lister(struct commit_queue *queue, pending_lister *lister,
                                     void *context);

#endif
