/*
 * Invariants:
 * 1. A verdict is final only once its head is proved current: by the commit that builds on it, or
 *    by loading the table again. A member's verdict may rest on the members before it.
 * 2. Nothing that an attempt wrote is removed while that attempt may land.
 * 3. A transaction with doubts is applied only to a head that was searched for them.
 */
#include "txn/commit/batch.h"

#include "base/metrics.h"

#define MOST_SECOND_LOOKS 2

const struct table_version *batch_reload(struct table *table, const struct table_version *base,
                                         struct error *err)
{
    const struct table_version *version = table_reload(table, err);
    if (!version && err->code == ENOENT && !base->metadata)
        return table_version_ref(base);
    return version;
}

static const struct table_version *load_head(const struct batch *batch, struct error *err)
{
    const struct table_version *base = batch->transactions.items[0]->intent.base;
    bool reload = batch->reload;
    for (size_t i = 0; i < batch->transactions.count; i++)
        reload |= batch->transactions.items[i]->result.attempts > 0;
    const struct table_version *known = reload ? NULL : table_known(batch->table);
    return known ? known : batch_reload(batch->table, base, err);
}

/* The store failed for the whole batch. Whoever may not be the cause gets another attempt. */
static void suffer(struct transaction *transaction, const struct error *err, bool is_cause)
{
    transaction->result.status = COMMIT_PENDING;
    transaction->error = *err;
    if (err->code == EINTR || transaction->doubts.count)
        return;
    if (is_cause)
        transaction->result.status = COMMIT_FAILED;
    else
        transaction->alone = true;
}

static enum publish_outcome suffer_all(struct batch *batch, const struct error *err)
{
    for (size_t i = 0; i < batch->transactions.count; i++)
        suffer(batch->transactions.items[i], err, true);
    return PUBLISH_FAILED;
}

static void conclude(struct transaction *transaction, const struct table_version *version)
{
    if (transaction->result.status == COMMIT_FAILED &&
        (transaction->error.code == EINTR || transaction->doubts.count))
        transaction->result.status = COMMIT_PENDING;
    else
        transaction_conclude(transaction, version);
}

/* No member changed anything. */
static enum publish_outcome confirm(struct batch *batch, const struct table_version *head)
{
    struct error err;
    AUTO(table_version_unref)
    const struct table_version *newest = batch_reload(batch->table, head, &err);
    if (!newest)
        return suffer_all(batch, &err);
    bool stale = !text_equal(newest->metadata_file, head->metadata_file);
    enum publish_outcome outcome = PUBLISH_DONE;
    for (size_t i = 0; i < batch->transactions.count; i++) {
        struct transaction *transaction = batch->transactions.items[i];
        if (stale && transaction->result.status != COMMIT_NEEDS_WORK &&
            transaction->second_looks++ < MOST_SECOND_LOOKS) {
            transaction->result.status = COMMIT_PENDING;
            error_fill(&transaction->error, EBUSY, "another writer committed first");
            continue;
        }
        conclude(transaction, head);
        if (transaction->result.status == COMMIT_PENDING)
            outcome = PUBLISH_FAILED;
    }
    return outcome;
}

static enum publish_outcome publish(struct batch *batch, struct attempt *attempt,
                                    const struct table_version **committed, struct error *err)
{
    if (attempt_flush(attempt, err) < 0)
        return PUBLISH_FAILED;
    SCOPED(strings_free) struct strings written = {0};
    strings_add_all(&written, &attempt->written);
    for (size_t i = 0; i < batch->transactions.count; i++)
        strings_add_all(&written, &batch->transactions.items[i]->files);
    return table_commit(batch->table, attempt->head, attempt->edit, &written, committed, err);
}

static void discard(struct attempt *attempt)
{
    struct cancel_token *token = cancel_enter(NULL);
    table_io_discard(attempt->head->io, &attempt->written);
    cancel_enter(token);
}

static enum publish_outcome commit(struct batch *batch, struct attempt *attempt)
{
    struct error err;
    AUTO(table_version_unref) const struct table_version *committed = NULL;
    enum publish_outcome outcome = publish(batch, attempt, &committed, &err);
    if (outcome == PUBLISH_LOST || outcome == PUBLISH_FAILED)
        discard(attempt);
    for (size_t i = 0; i < batch->transactions.count; i++) {
        struct transaction *transaction = batch->transactions.items[i];
        if (transaction->result.status == COMMIT_NEEDS_WORK)
            continue;
        if (outcome == PUBLISH_DONE) {
            conclude(transaction, committed);
        } else if (outcome == PUBLISH_FAILED) {
            suffer(transaction, &err, batch->transactions.count == 1);
        } else {
            transaction->result.status = COMMIT_PENDING;
            transaction->error = err;
            if (outcome == PUBLISH_LOST)
                error_fill(&transaction->error, EBUSY, "another writer committed first");
            else if (transaction->token.text)
                transaction_add_doubt(transaction);
            transaction->alone |= outcome == PUBLISH_UNKNOWN;
        }
    }
    batch->changed_table = outcome == PUBLISH_DONE;
    if (batch->changed_table)
        metrics_add("bergfs_metadata_writes_total", 1);
    return outcome;
}

/* Of the transactions from `first` on, leaves in the batch only those that were applied. */
static void apply_transactions(struct batch *batch, size_t first, struct attempt *attempt)
{
    size_t applied = first;
    for (size_t i = first; i < batch->transactions.count; i++) {
        struct transaction *transaction = batch->transactions.items[i];
        transaction_resolve_doubts(transaction, attempt->head);
        if (transaction->result.status != COMMIT_PENDING)
            continue;
        if (transaction->result.attempts++)
            metrics_add("bergfs_commit_retries_total", 1);
        transaction_apply(transaction, attempt);
        batch->transactions.items[applied++] = transaction;
    }
    batch->transactions.count = applied;
}

/* Local files are written while latecomers are on their way; remote ones go together at the end. */
static void apply_until_complete(struct batch *batch, struct attempt *attempt)
{
    bool is_local = store_is_local(table_io_store(attempt->head->io));
    size_t applied = 0;
    do {
        apply_transactions(batch, applied, attempt);
        applied = batch->transactions.count;
        if (is_local && attempt_flush(attempt, &(struct error){0}) < 0)
            return; /* the flush before publishing decides */
    } while (batch->admit && batch->admit(batch->admit_context, batch, attempt->head));
}

enum publish_outcome batch_run(struct batch *batch)
{
    struct error err;
    AUTO(table_version_unref) const struct table_version *head = load_head(batch, &err);
    if (!head)
        return suffer_all(batch, &err);
    SCOPED(attempt_free) struct attempt attempt = {.head = head, .last_list = *batch->last_list};
    apply_until_complete(batch, &attempt);
    enum publish_outcome outcome = PUBLISH_DONE;
    if (attempt.edit)
        outcome = commit(batch, &attempt);
    else if (batch->transactions.count)
        outcome = confirm(batch, head);
    *batch->last_list = attempt.last_list;
    attempt.last_list = (struct built_list){0};
    return outcome;
}
