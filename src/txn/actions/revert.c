/*
 * revert. A commit touched a data file if it added it, removed it, or changed the deletes that
 * apply to it. Each such file must still be as the commit left it, and is put back as it was
 * before.
 */
#include "model/lineage.h"
#include "txn/actions/actions.h"
#include "txn/draft/ids.h"
#include "write/rewrite.h"
#include "write/row_versions.h"

/* The data files of one state of the table. */
struct state {
    const struct plan *plan;
    struct file_list files;
    struct map by_path; /* -> struct entry */
};

struct entry {
    const struct data_file *file;
    struct slice rows; /* by draft_add_rows_key */
};

struct states {
    struct state before, after, now;
    struct file_list to_restore; /* of `before` */
    struct file_list undone;     /* of `after` */
};

/* The files that bring rows back. */
struct restoration {
    const struct schema *schema; /* the table's when they were written; NULL until then */
    snapshot_id snapshot;
    struct output *copies, *rewritten;
};

static void restoration_free(void *state)
{
    schema_unref(((struct restoration *)state)->schema);
}

static void states_free(struct states *states)
{
    struct state *all[] = {&states->before, &states->after, &states->now};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        file_list_free(&all[i]->files);
        map_free(&all[i]->by_path);
    }
    file_list_free(&states->to_restore);
    file_list_free(&states->undone);
}

static void index_state(struct state *state, const struct file_list *files, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer key = {0};
    struct entry *entries = ARENA_NEW(arena, struct entry, files->count);
    for (size_t i = 0; i < files->count; i++) {
        key.size = 0;
        draft_add_rows_key(&key, state->plan, files->items[i]);
        entries[i] =
            (struct entry){files->items[i], {arena_copy(arena, buffer_slice(&key)), key.size}};
        map_put(&state->by_path, slice_of(files->items[i]->path), &entries[i]);
    }
}

static int load_states(struct states *states, struct draft *draft, const struct snapshot *target,
                       struct error *err)
{
    const struct snapshot *before = metadata_snapshot(draft_view(draft), target->replaced_id);
    if (!before && !snapshot_is_first(target))
        return error_set(err, ENOENT, "the snapshot that came before it has expired");
    states->before.plan = draft_plan_of(draft, before, WITH_METRICS, err);
    if (!states->before.plan)
        return -1;
    states->after.plan = draft_plan_of(draft, target, WITH_METRICS, err);
    if (!states->after.plan)
        return -1;
    states->now.plan = draft_live_files(draft, WITH_METRICS, &states->now.files, err);
    if (!states->now.plan)
        return -1;
    index_state(&states->before, &states->before.plan->data, &draft->arena);
    index_state(&states->after, &states->after.plan->data, &draft->arena);
    index_state(&states->now, &states->now.files, &draft->arena);
    return 0;
}

static bool same_rows(const struct entry *a, const struct entry *b)
{
    return a && b ? slice_equal(a->rows, b->rows) : a == b;
}

static int undo_file(struct states *states, struct draft *draft, const char *path,
                     struct error *err)
{
    const struct entry *before = map_get(&states->before.by_path, slice_of(path));
    const struct entry *after = map_get(&states->after.by_path, slice_of(path));
    const struct entry *now = map_get(&states->now.by_path, slice_of(path));
    if (same_rows(before, after))
        return 0;
    if (!same_rows(now, after))
        return error_set(err, EBUSY, "a later commit has touched %s too", path);
    if (now) {
        draft_remove_file(draft, now->file);
        VECTOR_PUSH(&states->undone, after->file);
    }
    if (before)
        VECTOR_PUSH(&states->to_restore, before->file);
    return 0;
}

static int undo_files(struct states *states, struct draft *draft, struct error *err)
{
    const struct file_list *before = &states->before.plan->data, *after = &states->after.plan->data;
    for (size_t i = 0; i < before->count; i++)
        if (undo_file(states, draft, before->items[i]->path, err) < 0)
            return -1;
    for (size_t i = 0; i < after->count; i++)
        if (!map_get(&states->before.by_path, slice_of(after->items[i]->path)) &&
            undo_file(states, draft, after->items[i]->path, err) < 0)
            return -1;
    return 0;
}

static int copy_file(struct output *copies, const struct data_file *file, const struct spec *spec,
                     struct error *err)
{
    struct data_file *copy = data_file_copy(file, spec, &copies->files.arena);
    copy->path = revive_file(copies, file, err);
    if (!copy->path)
        return -1;
    VECTOR_PUSH(&copies->files.files, copy);
    return 0;
}

/* A file that had no deletes and no row ids is copied byte for byte; of the others, the live rows
 * are. */
static int restore(struct restoration *restoration, const struct states *states,
                   struct draft *draft, const struct snapshot *target, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    const struct snapshot *before = metadata_snapshot(view, target->replaced_id);
    restoration->copies = draft_new_output_for(draft, states->before.plan->version,
                                               metadata_schema_of(view, before), view->spec);
    restoration->rewritten = draft_new_output(draft);
    SCOPED(file_list_free) struct file_list to_rewrite = {0};
    SCOPED(file_list_free) struct file_list deletes = {0};
    for (size_t i = 0; i < states->to_restore.count; i++) {
        const struct data_file *file = states->to_restore.items[i];
        const struct spec *spec = metadata_spec(view, file->spec_id);
        deletes.count = 0;
        plan_deletes_for(states->before.plan, file, &deletes);
        if (deletes.count || !spec || file->first_row_id != NO_ROW_ID)
            VECTOR_PUSH(&to_rewrite, file);
        else if (copy_file(restoration->copies, file, spec, err) < 0)
            return -1;
    }
    struct rewrite rewrite = {.sources = to_rewrite, .output = restoration->rewritten};
    SCOPED(row_versions_free) struct row_versions replaced = {0};
    if (metadata_has_lineage(view) && to_rewrite.count) {
        rewrite.amend = row_versions_mark_changes;
        rewrite.context = &replaced;
        if (row_versions_read(&replaced, states->after.plan, &states->undone, err) < 0)
            return -1;
    }
    return rewrite_all(states->before.plan, &rewrite, to_rewrite.count > 0, draft->intent->progress,
                       "restored", err);
}

static int add_restored(struct restoration *restoration, const struct states *states,
                        struct draft *draft, const struct snapshot *target, struct error *err)
{
    const struct schema *schema = draft_view(draft)->schema;
    if (!restoration->schema || restoration->snapshot != target->id ||
        !schema_same(restoration->schema, schema) ||
        !draft_can_reuse(draft, restoration->rewritten)) {
        schema_unref(TAKE(restoration->schema));
        if (draft_may_work(draft, err) < 0 || restore(restoration, states, draft, target, err) < 0)
            return -1;
        restoration->schema = schema_ref(schema);
        restoration->snapshot = target->id;
    }
    if (draft_add_output(draft, restoration->copies, err) < 0)
        return -1;
    return draft_add_output(draft, restoration->rewritten, err);
}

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
    SCOPED(states_free) struct states states = {0};
    size_t file_changes = draft->file_changes;
    if (!target || check_stands(draft, target, err) < 0 ||
        load_states(&states, draft, target, err) < 0 || undo_files(&states, draft, err) < 0)
        return -1;
    if (draft->file_changes == file_changes && !states.to_restore.count)
        return error_set(err, EINVAL, "snapshot %s changed no rows; rollback undoes other changes",
                         snapshot_id_text(target->id).text);
    ids_note_revert(draft, target, metadata_snapshot(draft_view(draft), target->replaced_id));
    if (!states.to_restore.count)
        return 0;
    return add_restored(step_state(step, sizeof(struct restoration), restoration_free), &states,
                        draft, target, err);
}
