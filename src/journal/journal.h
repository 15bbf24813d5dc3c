/* A table's write-ahead log of appends, and the checkpoints that publish it. Thread-safe. */
#ifndef BERGFS_JOURNAL_JOURNAL_H
#define BERGFS_JOURNAL_JOURNAL_H

#include "txn/transaction.h"

struct journal_options {
    const char *directory; /* this table's, under state_dir; made on first need */
    int64_t checkpoint_ms;
    /* Keeps, durably, the input of a record that can no longer apply. Failing keeps the record. */
    int (*reject)(void *context, const char *name, const struct json *options, struct spool *input,
                  const struct error *reason, struct error *err);
    void *context;
};

/* Adopts the journals in the directory that no daemon holds, and starts to publish them. */
struct journal *journal_open(struct table *table, struct commit_queue *queue,
                             const struct journal_options *options, struct error *err);
/* Checkpoints; what cannot be published is logged and stays on disk. */
void journal_close(struct journal *journal);
/* Whether records wait in the directory. Writes nothing. */
bool journal_directory_has_records(const char *directory);

struct journal_append {
    const struct table_version *base;          /* has metadata */
    const char *name, *writer;                 /* each may be NULL */
    const struct transaction_options *options; /* with a document's, and the defaults */
    /* Rows, whose ingest is taken over, or a document. */
    struct input *input;
};

/* Whether it only appends or adds files, on `main`, with options that a checkpoint can honour. */
bool journal_takes(const struct input *input, const struct transaction_options *options);
/* Returns 0 once the record is synced (COMMIT_JOURNALED), or for COMMIT_DUPLICATE. */
int journal_append(struct journal *journal, const struct journal_append *append,
                   struct commit_result *result, struct error *err);
/* ENOSPC if an input of this size would find the journal at its limit, and that cannot be mended.
 */
int journal_await_room(struct journal *journal, int64_t input_bytes, struct error *err);
/* Publishes all records acknowledged so far. Cheap when there are none. */
int journal_checkpoint(struct journal *journal, struct error *err);
/* The same before a read, but it gives up quickly while the store is down. */
void journal_checkpoint_for_read(struct journal *journal);
/* Whether it holds descriptors. One that has been idle for some seconds does not. */
bool journal_is_awake(struct journal *journal);
/* Has it publish its records and give those back, and waits for that unless it is stalled. */
void journal_rest(struct journal *journal);
bool journal_is_empty(struct journal *journal);
/* Whether the snapshot is a checkpoint of this journal. */
bool journal_made_snapshot(struct journal *journal, const struct snapshot *snapshot);

#endif
