/* delete: after a lost race it runs again, and reads only the files that are new to it. */
#include "scan/predicate.h"
#include "txn/actions/actions.h"
#include "txn/actions/row_removal.h"

int remove_rows_where(struct row_removal *removal, struct draft *draft, const struct step *step,
                      struct removal_filter filter, struct error *err)
{
    AUTO(predicate_free)
    struct predicate *predicate =
        predicate_parse_for(slice_of(argument_string(step, "where")), draft_view(draft)->schema,
                            draft_view(draft), err);
    if (!predicate)
        return error_wrap(err, "\"where\"");
    filter.rows = predicate_filter(predicate);
    filter.only_counts = step_only_counts(draft, step);
    if (filter.only_counts)
        draft_mark_dry_run(draft);
    SCOPED(file_list_free) struct file_list files = {0};
    if (!draft_live_files(draft, WITH_METRICS, &files, err))
        return -1;
    return row_removal_apply(removal, draft, &files, &filter, err);
}

int action_delete(struct draft *draft, struct step *step, struct error *err)
{
    return remove_rows_where(step_state(step, sizeof(struct row_removal), row_removal_free), draft,
                             step, (struct removal_filter){.mode = DELETE_MODE}, err);
}
