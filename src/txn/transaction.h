/* A transaction: actions that apply in order, all or none, and make at most one snapshot. */
#ifndef BERGFS_TXN_TRANSACTION_H
#define BERGFS_TXN_TRANSACTION_H

#include "catalog/table.h"
#include "txn/ingest/ingest.h"

/*
 * A table's commit queue. Transactions that wait at the same time share one metadata write.
 * Thread-safe; borrows the table. Free it only when no transaction is left.
 */
struct commit_queue *commit_queue_new(struct table *table, int64_t timeout_ms);
void commit_queue_free(struct commit_queue *queue);

/*
 * `base` is the version that the writer saw when it began (table_commit_base); conflicts are judged
 * from there. Build the transaction, then commit it once. For one thread at a time.
 */
struct transaction *transaction_new(struct commit_queue *queue, const struct table_version *base);
/* Removes the files that it wrote, unless it committed or may have. */
void transaction_free(struct transaction *transaction);
DEFINE_AUTO(transaction_free)

/* For the summary; both are copied, and either may be NULL. */
void transaction_describe(struct transaction *transaction, const char *input_name,
                          const char *writer);
/* As a document's "id". The transaction works out the digest of its input itself. */
void transaction_set_id(struct transaction *transaction, const char *id);
/* Called, on any thread, while upkeep runs, with a sentence such as "removed 40 of 900 files". */
void transaction_on_progress(struct transaction *transaction,
                             void (*report)(void *context, const char *progress), void *context);

/* An action document; its form is checked here. May be called for several. */
int transaction_add_document(struct transaction *transaction, const struct json *document,
                             struct error *err);
/* The line written to commit/rollback. */
int transaction_add_rollback(struct transaction *transaction, struct slice line, struct error *err);

enum row_action { ROWS_APPEND, ROWS_OVERWRITE, ROWS_UPSERT };

struct row_input {
    enum row_action action;
    struct spool *spool; /* complete by the commit; gets a reference of its own */
    const char *name;    /* or NULL */
    /* Unless NULL: has followed the spool with the schema and spec of `base`. Taken over. */
    struct ingest *ingest;
    /* For ROWS_OVERWRITE: the snapshot whose data must be unchanged; NO_SNAPSHOT for that of
     * `base`. */
    snapshot_id since;
};

void transaction_add_rows(struct transaction *transaction, const struct row_input *input);

enum commit_status {
    COMMIT_COMMITTED, /* also where there was nothing to change */
    COMMIT_JOURNALED,
    COMMIT_DUPLICATE,
    COMMIT_FAILED,
    COMMIT_UNKNOWN, /* the error is ETIMEDOUT */
};

/* Zero before the call. */
struct commit_result {
    enum commit_status status;
    snapshot_id snapshot; /* made, or duplicated; else NO_SNAPSHOT */
    int64_t rows;         /* written by its appends, overwrites and upserts */
    int attempts;
    struct json *details; /* more members for `results`, as from a dry run; the caller frees it */
};

/* Returns 0 when committed or a duplicate; `result` is filled in either way. */
int transaction_commit(struct transaction *transaction, struct commit_result *result,
                       struct error *err);
/* After COMMIT_UNKNOWN: reloads the table once and updates `result` if that settles it. */
void transaction_settle(struct transaction *transaction, struct commit_result *result,
                        struct error *err);

#endif
