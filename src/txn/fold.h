/* What the journal needs of transactions, to fold many acknowledged appends into one. */
#ifndef BERGFS_TXN_FOLD_H
#define BERGFS_TXN_FOLD_H

#include "base/digest.h"
#include "txn/transaction.h"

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
/*
 * Describes the `files` of an add-files action for the current schema and spec of `version`, and
 * adds them to `out`. Fails as the action would on that version. Writes nothing.
 */
int add_files_describe(const struct table_version *version, const struct json *action,
                       struct new_files *out, struct error *err);
/* Checks the form of an action document, as transaction_add_document does. */
int document_check(const struct json *document, struct error *err);
/* The `rows` of a checked action as JSON Lines, to be ingested under DOCUMENT_ROWS_NAME. */
struct spool *document_rows(const struct json *action, struct error *err);
#define DOCUMENT_ROWS_NAME "rows.jsonl"

/* Runs, on any thread, before each application to a head. Its error is the transaction's. */
typedef int transaction_guard(void *context, const struct metadata *head, struct error *err);
void transaction_set_guard(struct transaction *transaction, transaction_guard *guard,
                           void *context);
/* Sets any property, also one under `bergfs.`, in the same commit. NULL removes it. */
void transaction_set_property(struct transaction *transaction, const char *key, const char *value);

/* Records an id with the commit, without looking whether it is taken. */
void transaction_record_id(struct transaction *transaction, const char *id,
                           const struct sha256_text *digest);

struct id_record {
    struct sha256_text digest;
    snapshot_id snapshot; /* may have expired; NO_SNAPSHOT if the transaction made none */
};

/* Whether the id is taken on a branch: in its ancestry, and not reverted. */
bool id_find(const struct metadata *metadata, const char *branch, const char *id,
             struct id_record *out);
/* For an id that is taken: 0 if it was with the same input, else EEXIST. */
int id_check_input(const char *id, const struct id_record *taken, const struct sha256_text *digest,
                   struct error *err);
/* The digests that a transaction with this one input has. */
int id_digest_rows(const struct spool *rows, struct sha256_text *out, struct error *err);
struct sha256_text id_digest_document(const struct json *document);

/* Adds real paths that remove-orphans must leave. If it fails, nothing is removed. */
typedef int orphan_keeper(void *context, struct strings *paths, struct error *err);
/* NULL takes it away, after any call that is under way. */
void commit_queue_set_keeper(struct commit_queue *queue, orphan_keeper *keeper, void *context);

#endif
