#include "txn/commit/ticket.h"

#include "txn/commit/builder.h"
#include "txn/ingest/open_files.h"

static void forget_application(struct ticket *ticket)
{
    mark_free(&ticket->mark);
    json_free(TAKE(ticket->details));
    strings_free(&ticket->files);
    ticket->files = (struct strings){0};
}

static void forget_doubts(struct ticket *ticket)
{
    while (ticket->doubts.count)
        mark_free(&ticket->doubts.items[--ticket->doubts.count]);
}

void ticket_free(struct ticket *ticket)
{
    forget_application(ticket);
    forget_doubts(ticket);
    free(ticket->doubts.items);
    if (ticket->version)
        table_version_unref(ticket->version);
}

static void take_result(struct ticket *ticket, struct draft *draft, int result)
{
    forget_application(ticket);
    ticket->snapshot = draft->snapshot;
    ticket->rows = draft->rows;
    ticket->details = TAKE(draft->details);
    if (result < 0)
        ticket->verdict = draft->needs_work ? VERDICT_NEEDS_WORK : VERDICT_FAILED;
    else
        ticket->verdict = draft->is_duplicate ? VERDICT_DUPLICATE : VERDICT_COMMITTED;
}

bool ticket_rehearse(struct ticket *ticket, const struct table_version *head)
{
    SCOPED(attempt_free) struct attempt attempt = {.head = head};
    SCOPED(draft_free) struct draft draft;
    draft_begin(&draft, ticket->intent, &attempt, true);
    take_result(ticket, &draft, draft_apply(&draft, &ticket->error));
    return ticket->verdict == VERDICT_COMMITTED && draft_changes_table(&draft);
}

static int check_still_there(const struct strings *files, struct table_io *io, struct error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        struct store_entry entry;
        if (open_files_at_risk(files->items[i]) &&
            store_stat(table_io_store(io), files->items[i], &entry, err) < 0)
            return error_wrap(err, "it was open for long, and may have lost a file to upkeep");
    }
    return 0;
}

void ticket_apply(struct ticket *ticket, struct attempt *attempt)
{
    SCOPED(draft_free) struct draft draft;
    draft_begin(&draft, ticket->intent, attempt, ticket->may_work);
    SCOPED(strings_free) struct strings files = {0};
    int result = draft_apply(&draft, &ticket->error);
    ticket->refused = result < 0;
    draft_list_written(&draft, &files);
    if (result == 0)
        result = check_still_there(&files, attempt->head->io, &ticket->error);
    if (result == 0 && draft_makes_snapshot(&draft))
        result = draft_build_snapshot(&draft, &ticket->error);
    take_result(ticket, &draft, result);
    if (result < 0 || !draft_changes_table(&draft))
        return;
    ticket->mark = mark_draft(&draft);
    strings_add_all(&ticket->files, &files);
    if (draft.intent->has_expectation)
        edit_require_ref(draft.edit, draft.branch);
    if (attempt->edit)
        edit_free(attempt->edit);
    attempt->edit = TAKE(draft.edit);
}

void ticket_conclude(struct ticket *ticket, const struct table_version *version)
{
    if (ticket->verdict == VERDICT_NEEDS_WORK)
        return;
    if (ticket->mark.text) {
        forget_doubts(ticket);
    } else if (ticket->doubts.count) {
        if (ticket->verdict != VERDICT_FAILED)
            error_fill(&ticket->error, EIO, "an earlier attempt got no answer");
        ticket_give_up(ticket);
        return;
    }
    ticket->version = table_version_ref(version);
}

void ticket_add_doubt(struct ticket *ticket)
{
    VECTOR_PUSH(&ticket->doubts, ticket->mark);
    ticket->mark = (struct mark){0};
}

void ticket_resolve_doubts(struct ticket *ticket, const struct table_version *version)
{
    bool hidden = false;
    for (size_t i = ticket->doubts.count; i--;) {
        struct mark *doubt = &ticket->doubts.items[i];
        enum mark_state state = mark_look_up(doubt, version);
        if (state == MARK_LANDED) {
            ticket->verdict = VERDICT_COMMITTED;
            ticket->snapshot = doubt->snapshot;
            ticket->files_in_doubt = true;
            ticket->version = table_version_ref(version);
            forget_doubts(ticket);
            return;
        }
        hidden |= state == MARK_HIDDEN;
        if (state == MARK_LOST) {
            mark_free(doubt);
            *doubt = ticket->doubts.items[--ticket->doubts.count];
        }
    }
    if (hidden) {
        error_fill(&ticket->error, EIO, "the history that would show it has been expired");
        ticket_give_up(ticket);
    }
}

void ticket_give_up(struct ticket *ticket)
{
    ticket->verdict = ticket->doubts.count ? VERDICT_UNKNOWN : VERDICT_FAILED;
    if (ticket->doubts.count) {
        ticket->error.code = ETIMEDOUT;
        error_prepend(&ticket->error, "it is not known whether the transaction committed");
    }
}
