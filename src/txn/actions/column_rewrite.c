#include "txn/actions/column_rewrite.h"

#include "scan/scan.h"
#include "txn/actions/schema_change.h"
#include "txn/draft/retyped.h"
#include "write/conversion.h"
#include "write/rewrite.h"

static const bool has_some = true, has_none = false;

void column_rewrite_free(void *state)
{
    struct column_rewrite *rewrite = state;
    schema_unref(rewrite->from);
    map_free(&rewrite->findings);
    map_free(&rewrite->outputs);
    arena_free(&rewrite->arena);
}

struct search {
    int32_t id;
    bool found;
};

static bool has_value_in(const struct column *column, int32_t id)
{
    for (size_t i = 0; i < column->child_count; i++)
        if (column->type->fields[i].id == id ? column_has_value(&column->children[i])
                                             : has_value_in(&column->children[i], id))
            return true;
    return false;
}

/* Fails, to end the reading, at the first value. */
static int search_batch(void *context, const struct column *batch, struct error *err)
{
    struct search *search = context;
    search->found = has_value_in(batch, search->id);
    return search->found ? error_set(err, ECANCELED, "it has a value") : 0;
}

static int read_for_value(struct draft *draft, const struct plan *plan,
                          const struct data_file *file, int32_t id, struct error *err)
{
    if (draft_may_work(draft, err) < 0)
        return -1;
    AUTO(schema_unref) struct schema *columns = schema_select(draft_view(draft)->schema, &id, 1);
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = columns});
    AUTO(scan_source_free) struct scan_source *source = scan_open(scan, file, NULL, err);
    struct search search = {id, false};
    if (source && scan_source_send(source, (struct batch_sink){search_batch, &search}, err) == 0)
        return 0;
    return search.found ? 1 : -1;
}

static int file_uses_field(struct column_rewrite *state, struct draft *draft,
                           const struct plan *plan, const struct data_file *file, int32_t id,
                           struct error *err)
{
    const struct column_metrics *metrics = file->metrics ? data_file_metrics(file, id) : NULL;
    if (metrics && metrics->null_count >= 0 &&
        type_index_of_id(&draft_view(draft)->schema->root, id) >= 0)
        return metrics->null_count < file->record_count;
    SCOPED(buffer_free) struct buffer key = {0};
    buffer_add(&key, &id, sizeof id);
    draft_add_rows_key(&key, plan, file);
    const bool *known = map_get(&state->findings, buffer_slice(&key));
    if (known)
        return *known;
    int found = read_for_value(draft, plan, file, id, err);
    if (found >= 0)
        map_put(&state->findings, arena_slice(&state->arena, buffer_slice(&key)),
                found ? &has_some : &has_none);
    return found;
}

/* Those with metrics come first, as they need no reading. */
static int files_use_field(struct column_rewrite *state, struct draft *draft,
                           const struct plan *plan, const struct file_list *files, int32_t id,
                           struct error *err)
{
    int found = 0;
    for (int with_metrics = 1; with_metrics >= 0; with_metrics--) {
        for (size_t i = 0; !found && i < files->count; i++) {
            const struct data_file *file = files->items[i];
            if ((file->metrics && data_file_metrics(file, id)) == with_metrics)
                found = file_uses_field(state, draft, plan, file, id, err);
        }
    }
    return found;
}

int draft_uses_field(struct column_rewrite *state, struct draft *draft, int32_t id,
                     struct error *err)
{
    const struct plan *plan = draft_plan(draft, WITH_METRICS, err);
    int found = plan ? files_use_field(state, draft, plan, &draft->added, id, err) : -1;
    return found ? found : files_use_field(state, draft, plan, &plan->data, id, err);
}

int branches_use_field(struct column_rewrite *state, struct draft *draft, int32_t id,
                       const char **branch, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    int found = 0;
    for (size_t i = 0; !found && i < view->named_refs.count; i++) {
        const struct ref *ref = &view->named_refs.items[i];
        if (ref->type != REF_BRANCH || text_equal(ref->name, draft->branch))
            continue;
        const struct plan *plan =
            draft_plan_of(draft, metadata_snapshot(view, ref->snapshot), WITH_METRICS, err);
        found = plan ? files_use_field(state, draft, plan, &plan->data, id, err) : -1;
        *branch = ref->name;
    }
    return found;
}

static int convert_batch(void *options, const struct column *in, struct column *out,
                         struct error *err)
{
    return column_convert(in, out, options, err);
}

static int convert_files(struct column_rewrite *state, struct draft *draft, const struct plan *plan,
                         const struct file_list *files, struct error *err)
{
    SCOPED(arena_free) struct arena scratch = {0};
    struct rewrite *rewrites = ARENA_NEW(&scratch, struct rewrite, files->count + 1);
    struct slice *keys = ARENA_NEW(&scratch, struct slice, files->count + 1);
    SCOPED(buffer_free) struct buffer key = {0};
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        key.size = 0;
        draft_add_rewrite_key(&key, plan, files->items[i]);
        const struct output *done = map_get(&state->outputs, buffer_slice(&key));
        if (done && draft_can_reuse(draft, done)) {
            if (draft_add_output(draft, done, err) < 0)
                return -1;
            continue;
        }
        if (draft_may_work(draft, err) < 0)
            return -1;
        keys[count] = arena_slice(&state->arena, buffer_slice(&key));
        rewrites[count++] = (struct rewrite){.sources = {.items = &files->items[i], .count = 1},
                                             .output = draft_new_output(draft)};
    }
    struct row_change change = {state->from, convert_batch, &draft->intent->options.reading};
    if (rewrite_all_changed(plan, rewrites, count, &change, draft->intent->progress, "rewrote",
                            err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        map_put(&state->outputs, keys[i], rewrites[i].output);
        if (draft_add_output(draft, rewrites[i].output, err) < 0)
            return -1;
    }
    return 0;
}

/* Whether a file that has no value in the field needs the new one all the same. */
static bool must_be_rewritten(const struct schema *old, const struct schema *schema, int32_t id)
{
    AUTO(free) char *name = schema_name_of(old, id);
    const struct field *field = schema_find_name(schema, name, NULL, &(struct error){0});
    return field && field->required;
}

int draft_rewrite_columns(struct column_rewrite *state, struct draft *draft,
                          const struct schema *schema, const int32_t *old_ids, size_t count,
                          struct error *err)
{
    const struct schema *old = draft_view(draft)->schema;
    if (!state->from || !schema_same(state->from, old)) {
        schema_unref(state->from);
        state->from = schema_ref(old);
        map_free(&state->outputs);
        state->outputs = (struct map){0};
    }
    SCOPED(file_list_free) struct file_list live = {0};
    SCOPED(file_list_free) struct file_list chosen = {0};
    const struct plan *plan = count ? draft_live_files(draft, WITH_METRICS, &live, err) : NULL;
    if (count && !plan)
        return -1;
    for (size_t i = 0; i < live.count; i++) {
        int uses = 0;
        for (size_t j = 0; !uses && j < count; j++)
            uses = must_be_rewritten(state->from, schema, old_ids[j])
                       ? 1
                       : file_uses_field(state, draft, plan, live.items[i], old_ids[j], err);
        if (uses < 0)
            return -1;
        if (uses)
            VECTOR_PUSH(&chosen, live.items[i]);
    }
    for (size_t i = 0; i < chosen.count; i++)
        draft_remove_file(draft, chosen.items[i]);
    retyped_record(draft, schema);
    if ((chosen.count && draft_drop_dangling_deletes(draft, err) < 0) ||
        draft_change_schema(draft, schema, err) < 0)
        return -1;
    return chosen.count ? convert_files(state, draft, plan, &chosen, err) : 0;
}
