/* delete: after a lost race it runs again, and reads only the files that are new to it. */
#include "scan/predicate.h"
#include "txn/actions/actions.h"
#include "txn/actions/row_removal.h"

/* For `count` steps, from the one being applied on: the rows that match any of their conditions. */
static int remove_for_steps(struct row_removal *removal, struct draft *draft, size_t count,
                            struct removal_filter filter, struct error *err)
{
    AUTO(free) struct slice *conditions = mem_zalloc(count, sizeof *conditions);
    for (size_t i = 0; i < count; i++)
        conditions[i] = slice_of(argument_string(draft->step + i, "where"));
    size_t failed;
    AUTO(predicate_free)
    struct predicate *predicate = predicate_parse_any(conditions, count, draft_view(draft)->schema,
                                                      draft_view(draft), &failed, err);
    draft->step += predicate ? count - 1 : failed;
    if (!predicate)
        return error_wrap(err, "\"where\"");
    filter.rows = predicate_filter(predicate);
    filter.only_counts = step_only_counts(draft, draft->step);
    if (filter.only_counts)
        draft_mark_dry_run(draft);
    SCOPED(file_list_free) struct file_list files = {0};
    if (draft_matching_files(draft, &filter.rows, &files, err) < 0)
        return -1;
    return row_removal_apply(removal, draft, &files, &filter, err);
}

int remove_rows_where(struct row_removal *removal, struct draft *draft,
                      struct removal_filter filter, struct error *err)
{
    return remove_for_steps(removal, draft, 1, filter, err);
}

static bool is_real_delete(const struct step *step)
{
    return step->action->apply == action_delete && !argument_is_true(step, "dry-run");
}

/* Deletes that follow one another are one, so that each file is read and written once. */
int action_delete(struct draft *draft, struct step *step, struct error *err)
{
    size_t count = draft_count_steps(draft, is_real_delete);
    return remove_for_steps(step_state(step, sizeof(struct row_removal), row_removal_free), draft,
                            MAX(count, 1), (struct removal_filter){.mode = DELETE_MODE}, err);
}
