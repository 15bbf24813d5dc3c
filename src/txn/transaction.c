/*
 * A transaction is first rehearsed on its base, outside the queue: that finds bad input and does
 * the long work. In the queue it is applied again, cheaply, to whatever the head is by then.
 */
#include "txn/transaction.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "catalog/metadata_file.h"
#include "txn/actions/actions.h"
#include "txn/commit/batch.h"
#include "txn/commit/queue.h"

/* After this many trips out of the queue, the rest of its work holds the queue, so that it ends. */
#define MOST_REHEARSALS 3
#define LARGE_EXPIRY 100 /* snapshots */
/* Longer than a step of the store's file times. */
#define LOCAL_TICK_MS 20
#define REMOTE_TICK_MS 2000

struct transaction *transaction_new(struct commit_queue *queue, const struct table_version *base)
{
    struct transaction *transaction = NEW(struct transaction);
    transaction->queue = queue;
    transaction->intent.table = queue ? commit_queue_table(queue) : NULL;
    transaction->intent.base = table_version_ref(base);
    transaction->intent.began_ms = clock_now_ms();
    return transaction;
}

void transaction_describe(struct transaction *transaction, const char *input_name,
                          const char *writer)
{
    mem_replace_text(&transaction->intent.input_name, input_name);
    mem_replace_text(&transaction->intent.writer, writer);
}

int transaction_set_options(struct transaction *transaction, const struct json *options,
                            struct error *err)
{
    return transaction_options_add(&transaction->intent.options, options, err);
}

void transaction_on_progress(struct transaction *transaction,
                             void (*report)(void *context, const char *progress), void *context)
{
    transaction->intent.progress = (struct progress){report, context};
}

void transaction_set_host(struct transaction *transaction, struct table_host host)
{
    transaction->intent.host = host;
}

void transaction_set_guard(struct transaction *transaction, transaction_guard *guard, void *context)
{
    transaction->intent.guard = guard;
    transaction->intent.guard_context = context;
}

static void set_member(struct json **object, const char *key, const char *text)
{
    if (!*object)
        *object = json_new_object();
    json_set(*object, key, text ? json_new_string(text) : json_new_null());
}

void transaction_set_property(struct transaction *transaction, const char *key, const char *value)
{
    set_member(&transaction->intent.properties, key, value);
}

void transaction_record_id(struct transaction *transaction, const char *id,
                           const struct sha256_text *digest)
{
    set_member(&transaction->intent.recorded_ids, id, digest->text);
}

int transaction_add_input(struct transaction *transaction, struct input *input, struct error *err)
{
    return intent_add_input(&transaction->intent, input, err);
}

void transaction_add_written(struct transaction *transaction, const struct new_files *files,
                             const struct schema *schema)
{
    intent_add_files(&transaction->intent, files, schema, false);
}

void transaction_add_described(struct transaction *transaction, const struct new_files *files,
                               const struct schema *schema)
{
    intent_add_files(&transaction->intent, files, schema, true);
}

static int digest_inputs(struct transaction *transaction, struct error *err)
{
    struct intent *intent = &transaction->intent;
    SCOPED(buffer_free) struct buffer all = {0};
    for (size_t i = 0; i < intent->inputs.count; i++) {
        const struct input *input = &intent->inputs.items[i];
        if (input->document)
            intent->digest = id_digest_document(input->document);
        else if (id_digest_rows(input->spool, &intent->digest, err) < 0)
            return -1;
        buffer_add_text(&all, intent->digest.text);
    }
    if (intent->inputs.count != 1)
        intent->digest = sha256_of(buffer_slice(&all));
    transaction_record_id(transaction, intent->options.id, &intent->digest);
    return 0;
}

/*
 * True if there is something to commit. Any other verdict is final, once a reload has shown that it
 * did not come from a stale head. A failure gets one more look: upkeep may have removed a file.
 */
static bool rehearse(struct transaction *transaction)
{
    AUTO(table_version_unref)
    const struct table_version *head = table_version_ref(transaction->intent.base);
    for (int looks = 1; !transaction_rehearse(transaction, head); looks++) {
        bool failed = transaction->result.status == COMMIT_FAILED;
        bool stale = false;
        if (looks <= (failed ? 2 : 1)) {
            struct error err;
            const struct table_version *newest =
                batch_reload(commit_queue_table(transaction->queue), head, &err);
            if (newest) {
                stale = !text_equal(newest->metadata_file, head->metadata_file);
                table_version_unref(head);
                head = newest;
            } else if (!failed) {
                transaction->error = err;
                transaction_give_up(transaction);
            }
        }
        if (!stale) {
            transaction_conclude(transaction, head);
            return false;
        }
    }
    return true;
}

static void run(struct transaction *transaction)
{
    if (!rehearse(transaction))
        return;
    transaction->deadline_ms = clock_monotonic_ms() + commit_queue_timeout_ms(transaction->queue);
    for (int rehearsals = 1;; rehearsals++) {
        transaction->may_work = rehearsals >= MOST_REHEARSALS;
        commit_queue_run(transaction->queue, transaction);
        if (transaction->result.status != COMMIT_NEEDS_WORK)
            return;
        /* Its failures are left for the queue to find again, on a head that it can trust. */
        AUTO(table_version_unref)
        const struct table_version *head = table_known(commit_queue_table(transaction->queue));
        if (head)
            transaction_rehearse(transaction, head);
    }
}

/* The commit stands whatever happens here, so a failure is only reported. */
static void finish_steps(struct transaction *transaction)
{
    struct aftermath aftermath = {&transaction->intent, transaction->queue, transaction->version,
                                  transaction->result.details};
    for (size_t i = 0; i < transaction->intent.steps.count; i++) {
        struct step *step = &transaction->intent.steps.items[i];
        struct error err;
        if (!step->action->finish || step->action->finish(&aftermath, step, &err) == 0)
            continue;
        error_prepend(
            &err, "%s%s", step->action->name,
            step->action->flags & ACTION_ONLY_FINISHES ? "" : " did not remove all that it could");
        log_failure(transaction->version->location, &err);
        if (transaction->token.text || transaction->files_in_doubt) {
            json_set_string(transaction->result.details, "warning", err.message);
        } else {
            bool is_unknown = err.code == ETIMEDOUT && step->action->flags & ACTION_ONLY_FINISHES;
            transaction->result.status = is_unknown ? COMMIT_UNKNOWN : COMMIT_FAILED;
            transaction->error = err;
        }
    }
}

/*
 * After a large expiry the old metadata files, each with the whole history, far outweigh the table.
 * A commit always keeps the file before its own, so it takes one more to drop them all.
 */
static void drop_old_metadata(const struct transaction *expiry)
{
    const struct table_version *version = expiry->version;
    int64_t expired = 0;
    json_int64(json_get(expiry->result.details, "expired-snapshots"), &expired);
    if (expired < LARGE_EXPIRY || !expiry->token.text ||
        expired < (int64_t)version->metadata->snapshots.count ||
        json_get(expiry->result.details, "dry-run") ||
        !metadata_deletes_old_files(version->metadata))
        return;
    AUTO(transaction_free) struct transaction *next = transaction_new(expiry->queue, version);
    AUTO(free) char *from = mem_printf("%lld", (long long)version->metadata->last_updated_ms);
    transaction_set_property(next, PROPERTY_METADATA_LOG_FROM, from);
    next->cancel = expiry->cancel;
    /* A stalled writer may create a deleted file again, and only its time tells the two apart. */
    bool is_local = store_is_local(table_io_store(version->io));
    if (cancel_sleep_ms(is_local ? LOCAL_TICK_MS : REMOTE_TICK_MS, &next->error) == 0)
        run(next);
    if (next->result.status != COMMIT_COMMITTED)
        log_warning("%s: old metadata files stay: %s", version->location, next->error.message);
}

/* What the rehearsal accepted and the queue refuses has been changed by another commit. */
static int report_failure(struct transaction *transaction, struct error *err)
{
    *err = transaction->error;
    if (transaction->refused && transaction->version && !transaction->intent.guard &&
        (err->code == EINVAL || err->code == ENOENT)) {
        err->code = EBUSY;
        error_prepend(err, "another commit came first");
    }
    if (err->code == EBUSY)
        metrics_add("bergfs_commit_conflicts_total", 1);
    return -1;
}

static int report(struct transaction *transaction, struct commit_result *result, struct error *err)
{
    static const char *const counters[] = {
        [COMMIT_COMMITTED] = "bergfs_commits_total",
        [COMMIT_DUPLICATE] = "bergfs_commit_duplicates_total",
        [COMMIT_FAILED] = "bergfs_commit_failures_total",
        [COMMIT_UNKNOWN] = "bergfs_commit_unknowns_total",
    };
    const struct commit_result *own = &transaction->result;
    if (own->status == COMMIT_COMMITTED)
        finish_steps(transaction);
    if (own->status == COMMIT_COMMITTED)
        drop_old_metadata(transaction);
    bool succeeded = own->status == COMMIT_COMMITTED || own->status == COMMIT_DUPLICATE;
    metrics_add(counters[own->status], 1);
    result->status = own->status;
    result->snapshot = succeeded ? own->snapshot : NO_SNAPSHOT;
    result->rows = own->status == COMMIT_COMMITTED ? own->rows : 0;
    result->attempts = MAX(own->attempts, 1);
    if (!succeeded)
        return report_failure(transaction, err);
    if (json_count(transaction->result.details) && !result->details)
        result->details = TAKE(transaction->result.details);
    return 0;
}

int transaction_commit(struct transaction *transaction, struct commit_result *result,
                       struct error *err)
{
    transaction->cancel = cancel_current();
    if (intent_settle_options(&transaction->intent, &transaction->error) < 0 ||
        (transaction->intent.options.id && digest_inputs(transaction, &transaction->error) < 0))
        transaction_give_up(transaction);
    else
        run(transaction);
    return report(transaction, result, err);
}

bool transaction_can_settle(const struct transaction *transaction)
{
    return transaction->doubts.count;
}

void transaction_settle(struct transaction *transaction, struct commit_result *result,
                        struct error *err)
{
    if (transaction->result.status != COMMIT_UNKNOWN)
        return;
    AUTO(table_version_unref)
    const struct table_version *head = batch_reload(commit_queue_table(transaction->queue),
                                                    transaction->intent.base, &(struct error){0});
    if (head)
        transaction_resolve_doubts(transaction, head);
    if (transaction->result.status == COMMIT_UNKNOWN && !transaction->doubts.count) {
        transaction->result.status = COMMIT_FAILED;
        error_fill(&transaction->error, EIO,
                   "its commit got no answer, and has turned out not to land");
    }
    if (transaction->result.status == COMMIT_UNKNOWN)
        *err = transaction->error;
    else
        report(transaction, result, err);
}
