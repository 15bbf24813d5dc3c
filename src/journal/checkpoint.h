/* Publishes the records of one journal, each exactly once. For one thread at a time. */
#ifndef BERGFS_JOURNAL_CHECKPOINT_H
#define BERGFS_JOURNAL_CHECKPOINT_H

#include "journal/journal.h"
#include "journal/wal.h"

/*
 * The property with this prefix and the journal's UUID is its mark: the last record that is folded
 * or kept as failed. It moves in the same commit as the rows, and only from the value that the
 * checkpoint started from. So an attempt whose outcome is unknown is settled by reading the mark.
 */
#define PROPERTY_JOURNAL_PREFIX "bergfs.journal."

struct checkpoint_target {
    struct table *table;
    struct commit_queue *queue;
    const struct journal_options *options;
    struct strings retired;   /* marks that the next commit removes; emptied when it has */
    VECTOR(snapshot_id) made; /* checkpoint_run adds the snapshots that it commits */
    /* Told of each record just before it is released. */
    void (*done)(void *context, const struct wal_record *record);
    void *context;
};

struct checkpoint_source {
    struct wal *wal;
    /* Records up to here are in failed/, though the mark may not say so yet. */
    int64_t kept_through;
};

/* Publishes all that the journal holds now. After a failure the rest stays in it. */
int checkpoint_run(struct checkpoint_target *target, struct checkpoint_source *source,
                   struct error *err);

#endif
