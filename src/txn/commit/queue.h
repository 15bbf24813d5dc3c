/* The commit queue, as transactions and upkeep see it. */
#ifndef BERGFS_TXN_COMMIT_QUEUE_H
#define BERGFS_TXN_COMMIT_QUEUE_H

#include "txn/commit/ticket.h"

struct table *commit_queue_table(const struct commit_queue *queue);
int64_t commit_queue_timeout_ms(const struct commit_queue *queue);
/* Waits until the ticket has a verdict. Meanwhile this thread may commit for others too. */
void commit_queue_run(struct commit_queue *queue, struct ticket *ticket);
/* Asks the orphan_keeper, if there is one. */
int commit_queue_list_kept(struct commit_queue *queue, struct strings *paths, struct error *err);

#endif
