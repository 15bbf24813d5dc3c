/* delete: after a lost race it runs again, and reads only the files that are new to it. */
#include "scan/predicate.h"
#include "txn/actions/actions.h"
#include "txn/actions/row_removal.h"

int action_delete(struct draft *draft, struct step *step, struct error *err)
{
    AUTO(predicate_free)
    struct predicate *predicate =
        predicate_parse_for(slice_of(argument_string(step, "where")), draft_view(draft)->schema,
                            draft_view(draft), err);
    if (!predicate)
        return error_wrap(err, "\"where\"");
    struct removal_filter filter = {.rows = predicate_filter(predicate)};
    SCOPED(file_list_free) struct file_list files = {0};
    if (!draft_live_files(draft, WITH_METRICS, &files, err))
        return -1;
    return row_removal_apply(step_state(step, sizeof(struct row_removal), row_removal_free), draft,
                             &files, &filter, err);
}
