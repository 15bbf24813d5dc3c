#include "txn/draft/draft.h"

#include "base/cancel.h"
#include "model/extensions.h"
#include "txn/draft/evolution.h"
#include "txn/draft/ids.h"

void draft_begin(struct draft *draft, struct intent *intent, struct attempt *attempt, bool may_work)
{
    *draft = (struct draft){
        .intent = intent,
        .attempt = attempt,
        .branch = intent->options.branch ? intent->options.branch : MAIN_BRANCH,
        .may_work = may_work,
        .snapshot = NO_SNAPSHOT,
        .details = json_new_object(),
    };
    if (attempt->edit)
        draft->edit = edit_copy(attempt->edit);
    else if (attempt->head->metadata)
        draft->edit = edit_begin(attempt->head->metadata);
    else
        draft->edit = edit_begin_create(attempt->head->staged_uuid, attempt->head->location);
    if (!attempt->edit && attempt->head->is_bare && !intent->base->metadata)
        edit_resume_create(draft->edit);
    draft_follow_branch(draft);
}

void draft_free(struct draft *draft)
{
    for (size_t i = 0; i < draft->plans.count; i++)
        plan_free(draft->plans.items[i]);
    for (size_t i = 0; i < draft->versions.count; i++)
        table_version_unref(draft->versions.items[i]);
    free(draft->plans.items);
    map_free(&draft->seen_manifests);
    free(draft->versions.items);
    free(draft->late_refs.items);
    file_list_free(&draft->added);
    map_free(&draft->removed);
    map_free(&draft->new_deletes);
    strings_free(&draft->reverted);
    json_free(draft->retaken_ids);
    json_free(draft->partitions);
    json_free(draft->details);
    arena_free(&draft->arena);
    if (draft->edit)
        edit_free(draft->edit);
}

bool draft_makes_snapshot(const struct draft *draft)
{
    return draft->added.count || draft->removed.count || draft->new_deletes.count ||
           draft->reshaped || draft->rolled_back || draft->reverted.count || draft->late_refs.count;
}

bool draft_changes_table(const struct draft *draft)
{
    return !draft->is_duplicate && !draft->intent->options.dry_run &&
           (draft->edited || draft_makes_snapshot(draft));
}

const struct metadata *draft_view(const struct draft *draft)
{
    return edit_view(draft->edit);
}

struct edit *draft_edit(struct draft *draft)
{
    draft->edited = true;
    draft->version = NULL;
    draft->plan = draft->pruned_plan = NULL;
    return draft->edit;
}

void draft_follow_branch(struct draft *draft)
{
    const struct ref *ref = metadata_find_ref(draft_view(draft), draft->branch);
    draft->head = ref ? metadata_snapshot(draft_view(draft), ref->snapshot) : NULL;
    draft_start_from(draft, draft->head);
}

void draft_start_from(struct draft *draft, const struct snapshot *snapshot)
{
    const struct metadata *view = draft_view(draft);
    draft->changed.uncounted |= draft->file_changes || (draft->source && snapshot != draft->source);
    draft->source = snapshot;
    draft->plan = draft->pruned_plan = NULL;
    draft->added.count = 0;
    map_free(&draft->removed);
    map_free(&draft->new_deletes);
    draft->removed = draft->new_deletes = (struct map){0};
    strings_free(&draft->reverted);
    draft->reverted = (struct strings){0};
    json_free(draft->retaken_ids);
    draft->retaken_ids = json_new_object();
    draft->indexes_version = snapshot ? indexes_version_of(view, snapshot) : 0;
    json_free(draft->partitions);
    draft->partitions = snapshot ? declared_partitions_of(view, snapshot) : json_new_array();
}

int draft_may_work(struct draft *draft, struct error *err)
{
    if (draft->may_work)
        return 0;
    draft->needs_work = true;
    return error_set(err, EBUSY, "other writers keep changing the files that it needs");
}

int draft_must_be_first(struct draft *draft, struct error *err)
{
    if (!draft->attempt->edit)
        return 0;
    draft->needs_work = draft->needs_own_attempt = true;
    return error_set(err, EBUSY, "it cannot share a metadata write with other commits");
}

void draft_mark_dry_run(struct draft *draft)
{
    draft->dry_run = true;
    json_set(draft->details, "dry-run", json_new_bool(true));
}

static bool is_on_main(const struct draft *draft)
{
    return text_equal(draft->branch, MAIN_BRANCH);
}

static int check_table(const struct draft *draft, struct error *err)
{
    const struct table_version *head = draft->attempt->head;
    const struct metadata *base = draft->intent->base->metadata;
    if (head->read_only_reason)
        return error_set(err, EROFS, "%s", head->read_only_reason);
    if (base && (!head->metadata || !text_equal(base->table_uuid, head->metadata->table_uuid)))
        return error_set(err, EBUSY, "the table was dropped or replaced meanwhile");
    return 0;
}

static int check_branch(const struct draft *draft, struct error *err)
{
    const struct ref *ref = metadata_find_ref(draft_view(draft), draft->branch);
    if (!ref && !is_on_main(draft))
        return error_set(err, ENOENT, "there is no branch '%s'; set-ref makes one", draft->branch);
    if (ref && ref->type != REF_BRANCH)
        return error_set(err, EINVAL, "'%s' is a tag, and only a branch takes commits", ref->name);
    if (ref && !draft->head)
        return error_set(err, EIO, "branch '%s' names snapshot %s, which the table does not have",
                         ref->name, snapshot_id_text(ref->snapshot).text);
    return 0;
}

static snapshot_id head_id(const struct draft *draft)
{
    return draft->head ? draft->head->id : NO_SNAPSHOT;
}

static int check_expectation(const struct draft *draft, struct error *err)
{
    const struct intent *intent = draft->intent;
    snapshot_id head = head_id(draft);
    if (!intent->options.expected.is_set || intent->options.expected.head == head)
        return 0;
    return error_set(err, EBUSY, "expect-snapshot is %s, but the head of %s is %s",
                     intent->options.expected.head == NO_SNAPSHOT
                         ? "null"
                         : snapshot_id_text(intent->options.expected.head).text,
                     draft->branch, draft->head ? snapshot_id_text(head).text : "absent");
}

static int check_id(struct draft *draft, struct error *err)
{
    const struct intent *intent = draft->intent;
    struct id_record taken;
    if (!intent->options.id ||
        !id_find(draft_view(draft), draft->branch, intent->options.id, &taken))
        return 0;
    if (id_check_input(intent->options.id, &taken, &intent->digest, err) < 0)
        return -1;
    draft->is_duplicate = true;
    draft->snapshot = taken.snapshot;
    return 0;
}

static int apply_step(struct draft *draft, struct step *step, struct error *err)
{
    const struct action *action = step->action;
    if (cancel_check(err) < 0)
        return -1;
    if (!draft_view(draft)->schema && !(action->flags & ACTION_CREATES))
        return error_set(err, ENOENT, "there is no table here yet; create it, or append rows");
    if (!(action->flags & ACTION_UPGRADES) && edit_check_version(draft_view(draft), err) < 0)
        return -1;
    if ((action->flags & ACTION_MAIN_ONLY) && !is_on_main(draft))
        return error_set(err, EINVAL, "schemas and specs are table-wide, and change only on main");
    if ((action->flags & ACTION_ON_BRANCH) && check_branch(draft, err) < 0)
        return -1;
    size_t file_changes = draft->file_changes;
    if (action->apply(draft, step, err) < 0)
        return -1;
    if (draft->file_changes != file_changes && !(action->flags & ACTION_KEEPS_ROWS))
        draft->rows_changed = true;
    return 0;
}

size_t draft_count_steps(const struct draft *draft, bool (*test)(const struct step *step))
{
    const struct step *step = draft->step,
                      *end = draft->intent->steps.items + draft->intent->steps.count;
    while (step < end && test(step))
        step++;
    return (size_t)(step - draft->step);
}

static int apply_steps(struct draft *draft, struct error *err)
{
    const struct intent *intent = draft->intent;
    snapshot_id searched = head_id(draft);
    for (size_t i = 0; i < intent->steps.count; i++) {
        struct step *step = &intent->steps.items[i];
        /* An earlier action may have made or moved the branch, onto an ancestry that has the id. */
        if ((step->action->flags & ACTION_ON_BRANCH) && head_id(draft) != searched) {
            searched = head_id(draft);
            if (check_id(draft, err) < 0)
                return -1;
            if (draft->is_duplicate)
                return 0;
        }
        draft->step = step;
        int result = apply_step(draft, step, err);
        step = draft->step;
        i = (size_t)(step - intent->steps.items);
        if (result == 0)
            continue;
        if (intent->steps.count == 1)
            return step->arguments ? error_wrap(err, "%s", step->action->name) : -1;
        if (step->arguments)
            return error_wrap(err, "action %zu (%s)", i + 1, step->action->name);
        return step->rows.name ? error_wrap(err, "%s", step->rows.name) : -1;
    }
    return 0;
}

static void apply_properties(struct draft *draft)
{
    JSON_EACH (property, draft->intent->properties) {
        if (json_string(property))
            edit_set_property(draft_edit(draft), json_key(property), json_string(property));
        else if (metadata_property(draft_view(draft), json_key(property)))
            edit_remove_property(draft_edit(draft), json_key(property));
    }
}

int draft_apply(struct draft *draft, struct error *err)
{
    const struct intent *intent = draft->intent;
    if (intent->options.dry_run)
        draft_mark_dry_run(draft);
    if (check_table(draft, err) < 0 || check_id(draft, err) < 0)
        return -1;
    if (draft->is_duplicate)
        return 0;
    if (intent->guard && intent->guard(intent->guard_context, draft_view(draft), err) < 0)
        return -1;
    if (check_expectation(draft, err) < 0 || apply_steps(draft, err) < 0)
        return -1;
    if (draft->is_duplicate || !draft_view(draft)->schema)
        return 0;
    if (edit_check_version(draft_view(draft), err) < 0)
        return -1;
    apply_properties(draft);
    if (!draft_makes_snapshot(draft)) {
        if (!draft->dry_run)
            ids_record_without_snapshot(draft);
        return 0;
    }
    /* Only main follows the table's schema at every step. */
    return is_on_main(draft) || !draft->source
               ? 0
               : draft_check_snapshot_fits(draft, draft->source, err);
}
