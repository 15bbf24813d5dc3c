#include "txn/commit/transaction_state.h"

#include "txn/commit/builder.h"
#include "write/open_files.h"

static void forget_application(struct transaction *transaction)
{
    commit_token_free(&transaction->token);
    json_free(TAKE(transaction->result.details));
    strings_free(&transaction->files);
    transaction->files = (struct strings){0};
}

static void forget_doubts(struct transaction *transaction)
{
    while (transaction->doubts.count)
        commit_token_free(&transaction->doubts.items[--transaction->doubts.count]);
}

void transaction_free(struct transaction *transaction)
{
    struct cancel_token *token = cancel_enter(NULL);
    bool committed = transaction->result.status == COMMIT_COMMITTED;
    if (!transaction->files_in_doubt && !transaction->doubts.count)
        intent_discard_files(&transaction->intent, committed ? &transaction->files : NULL);
    forget_application(transaction);
    forget_doubts(transaction);
    free(transaction->doubts.items);
    if (transaction->version)
        table_version_unref(transaction->version);
    intent_free(&transaction->intent);
    cancel_enter(token);
    free(transaction);
}

void commit_result_set_changes(struct commit_result *result, struct row_changes changed)
{
    if (!result->details)
        result->details = json_new_object();
    json_set(result->details, "added-rows",
             changed.uncounted ? json_new_null() : json_new_int(changed.added));
    json_set(result->details, "deleted-rows",
             changed.uncounted ? json_new_null() : json_new_int(changed.deleted));
}

static void take_result(struct transaction *transaction, struct draft *draft, int result)
{
    forget_application(transaction);
    transaction->result.snapshot = draft->snapshot;
    transaction->result.rows = draft->rows;
    transaction->result.details = TAKE(draft->details);
    commit_result_set_changes(&transaction->result,
                              draft->is_duplicate ? (struct row_changes){0} : draft->changed);
    if (result < 0)
        transaction->result.status = draft->needs_work ? COMMIT_NEEDS_WORK : COMMIT_FAILED;
    else
        transaction->result.status = draft->is_duplicate ? COMMIT_DUPLICATE : COMMIT_COMMITTED;
}

bool transaction_rehearse(struct transaction *transaction, const struct table_version *head)
{
    SCOPED(attempt_free) struct attempt attempt = {.head = head};
    SCOPED(draft_free) struct draft draft;
    draft_begin(&draft, &transaction->intent, &attempt, true);
    take_result(transaction, &draft, draft_apply(&draft, &transaction->error));
    return transaction->result.status == COMMIT_COMMITTED && draft_changes_table(&draft);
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

void transaction_apply(struct transaction *transaction, struct attempt *attempt)
{
    SCOPED(draft_free) struct draft draft;
    draft_begin(&draft, &transaction->intent, attempt, transaction->may_work);
    SCOPED(strings_free) struct strings files = {0};
    int result = draft_apply(&draft, &transaction->error);
    transaction->refused = result < 0;
    transaction->alone |= draft.needs_own_attempt;
    draft_list_written(&draft, &files);
    if (result == 0)
        result = check_still_there(&files, attempt->head->io, &transaction->error);
    if (result == 0 && draft_makes_snapshot(&draft))
        result = draft_build_snapshot(&draft, &transaction->error);
    take_result(transaction, &draft, result);
    if (result < 0 || !draft_changes_table(&draft))
        return;
    transaction->token = commit_token_of_draft(&draft);
    strings_add_all(&transaction->files, &files);
    if (draft.intent->options.expected.is_set)
        edit_require_ref(draft.edit, draft.branch);
    if (attempt->edit)
        edit_free(attempt->edit);
    attempt->edit = TAKE(draft.edit);
}

void transaction_conclude(struct transaction *transaction, const struct table_version *version)
{
    if (transaction->result.status == COMMIT_NEEDS_WORK)
        return;
    if (transaction->token.text) {
        forget_doubts(transaction);
    } else if (transaction->doubts.count) {
        if (transaction->result.status != COMMIT_FAILED)
            error_fill(&transaction->error, EIO, "an earlier attempt got no answer");
        transaction_give_up(transaction);
        return;
    }
    transaction->version = table_version_ref(version);
}

void transaction_add_doubt(struct transaction *transaction)
{
    VECTOR_PUSH(&transaction->doubts, transaction->token);
    transaction->token = (struct commit_token){0};
}

void transaction_resolve_doubts(struct transaction *transaction,
                                const struct table_version *version)
{
    bool hidden = false;
    for (size_t i = transaction->doubts.count; i--;) {
        struct commit_token *doubt = &transaction->doubts.items[i];
        enum commit_token_state state = commit_token_look_up(doubt, version);
        if (state == TOKEN_LANDED) {
            transaction->result.status = COMMIT_COMMITTED;
            transaction->result.snapshot = doubt->snapshot;
            transaction->files_in_doubt = true;
            transaction->version = table_version_ref(version);
            forget_doubts(transaction);
            return;
        }
        hidden |= state == TOKEN_HIDDEN;
        if (state == TOKEN_LOST) {
            commit_token_free(doubt);
            *doubt = transaction->doubts.items[--transaction->doubts.count];
        }
    }
    if (hidden) {
        error_fill(&transaction->error, EIO, "the history that would show it has been expired");
        transaction_give_up(transaction);
    }
}

void transaction_give_up(struct transaction *transaction)
{
    transaction->result.status = transaction->doubts.count ? COMMIT_UNKNOWN : COMMIT_FAILED;
    if (transaction->doubts.count) {
        transaction->error.code = ETIMEDOUT;
        error_prepend(&transaction->error, "it is not known whether the transaction committed");
    }
}
