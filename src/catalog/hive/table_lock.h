/*
 * The metastore's lock on a table, which every Iceberg writer holds while it compares and swaps.
 *
 * 1. The holder sends heartbeats. A lock of bergfs's that has had none for `stale_ms`, by the clock
 * of the one who waits, is a dead daemon's, and the waiter takes it away. Other programs' locks are
 *    left to the metastore's own time-out.
 * 2. So a holder proves that it still has the lock just before it changes the table.
 */
#ifndef BERGFS_CATALOG_HIVE_TABLE_LOCK_H
#define BERGFS_CATALOG_HIVE_TABLE_LOCK_H

#include "base/background_job.h"
#include "base/digest.h"
#include "catalog/hive/client.h"

/* Set the first four members and zero the others. */
struct table_lock {
    struct hive_client *client;
    const char *database, *table;
    int64_t stale_ms;
    char agent[48];
    int64_t id;
    struct background_job *heartbeats;
    bool abandoned; /* set to leave it to go stale, while a change may still be on its way */
};

/* EBUSY if others hold it for too long. Release it also after a failure. */
int table_lock_acquire(struct table_lock *lock, struct error *err);
/* EBUSY if it has been taken away. */
int table_lock_prove(const struct table_lock *lock, struct error *err);
void table_lock_release(struct table_lock *lock);

#endif
