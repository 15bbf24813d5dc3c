/*
 * Invariants:
 * 1. A verdict is final only once its head is proved current: by the commit that builds on it, or
 *    by loading the table again. A member's verdict may rest on the members before it.
 * 2. Nothing that an attempt wrote is removed while that attempt may land.
 * 3. A ticket with doubts is applied only to a head that was searched for them.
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
    const struct table_version *base = batch->tickets.items[0]->intent->base;
    bool reload = batch->reload;
    for (size_t i = 0; i < batch->tickets.count; i++)
        reload |= batch->tickets.items[i]->attempts > 0;
    const struct table_version *known = reload ? NULL : table_known(batch->table);
    return known ? known : batch_reload(batch->table, base, err);
}

/* The store failed for the whole batch. Whoever may not be the cause gets another attempt. */
static void suffer(struct ticket *ticket, const struct error *err, bool is_cause)
{
    ticket->verdict = VERDICT_OPEN;
    ticket->error = *err;
    if (err->code == EINTR || ticket->doubts.count)
        return;
    if (is_cause)
        ticket->verdict = VERDICT_FAILED;
    else
        ticket->alone = true;
}

static enum batch_outcome suffer_all(struct batch *batch, const struct error *err)
{
    for (size_t i = 0; i < batch->tickets.count; i++)
        suffer(batch->tickets.items[i], err, true);
    return BATCH_TROUBLED;
}

static void conclude(struct ticket *ticket, const struct table_version *version)
{
    if (ticket->verdict == VERDICT_FAILED && (ticket->error.code == EINTR || ticket->doubts.count))
        ticket->verdict = VERDICT_OPEN;
    else
        ticket_conclude(ticket, version);
}

/* No member changed anything. */
static enum batch_outcome confirm(struct batch *batch, const struct table_version *head)
{
    struct error err;
    AUTO(table_version_unref)
    const struct table_version *newest = batch_reload(batch->table, head, &err);
    if (!newest)
        return suffer_all(batch, &err);
    bool stale = !text_equal(newest->metadata_file, head->metadata_file);
    enum batch_outcome outcome = BATCH_SETTLED;
    for (size_t i = 0; i < batch->tickets.count; i++) {
        struct ticket *ticket = batch->tickets.items[i];
        if (stale && ticket->verdict != VERDICT_NEEDS_WORK &&
            ticket->second_looks++ < MOST_SECOND_LOOKS) {
            ticket->verdict = VERDICT_OPEN;
            error_fill(&ticket->error, EBUSY, "another writer committed first");
            continue;
        }
        conclude(ticket, head);
        if (ticket->verdict == VERDICT_OPEN)
            outcome = BATCH_TROUBLED;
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
    for (size_t i = 0; i < batch->tickets.count; i++)
        strings_add_all(&written, &batch->tickets.items[i]->files);
    return table_commit(batch->table, attempt->head, attempt->edit, &written, committed, err);
}

static void discard(struct attempt *attempt)
{
    struct cancel_token *token = cancel_enter(NULL);
    table_io_discard(attempt->head->io, &attempt->written);
    cancel_enter(token);
}

static enum batch_outcome commit(struct batch *batch, struct attempt *attempt)
{
    struct error err;
    AUTO(table_version_unref) const struct table_version *committed = NULL;
    enum publish_outcome outcome = publish(batch, attempt, &committed, &err);
    if (outcome == PUBLISH_LOST || outcome == PUBLISH_FAILED)
        discard(attempt);
    for (size_t i = 0; i < batch->tickets.count; i++) {
        struct ticket *ticket = batch->tickets.items[i];
        if (ticket->verdict == VERDICT_NEEDS_WORK)
            continue;
        if (outcome == PUBLISH_DONE) {
            conclude(ticket, committed);
        } else if (outcome == PUBLISH_FAILED) {
            suffer(ticket, &err, batch->tickets.count == 1);
        } else {
            ticket->verdict = VERDICT_OPEN;
            ticket->error = err;
            if (outcome == PUBLISH_LOST)
                error_fill(&ticket->error, EBUSY, "another writer committed first");
            else if (ticket->mark.text)
                ticket_add_doubt(ticket);
            ticket->alone |= outcome == PUBLISH_UNKNOWN;
        }
    }
    if (outcome == PUBLISH_DONE)
        metrics_add("bergfs_metadata_writes_total", 1);
    return outcome == PUBLISH_DONE   ? BATCH_COMMITTED
           : outcome == PUBLISH_LOST ? BATCH_LOST
                                     : BATCH_TROUBLED;
}

/* Of the tickets from `first` on, leaves in the batch only those that were applied. */
static void apply_tickets(struct batch *batch, size_t first, struct attempt *attempt)
{
    size_t applied = first;
    for (size_t i = first; i < batch->tickets.count; i++) {
        struct ticket *ticket = batch->tickets.items[i];
        ticket_resolve_doubts(ticket, attempt->head);
        if (ticket->verdict != VERDICT_OPEN)
            continue;
        if (ticket->attempts++)
            metrics_add("bergfs_commit_retries_total", 1);
        ticket_apply(ticket, attempt);
        batch->tickets.items[applied++] = ticket;
    }
    batch->tickets.count = applied;
}

/* Local files are written while latecomers are on their way; remote ones go together at the end. */
static void apply_until_complete(struct batch *batch, struct attempt *attempt)
{
    bool is_local = store_is_local(table_io_store(attempt->head->io));
    size_t applied = 0;
    do {
        apply_tickets(batch, applied, attempt);
        applied = batch->tickets.count;
        if (is_local && attempt_flush(attempt, &(struct error){0}) < 0)
            return; /* the flush before publishing decides */
    } while (batch->admit && batch->admit(batch->admit_context, batch, attempt->head));
}

enum batch_outcome batch_run(struct batch *batch)
{
    struct error err;
    AUTO(table_version_unref) const struct table_version *head = load_head(batch, &err);
    if (!head)
        return suffer_all(batch, &err);
    SCOPED(attempt_free) struct attempt attempt = {.head = head, .last_list = *batch->last_list};
    apply_until_complete(batch, &attempt);
    enum batch_outcome outcome = BATCH_SETTLED;
    if (attempt.edit)
        outcome = commit(batch, &attempt);
    else if (batch->tickets.count)
        outcome = confirm(batch, head);
    *batch->last_list = attempt.last_list;
    attempt.last_list = (struct built_list){0};
    return outcome;
}
