/* set-ref, drop-ref and fast-forward. */
#include "model/value_text.h"
#include "txn/actions/actions.h"
#include "txn/draft/evolution.h"

static const char *const type_names[] = {[REF_BRANCH] = "branch", [REF_TAG] = "tag"};

static struct ref *find_late_ref(const struct draft *draft, const char *name)
{
    for (size_t i = 0; i < draft->late_refs.count; i++)
        if (text_equal(draft->late_refs.items[i].name, name))
            return &draft->late_refs.items[i];
    return NULL;
}

static bool drop_late_ref(struct draft *draft, const char *name)
{
    struct ref *late = find_late_ref(draft, name);
    if (late)
        *late = draft->late_refs.items[--draft->late_refs.count];
    return late;
}

static int check_not_in_use(const struct draft *draft, const char *name, struct error *err)
{
    if (text_equal(name, draft->branch) && draft_makes_snapshot(draft))
        return error_set(err, EINVAL, "earlier actions of this transaction have changed '%s'",
                         name);
    return 0;
}

/* Whether the key means the snapshot that this transaction is about to make. */
static bool means_new_snapshot(const struct draft *draft, const struct step *step, const char *key)
{
    const char *name = scalar_text(argument(step, key));
    return draft_makes_snapshot(draft) &&
           (!name || text_equal(name, draft->branch) || find_late_ref(draft, name));
}

/* NULL stands for the snapshot that this transaction makes. */
static int point_ref(struct draft *draft, struct ref ref, const struct snapshot *target,
                     struct error *err)
{
    if (check_not_in_use(draft, ref.name, err) < 0)
        return -1;
    drop_late_ref(draft, ref.name);
    if (!target) {
        VECTOR_PUSH(&draft->late_refs, ref);
        return 0;
    }
    if (ref.type == REF_BRANCH && draft_check_snapshot_fits(draft, target, err) < 0)
        return -1;
    const struct ref *old = metadata_find_ref(draft_view(draft), ref.name);
    if (old && old->snapshot == target->id)
        return 0;
    ref.snapshot = target->id;
    if (edit_set_ref(draft_edit(draft), &ref, err) < 0)
        return -1;
    if (text_equal(ref.name, draft->branch))
        draft_follow_branch(draft);
    return 0;
}

static int describe_ref(const struct draft *draft, const struct step *step, struct ref *ref,
                        struct error *err)
{
    const char *name = argument_string(step, "name"), *type = argument_string(step, "type");
    if (check_name(name, err) < 0)
        return -1;
    if (snapshot_id_parse(slice_of(name), &(snapshot_id){0}))
        return error_set(err, EINVAL, "a ref named %s would be taken for a snapshot id", name);
    if (type && !text_equal(type, "tag") && !text_equal(type, "branch"))
        return error_set(err, EINVAL, "\"type\" must be \"tag\" or \"branch\", not %s",
                         excerpt_of(slice_of(type)).text);
    const struct ref *old = find_late_ref(draft, name);
    if (!old)
        old = metadata_find_ref(draft_view(draft), name);
    bool may_replace = !argument(step, "replace") || argument_is_true(step, "replace");
    if (old && (!may_replace || (type && !text_equal(type, type_names[old->type]))))
        return error_set(err, EEXIST, "there is already a %s '%s'", type_names[old->type], name);
    if (text_equal(name, MAIN_BRANCH))
        return error_set(err, EINVAL, "main moves only by commits, rollback and fast-forward");
    *ref = old ? *old : (struct ref){.type = text_equal(type, "branch") ? REF_BRANCH : REF_TAG};
    ref->name = name;
    return 0;
}

int action_set_ref(struct draft *draft, struct step *step, struct error *err)
{
    struct ref ref;
    if (describe_ref(draft, step, &ref, err) < 0)
        return -1;
    if (means_new_snapshot(draft, step, "snapshot"))
        return point_ref(draft, ref, NULL, err);
    /* A transaction may make the branch that it then commits to. */
    const struct snapshot *target = draft->head;
    if (!target && text_equal(ref.name, draft->branch))
        target = draft_view(draft)->current;
    if (argument(step, "snapshot"))
        target = argument_snapshot(draft, step, "snapshot", err);
    else if (!target)
        error_fill(err, ENOENT, "branch '%s' has no snapshot to name", draft->branch);
    return target ? point_ref(draft, ref, target, err) : -1;
}

int action_drop_ref(struct draft *draft, struct step *step, struct error *err)
{
    const char *name = argument_string(step, "name");
    if (check_not_in_use(draft, name, err) < 0)
        return -1;
    if (drop_late_ref(draft, name) && !metadata_find_ref(draft_view(draft), name))
        return 0;
    if (edit_remove_ref(draft_edit(draft), name, err) < 0)
        return -1;
    if (text_equal(name, draft->branch))
        draft_follow_branch(draft);
    return 0;
}

static bool leads_to(const struct metadata *view, const struct snapshot *from, snapshot_id id,
                     bool by_replaced)
{
    for (size_t left = view->snapshots.count; from && left; left--) {
        if (from->id == id)
            return true;
        from = metadata_snapshot(view, by_replaced ? from->replaced_id : from->parent_id);
    }
    return false;
}

/* A snapshot that was made before the present schema or spec would hide that change from main. */
static int check_up_to_date(const struct metadata *view, const struct snapshot *target,
                            struct error *err)
{
    if (metadata_schema_of(view, target) == view->schema ||
        (view->current && metadata_schema_of(view, view->current) != view->schema))
        return 0;
    return error_set(err, EBUSY, "snapshot %s has another schema than main; use rollback",
                     snapshot_id_text(target->id).text);
}

int action_fast_forward(struct draft *draft, struct step *step, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    const char *name = argument(step, "name") ? argument_string(step, "name") : draft->branch;
    const struct ref *old = metadata_find_ref(view, name);
    bool is_main = text_equal(name, MAIN_BRANCH);
    if (!old && !is_main)
        return error_set(err, ENOENT, "there is no branch %s", excerpt_of(slice_of(name)).text);
    if (old && old->type != REF_BRANCH)
        return error_set(err, EINVAL, "'%s' is a tag, not a branch", name);
    bool to_new = means_new_snapshot(draft, step, "to");
    const struct snapshot *target =
        to_new ? draft->head : argument_snapshot(draft, step, "to", err);
    if (!to_new && !target)
        return -1;
    if (old && !leads_to(view, target, old->snapshot, true) &&
        !leads_to(view, target, old->snapshot, false))
        return error_set(err, EBUSY, "'%s' is at snapshot %s, which %s does not descend from", name,
                         snapshot_id_text(old->snapshot).text, scalar_text(argument(step, "to")));
    if (is_main && !to_new && check_up_to_date(view, target, err) < 0)
        return -1;
    struct ref ref = old ? *old : (struct ref){.type = REF_BRANCH};
    ref.name = name;
    return point_ref(draft, ref, to_new ? NULL : target, err);
}
