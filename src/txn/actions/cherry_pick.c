/*
 * cherry-pick. The commit takes the transaction ids of the snapshots that it replays, and one more
 * for each of those. So it knows what has been picked, for just as long as the rows stand.
 */
#include "txn/actions/actions.h"
#include "txn/actions/file_replay.h"
#include "txn/draft/ids.h"

/* The snapshots to replay, newest first, and the one that they began from. */
struct stretch {
    VECTOR(const struct snapshot *) snapshots;
    const struct snapshot *start; /* NULL for an empty table */
};

static void stretch_free(struct stretch *stretch)
{
    free(stretch->snapshots.items);
}

static char *id_of_pick(const struct snapshot *snapshot)
{
    return mem_printf("cherry-pick:%s", snapshot_id_text(snapshot->id).text);
}

static bool is_taken(const struct draft *draft, const char *id)
{
    return json_get(draft->retaken_ids, id) ||
           id_find(draft_view(draft), draft->branch, id, &(struct id_record){0});
}

static bool was_picked(const struct draft *draft, const struct snapshot *snapshot)
{
    AUTO(free) char *id = id_of_pick(snapshot);
    return is_taken(draft, id);
}

static enum standing standing_of(const struct draft *draft, const struct snapshot *snapshot)
{
    return snapshot_standing(draft_view(draft), draft->source, snapshot->id);
}

static int find_single(struct stretch *stretch, const struct draft *draft,
                       const struct snapshot *snapshot, struct error *err)
{
    if (standing_of(draft, snapshot) == SNAPSHOT_STANDS || was_picked(draft, snapshot))
        return error_set(err, EBUSY, "branch '%s' already has the changes of snapshot %s",
                         draft->branch, snapshot_id_text(snapshot->id).text);
    VECTOR_PUSH(&stretch->snapshots, snapshot);
    return snapshot_predecessor(draft, snapshot, &stretch->start, err);
}

/* Back to where the branch forked, or to what was picked from it before. */
static int find_branch(struct stretch *stretch, const struct draft *draft,
                       const struct snapshot *head, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    const struct snapshot *at = head;
    size_t picked = 0;
    for (size_t left = view->snapshots.count;
         left && at && standing_of(draft, at) == SNAPSHOT_ELSEWHERE; left--) {
        const struct snapshot *parent = metadata_snapshot(view, at->parent_id);
        if (was_picked(draft, at)) {
            picked++;
        } else if (picked) {
            return error_set(
                err, EBUSY,
                "a later snapshot than %s has been picked alone; pick the others so too",
                snapshot_id_text(at->id).text);
        } else if (!parent && !snapshot_is_first(at)) {
            return error_set(err, ENOENT, "the snapshot that the branch forked from has expired");
        } else {
            VECTOR_PUSH(&stretch->snapshots, at);
            stretch->start = parent;
        }
        at = parent;
    }
    if (picked && !stretch->snapshots.count)
        return error_set(err, EBUSY, "branch '%s' already has all of its changes", draft->branch);
    return 0;
}

static int take_ids(struct draft *draft, const struct stretch *stretch, struct error *err)
{
    AUTO(json_free) struct json *ids = json_new_object();
    for (size_t i = 0; i < stretch->snapshots.count; i++) {
        const struct snapshot *snapshot = stretch->snapshots.items[i];
        AUTO(free) char *own = id_of_pick(snapshot);
        json_set_string(ids, own, sha256_of(slice_of(own)).text);
        if (snapshot_standing(draft_view(draft), stretch->snapshots.items[0], snapshot->id) ==
            SNAPSHOT_STANDS)
            ids_of_snapshot(snapshot, ids);
    }
    JSON_EACH (digest, ids) {
        if (is_taken(draft, json_key(digest)))
            return error_set(err, EBUSY, "branch '%s' already has a commit with the id '%s'",
                             draft->branch, json_key(digest));
        json_set(draft->retaken_ids, json_key(digest), json_copy(digest));
    }
    return 0;
}

int action_cherry_pick(struct draft *draft, struct step *step, struct error *err)
{
    const struct snapshot *from = argument_snapshot(draft, step, "from", err);
    if (!from)
        return -1;
    const char *name = scalar_text(argument(step, "from"));
    const struct ref *ref = snapshot_id_parse(slice_of(name), &(snapshot_id){0})
                                ? NULL
                                : metadata_find_ref(draft_view(draft), name);
    bool is_branch = ref && ref->type == REF_BRANCH;
    SCOPED(stretch_free) struct stretch stretch = {0};
    if ((is_branch ? find_branch : find_single)(&stretch, draft, from, err) < 0)
        return -1;
    if (!stretch.snapshots.count)
        return 0;
    int changed = file_replay(draft, step, stretch.start, from, ROWS_ARE_NEW, err);
    if (!changed && !is_branch)
        return error_set(err, EINVAL, "snapshot %s changed no rows",
                         snapshot_id_text(from->id).text);
    return changed <= 0 ? changed : take_ids(draft, &stretch, err);
}
