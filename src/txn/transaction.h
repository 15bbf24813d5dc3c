/* A transaction: actions that apply in order, all or none, and make at most one snapshot. */
#ifndef BERGFS_TXN_TRANSACTION_H
#define BERGFS_TXN_TRANSACTION_H

#include "txn/commit/queue.h"
#include "txn/draft/ids.h"

/*
 * `base` is the version that the writer saw when it began (table_commit_base); conflicts are judged
 * from there. Build the transaction, then commit it once. For one thread at a time.
 */
struct transaction *transaction_new(struct commit_queue *queue, const struct table_version *base);

/* For the summary; both are copied, and either may be NULL. */
void transaction_describe(struct transaction *transaction, const char *input_name,
                          const char *writer);
/* Adds options (txn/draft/options.h) to those of its documents. `options` may be NULL. */
int transaction_set_options(struct transaction *transaction, const struct json *options,
                            struct error *err);
/* Called, on any thread, while upkeep runs, with a sentence such as "removed 40 of 900 files". */
void transaction_on_progress(struct transaction *transaction,
                             void (*report)(void *context, const char *progress), void *context);

/* Needed before a document is added. */
void transaction_set_host(struct transaction *transaction, struct table_host host);
/* Of a decided role; a document's form is checked here. Takes over its ingest, and no more. */
int transaction_add_input(struct transaction *transaction, struct input *input, struct error *err);

/* For the journal, which folds many appends into one. */

/*
 * Appends files that are already written, for this schema and with spec ids that the table has.
 * `files` is borrowed until the transaction is freed, and none of them is ever removed. The commit
 * fails with EINVAL or EBUSY if the table's schema can no longer take them.
 */
void transaction_add_written(struct transaction *transaction, const struct new_files *files,
                             const struct schema *schema);
/* As transaction_add_written, for files from add_files_describe: a live path is EEXIST. */
void transaction_add_described(struct transaction *transaction, const struct new_files *files,
                               const struct schema *schema);
void transaction_set_guard(struct transaction *transaction, transaction_guard *guard,
                           void *context);
/* Sets any property, also one under `bergfs.`, in the same commit. NULL removes it. */
void transaction_set_property(struct transaction *transaction, const char *key, const char *value);

/* Records an id with the commit, without looking whether it is taken. */
void transaction_record_id(struct transaction *transaction, const char *id,
                           const struct sha256_text *digest);

/* Returns 0 when committed or a duplicate; `result`, zero before, is filled in either way. */
int transaction_commit(struct transaction *transaction, struct commit_result *result,
                       struct error *err);
/* After COMMIT_UNKNOWN: whether the table can show how it ended. A drop leaves no token. */
bool transaction_can_settle(const struct transaction *transaction);
/* After COMMIT_UNKNOWN: reloads the table once and updates `result` if that settles it. */
void transaction_settle(struct transaction *transaction, struct commit_result *result,
                        struct error *err);

#endif
