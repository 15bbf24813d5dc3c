#include "txn/actions/file_replay.h"

#include "base/limits.h"
#include "model/lineage.h"
#include "txn/actions/actions.h"
#include "txn/actions/row_counts.h"
#include "txn/draft/retyped.h"
#include "view/difference.h"
#include "write/many_files.h"
#include "write/rewrite.h"
#include "write/row_versions.h"

#define DIFFERENCE_BYTES (64 * MIB)

/* The data files of one state of the table. */
struct state {
    const struct snapshot *snapshot;
    const struct plan *plan;
    struct file_list files;
    struct map by_path; /* -> struct entry */
};

struct entry {
    const struct data_file *file;
    struct slice rows; /* by draft_add_rows_key */
};

struct states {
    enum replayed_rows added_rows;
    struct state from, to, now;
    struct file_list to_add;  /* of `to` */
    struct file_list removed; /* of `from` */
    struct file_list doomed;  /* the same files, of `now` */
};

/* The files that bring rows in. */
struct restoration {
    const struct schema *schema; /* the table's when they were written; NULL until then */
    snapshot_id from, to;
    struct row_changes changed;
    struct output *copies, *rewritten;
};

static void restoration_free(void *state)
{
    schema_unref(((struct restoration *)state)->schema);
}

static void states_free(struct states *states)
{
    struct state *all[] = {&states->to, &states->from, &states->now};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        file_list_free(&all[i]->files);
        map_free(&all[i]->by_path);
    }
    file_list_free(&states->to_add);
    file_list_free(&states->removed);
    file_list_free(&states->doomed);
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

static int load_states(struct states *states, struct draft *draft, struct error *err)
{
    states->to.plan = draft_plan_of(draft, states->to.snapshot, WITH_METRICS, err);
    if (!states->to.plan)
        return -1;
    states->from.plan = draft_plan_of(draft, states->from.snapshot, WITH_METRICS, err);
    if (!states->from.plan)
        return -1;
    states->now.plan = draft_live_files(draft, WITH_METRICS, &states->now.files, err);
    if (!states->now.plan)
        return -1;
    index_state(&states->to, &states->to.plan->data, &draft->arena);
    index_state(&states->from, &states->from.plan->data, &draft->arena);
    index_state(&states->now, &states->now.files, &draft->arena);
    return 0;
}

static bool same_rows(const struct entry *a, const struct entry *b)
{
    return a && b ? slice_equal(a->rows, b->rows) : a == b;
}

static int compare_file(struct states *states, const char *path, struct error *err)
{
    const struct entry *to = map_get(&states->to.by_path, slice_of(path));
    const struct entry *from = map_get(&states->from.by_path, slice_of(path));
    const struct entry *now = map_get(&states->now.by_path, slice_of(path));
    if (same_rows(to, from))
        return 0;
    if (!same_rows(now, from))
        return error_set(err, EBUSY, "a later commit has touched %s too", path);
    if (now) {
        VECTOR_PUSH(&states->doomed, now->file);
        VECTOR_PUSH(&states->removed, from->file);
    }
    if (to)
        VECTOR_PUSH(&states->to_add, to->file);
    return 0;
}

static int compare_files(struct states *states, struct error *err)
{
    const struct file_list *to = &states->to.plan->data, *from = &states->from.plan->data;
    for (size_t i = 0; i < to->count; i++)
        if (compare_file(states, to->items[i]->path, err) < 0)
            return -1;
    for (size_t i = 0; i < from->count; i++)
        if (!map_get(&states->to.by_path, slice_of(from->items[i]->path)) &&
            compare_file(states, from->items[i]->path, err) < 0)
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
    copies->files.rows += copy->record_count;
    return 0;
}

/* A file that had no deletes and no row ids is copied byte for byte; of the others, the live rows
 * are. */
static int restore(struct restoration *restoration, const struct states *states,
                   struct draft *draft, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    if (retyped_check_files(view, metadata_schema_of(view, states->to.snapshot), &states->to_add,
                            err) < 0)
        return -1;
    restoration->copies = draft_new_output_for(
        draft, states->to.plan->version, metadata_schema_of(view, states->to.snapshot), view->spec);
    restoration->rewritten = draft_new_output(draft);
    SCOPED(file_list_free) struct file_list to_rewrite = {0};
    SCOPED(file_list_free) struct file_list deletes = {0};
    for (size_t i = 0; i < states->to_add.count; i++) {
        const struct data_file *file = states->to_add.items[i];
        const struct spec *spec = metadata_spec(view, file->spec_id);
        deletes.count = 0;
        plan_deletes_for(states->to.plan, file, &deletes);
        if (deletes.count || !spec || file->first_row_id != NO_ROW_ID)
            VECTOR_PUSH(&to_rewrite, file);
        else if (copy_file(restoration->copies, file, spec, err) < 0)
            return -1;
    }
    struct rewrite rewrite = {.sources = to_rewrite, .output = restoration->rewritten};
    SCOPED(row_versions_free)
    struct row_versions replaced = {.others_are_new = states->added_rows == ROWS_ARE_NEW};
    if (metadata_has_lineage(view) && to_rewrite.count) {
        rewrite.amend = row_versions_mark_changes;
        rewrite.context = &replaced;
        if (row_versions_read(&replaced, states->from.plan, &states->removed, err) < 0)
            return -1;
    }
    return rewrite_all(states->to.plan, &rewrite, to_rewrite.count > 0, draft->intent->progress,
                       "restored", err);
}

/* One side of a difference of rows. */
struct tally {
    struct difference *difference;
    int (*add)(struct difference *difference, struct slice key, struct error *err);
    int64_t rows;
};

static int tally_batch(void *context, const struct column *batch, struct error *err)
{
    struct tally *tally = context;
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t row = 0; row < batch->length; row++) {
        key.size = 0;
        column_add_key(&key, batch, row);
        if (tally->add(tally->difference, buffer_slice(&key), err) < 0)
            return -1;
    }
    tally->rows += (int64_t)batch->length;
    return 0;
}

static int tally_files(struct tally *tally, const struct plan *plan, const struct file_list *files,
                       const struct schema *schema, struct error *err)
{
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = schema});
    return scan_files(plan, scan, files, (struct batch_sink){tally_batch, tally}, err);
}

/* A row that both the removed and the added files have has only moved. */
static int count_changes(struct row_changes *changed, const struct states *states,
                         const struct schema *schema, struct error *err)
{
    AUTO(difference_free) struct difference *difference = difference_new(DIFFERENCE_BYTES);
    struct tally gone = {difference, difference_add_cancelling, 0};
    struct tally come = {difference, difference_add_candidate, 0};
    struct slice moved;
    if (tally_files(&gone, states->from.plan, &states->removed, schema, err) < 0 ||
        tally_files(&come, states->to.plan, &states->to_add, schema, err) < 0 ||
        difference_finish(difference, &moved, err) < 0)
        return -1;
    int64_t both = 0;
    for (size_t i = 0; i < moved.size; i++)
        both += __builtin_popcount((unsigned char)moved.data[i]);
    *changed = (struct row_changes){.added = come.rows - both, .deleted = gone.rows - both};
    return 0;
}

/* Undoing a commit may be the way out of a damaged file, so one that cannot be read is no fault. */
static int count_restored(struct restoration *restoration, const struct states *states,
                          const struct schema *schema, struct error *err)
{
    struct row_changes *changed = &restoration->changed;
    *changed = (struct row_changes){.added = restoration->copies->files.rows +
                                             restoration->rewritten->files.rows};
    changed->uncounted = states->removed.count && count_changes(changed, states, schema, err) < 0;
    return changed->uncounted && err->code == EINTR ? -1 : 0;
}

static snapshot_id id_of(const struct state *state)
{
    return state->snapshot ? state->snapshot->id : NO_SNAPSHOT;
}

static int add_restored(struct restoration *restoration, const struct states *states,
                        struct draft *draft, struct error *err)
{
    const struct schema *schema = draft_view(draft)->schema;
    if (!restoration->schema || restoration->from != id_of(&states->from) ||
        restoration->to != id_of(&states->to) || !schema_same(restoration->schema, schema) ||
        !draft_can_reuse(draft, restoration->rewritten)) {
        schema_unref(TAKE(restoration->schema));
        if (draft_may_work(draft, err) < 0 || restore(restoration, states, draft, err) < 0 ||
            count_restored(restoration, states, schema, err) < 0)
            return -1;
        restoration->schema = schema_ref(schema);
        restoration->from = id_of(&states->from);
        restoration->to = id_of(&states->to);
    }
    draft->changed.added += restoration->changed.added;
    draft->changed.deleted += restoration->changed.deleted;
    draft->changed.uncounted |= restoration->changed.uncounted;
    for (size_t i = 0; i < states->doomed.count; i++)
        draft_remove_file(draft, states->doomed.items[i]);
    if (draft_add_output(draft, restoration->copies, err) < 0)
        return -1;
    return draft_add_output(draft, restoration->rewritten, err);
}

int file_replay(struct draft *draft, struct step *step, const struct snapshot *from,
                const struct snapshot *to, enum replayed_rows added_rows, struct error *err)
{
    SCOPED(states_free)
    struct states states = {added_rows, .from.snapshot = from, .to.snapshot = to};
    if (load_states(&states, draft, err) < 0 || compare_files(&states, err) < 0)
        return -1;
    if (!states.to_add.count)
        return draft_remove_counted(draft, &states.doomed, err) < 0 ? -1 : states.doomed.count > 0;
    struct restoration *restoration = step_state(step, sizeof *restoration, restoration_free);
    return add_restored(restoration, &states, draft, err) < 0 ? -1 : 1;
}

int snapshot_predecessor(const struct draft *draft, const struct snapshot *snapshot,
                         const struct snapshot **out, struct error *err)
{
    *out = metadata_snapshot(draft_view(draft), snapshot->replaced_id);
    if (!*out && !snapshot_is_first(snapshot))
        return error_set(err, ENOENT, "the snapshot that came before it has expired");
    return 0;
}
