/* What can be done with rows while they arrive, when a shell still hears of a failure. */
#ifndef BERGFS_TXN_ARRIVAL_H
#define BERGFS_TXN_ARRIVAL_H

#include "catalog/table.h"
#include "txn/draft/input.h"
#include "txn/draft/options.h"

/* In all of these the options have their defaults, and outlive the input's ingest. */

/* Fails if the transaction would, whatever its rows are. */
int arrival_check_target(const struct table_version *base, const struct input *input,
                         const struct transaction_options *options, struct error *err);
/* Gives the input an ingest, unless its rows can be read only once they are all there. */
void arrival_follow(const struct table_version *base, struct input *input,
                    const struct transaction_options *options);
/* A new table has no schema to check rows against, but some input fits none. `added` is new. */
int arrival_check_start(const struct input *input, size_t added,
                        const struct transaction_options *options, struct error *err);

#endif
