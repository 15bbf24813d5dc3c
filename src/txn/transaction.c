/*
 * A transaction is first rehearsed on its base, outside the queue: that finds bad input and does
 * the long work. In the queue it is applied again, cheaply, to whatever the head is by then.
 */
#include "txn/transaction.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "txn/actions/actions.h"
#include "txn/commit/batch.h"
#include "txn/commit/queue.h"

/* After this many trips out of the queue, the rest of its work holds the queue, so that it ends. */
#define MOST_REHEARSALS 3

/* One of the things that a writer sent, for the digest. */
struct input {
    const struct json *document;
    const struct spool *rows;
};

struct transaction {
    struct commit_queue *queue;
    struct intent intent;
    struct ticket ticket;
    VECTOR(struct input) inputs;
};

struct transaction *transaction_new(struct commit_queue *queue, const struct table_version *base)
{
    struct transaction *transaction = NEW(struct transaction);
    transaction->queue = queue;
    transaction->intent.base = table_version_ref(base);
    transaction->intent.began_ms = clock_now_ms();
    transaction->ticket.intent = &transaction->intent;
    return transaction;
}

void transaction_free(struct transaction *transaction)
{
    if (!transaction)
        return;
    struct ticket *ticket = &transaction->ticket;
    struct cancel_token *token = cancel_enter(NULL);
    if (!ticket->files_in_doubt && !ticket->doubts.count)
        intent_discard_files(&transaction->intent,
                             ticket->verdict == VERDICT_COMMITTED ? &ticket->files : NULL);
    ticket_free(ticket);
    intent_free(&transaction->intent);
    cancel_enter(token);
    free(transaction->inputs.items);
    free(transaction);
}

void transaction_describe(struct transaction *transaction, const char *input_name,
                          const char *writer)
{
    mem_replace_text(&transaction->intent.input_name, input_name);
    mem_replace_text(&transaction->intent.writer, writer);
}

void transaction_set_id(struct transaction *transaction, const char *id)
{
    mem_replace_text(&transaction->intent.id, id);
}

void transaction_on_progress(struct transaction *transaction,
                             void (*report)(void *context, const char *progress), void *context)
{
    transaction->intent.report = report;
    transaction->intent.report_context = context;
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

int transaction_add_document(struct transaction *transaction, const struct json *document,
                             struct error *err)
{
    struct json *copy = json_copy(document);
    VECTOR_PUSH(&transaction->intent.documents, copy);
    VECTOR_PUSH(&transaction->inputs, (struct input){.document = copy});
    return intent_add_document(&transaction->intent, copy, err);
}

int transaction_add_rollback(struct transaction *transaction, struct slice line, struct error *err)
{
    AUTO(json_free) struct json *document = rollback_document(line, err);
    return document ? transaction_add_document(transaction, document, err) : -1;
}

void transaction_add_rows(struct transaction *transaction, const struct row_input *input)
{
    VECTOR_PUSH(&transaction->inputs, (struct input){.rows = input->spool});
    intent_add_rows(&transaction->intent, input);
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
    for (size_t i = 0; i < transaction->inputs.count; i++) {
        const struct input *input = &transaction->inputs.items[i];
        if (input->document)
            intent->digest = id_digest_document(input->document);
        else if (id_digest_rows(input->rows, &intent->digest, err) < 0)
            return -1;
        buffer_add_text(&all, intent->digest.text);
    }
    if (transaction->inputs.count != 1)
        intent->digest = sha256_of(buffer_slice(&all));
    transaction_record_id(transaction, intent->id, &intent->digest);
    return 0;
}

/*
 * True if there is something to commit. Any other verdict is final, once a reload has shown that it
 * did not come from a stale head. A failure gets one more look: upkeep may have removed a file.
 */
static bool rehearse(struct transaction *transaction)
{
    struct ticket *ticket = &transaction->ticket;
    AUTO(table_version_unref)
    const struct table_version *head = table_version_ref(transaction->intent.base);
    for (int looks = 1; !ticket_rehearse(ticket, head); looks++) {
        bool failed = ticket->verdict == VERDICT_FAILED;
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
                ticket->error = err;
                ticket_give_up(ticket);
            }
        }
        if (!stale) {
            ticket_conclude(ticket, head);
            return false;
        }
    }
    return true;
}

static void run(struct transaction *transaction)
{
    struct ticket *ticket = &transaction->ticket;
    if (!rehearse(transaction))
        return;
    ticket->deadline_ms = clock_monotonic_ms() + commit_queue_timeout_ms(transaction->queue);
    for (int rehearsals = 1;; rehearsals++) {
        ticket->may_work = rehearsals >= MOST_REHEARSALS;
        commit_queue_run(transaction->queue, ticket);
        if (ticket->verdict != VERDICT_NEEDS_WORK)
            return;
        /* Its failures are left for the queue to find again, on a head that it can trust. */
        AUTO(table_version_unref)
        const struct table_version *head = table_known(commit_queue_table(transaction->queue));
        if (head)
            ticket_rehearse(ticket, head);
    }
}

/* The commit stands whatever happens here, so a failure is only reported. */
static void finish_steps(struct transaction *transaction)
{
    struct ticket *ticket = &transaction->ticket;
    struct aftermath aftermath = {&transaction->intent, transaction->queue, ticket->version,
                                  ticket->details};
    for (size_t i = 0; i < transaction->intent.steps.count; i++) {
        struct step *step = &transaction->intent.steps.items[i];
        struct error err;
        if (!step->action->finish || step->action->finish(&aftermath, step, &err) == 0)
            continue;
        error_prepend(&err, "%s did not remove all that it could", step->action->name);
        log_failure(ticket->version->location, &err);
        if (ticket->mark.text || ticket->files_in_doubt) {
            json_set_string(ticket->details, "warning", err.message);
        } else {
            ticket->verdict = VERDICT_FAILED;
            ticket->error = err;
        }
    }
}

/* What the rehearsal accepted and the queue refuses has been changed by another commit. */
static int report_failure(struct transaction *transaction, struct error *err)
{
    *err = transaction->ticket.error;
    if (transaction->ticket.refused && transaction->ticket.version && !transaction->intent.guard &&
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
    static const struct {
        enum commit_status status;
        const char *metric;
    } outcomes[] = {
        [VERDICT_COMMITTED] = {COMMIT_COMMITTED, "bergfs_commits_total"},
        [VERDICT_DUPLICATE] = {COMMIT_DUPLICATE, "bergfs_commit_duplicates_total"},
        [VERDICT_FAILED] = {COMMIT_FAILED, "bergfs_commit_failures_total"},
        [VERDICT_UNKNOWN] = {COMMIT_UNKNOWN, "bergfs_commit_unknowns_total"},
    };
    struct ticket *ticket = &transaction->ticket;
    if (ticket->verdict == VERDICT_COMMITTED)
        finish_steps(transaction);
    bool succeeded = ticket->verdict == VERDICT_COMMITTED || ticket->verdict == VERDICT_DUPLICATE;
    metrics_add(outcomes[ticket->verdict].metric, 1);
    result->status = outcomes[ticket->verdict].status;
    result->snapshot = succeeded ? ticket->snapshot : NO_SNAPSHOT;
    result->rows = ticket->verdict == VERDICT_COMMITTED ? ticket->rows : 0;
    result->attempts = MAX(ticket->attempts, 1);
    if (!succeeded)
        return report_failure(transaction, err);
    if (json_count(ticket->details) && !result->details)
        result->details = TAKE(ticket->details);
    return 0;
}

int transaction_commit(struct transaction *transaction, struct commit_result *result,
                       struct error *err)
{
    struct ticket *ticket = &transaction->ticket;
    ticket->token = cancel_current();
    if (transaction->intent.id && digest_inputs(transaction, &ticket->error) < 0)
        ticket_give_up(ticket);
    else
        run(transaction);
    return report(transaction, result, err);
}

void transaction_settle(struct transaction *transaction, struct commit_result *result,
                        struct error *err)
{
    struct ticket *ticket = &transaction->ticket;
    if (ticket->verdict != VERDICT_UNKNOWN)
        return;
    AUTO(table_version_unref)
    const struct table_version *head = batch_reload(commit_queue_table(transaction->queue),
                                                    transaction->intent.base, &(struct error){0});
    if (head)
        ticket_resolve_doubts(ticket, head);
    if (ticket->verdict == VERDICT_UNKNOWN && !ticket->doubts.count) {
        ticket->verdict = VERDICT_FAILED;
        error_fill(&ticket->error, EIO, "its commit got no answer, and has turned out not to land");
    }
    if (ticket->verdict == VERDICT_UNKNOWN)
        *err = ticket->error;
    else
        report(transaction, result, err);
}
