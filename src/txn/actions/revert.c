/* revert: replays the way from a snapshot back to the head that it replaced. */
#include "txn/actions/actions.h"
#include "txn/actions/file_replay.h"
#include "txn/draft/ids.h"

static int check_stands(const struct draft *draft, const struct snapshot *target, struct error *err)
{
    struct snapshot_id_text id = snapshot_id_text(target->id);
    enum standing standing = snapshot_standing(draft_view(draft), draft->source, target->id);
    if (standing == SNAPSHOT_ELSEWHERE)
        return error_set(err, EBUSY, "snapshot %s was rolled back, or is not on branch '%s'",
                         id.text, draft->branch);
    if (standing == SNAPSHOT_REVERTED || strings_contain(&draft->reverted, id.text))
        return error_set(err, EBUSY, "snapshot %s has already been reverted", id.text);
    return 0;
}

int action_revert(struct draft *draft, struct step *step, struct error *err)
{
    const struct snapshot *target = argument_snapshot(draft, step, "snapshot", err);
    const struct snapshot *before;
    if (!target || check_stands(draft, target, err) < 0 ||
        snapshot_predecessor(draft, target, &before, err) < 0)
        return -1;
    int changed = file_replay(draft, step, target, before, ROWS_COME_BACK, err);
    if (changed < 0)
        return -1;
    if (!changed)
        return error_set(err, EINVAL, "snapshot %s changed no rows; rollback undoes other changes",
                         snapshot_id_text(target->id).text);
    ids_note_revert(draft, target, before);
    return 0;
}
