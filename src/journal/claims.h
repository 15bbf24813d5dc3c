/* The transaction ids and files that records hold until they are published. Thread-safe. */
#ifndef BERGFS_JOURNAL_CLAIMS_H
#define BERGFS_JOURNAL_CLAIMS_H

#include "base/lock.h"
#include "base/map.h"
#include "journal/record.h"
#include "txn/transaction.h"

struct claims {
    pthread_mutex_t lock;
    pthread_cond_t settled;
    struct map ids, paths;
};

#define CLAIMS_INITIALIZER                                                                         \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER, .settled = PTHREAD_COND_INITIALIZER                     \
    }

void claims_free(struct claims *claims);

/*
 * Claims the id of a record that is about to be written, and the real paths of its files. Returns 1
 * with `snapshot` set, claiming nothing, for a duplicate; EEXIST for an id with other input or a
 * path that is claimed. After 0, call claims_settle. `table` is NULL for a recovered record.
 */
int claims_take(struct claims *claims, struct table *table, const struct record *record,
                const struct strings *paths, snapshot_id *snapshot, struct error *err);
/* Answers for the id as claims_take would, but claims nothing. */
int claims_check_id(struct claims *claims, struct table *table, const struct record *record,
                    snapshot_id *snapshot, struct error *err);
/* Keeps the claims if the record was written, and drops them if not. */
void claims_settle(struct claims *claims, const struct record *record, bool written);
/* For a record that is published or kept as failed. */
void claims_drop(struct claims *claims, const struct record *record);
void claims_list_paths(struct claims *claims, struct strings *paths);

#endif
