/*
 * overwrite with `where` or `partitions`. It conflicts only if the rows that it replaces are no
 * longer those that its writer saw; a commit that merely carried them into other files is no rival.
 */
#include "scan/predicate.h"
#include "txn/actions/actions.h"
#include "txn/actions/partition_set.h"
#include "txn/actions/row_removal.h"
#include "write/input_keys.h"

/* Equal for equal multisets of rows. */
struct row_sum {
    uint64_t count, hashes;
};

struct partial_overwrite {
    struct ingested ingested; /* first, as in the state of the steps that append */
    struct row_removal removal;
    const struct schema *schema; /* that the rest holds for */
    struct map checked;          /* paths of new files */
    struct map sums;             /* draft_add_rows_key -> those of its rows that match */
    struct arena arena;
};

/* One application. */
struct run {
    struct partial_overwrite *state;
    struct draft *draft;
    struct row_filter filter;
    struct predicate *predicate;
    struct partition_set *partitions;
    VECTOR(const struct output *) inputs;
};

static void forget(struct partial_overwrite *state)
{
    schema_unref(TAKE(state->schema));
    map_free(&state->checked);
    map_free(&state->sums);
    state->checked = state->sums = (struct map){0};
}

static void partial_overwrite_free(void *context)
{
    struct partial_overwrite *state = context;
    forget(state);
    ingested_free(&state->ingested);
    row_removal_free(&state->removal);
    arena_free(&state->arena);
}

static void run_free(struct run *run)
{
    if (run->predicate)
        predicate_free(run->predicate);
    partition_set_free(run->partitions);
    free(run->inputs.items);
}

/* The other files of a staged directory follow as appends, and are part of the input. */
static int ingest_inputs(struct run *run, struct step *first, struct error *err)
{
    const struct intent *intent = run->draft->intent;
    const struct step *end = intent->steps.items + intent->steps.count;
    for (struct step *step = first; step == first || step < end; step++) {
        if (step != first && (step->arguments || step->action->apply != action_append))
            continue;
        struct ingested *ingested = step_state(step, sizeof *ingested, ingested_free);
        if (ingested_update(ingested, run->draft, step, err) < 0)
            return step == first || !step->rows.name ? -1 : error_wrap(err, "%s", step->rows.name);
        ingested->is_part_of_overwrite = step != first;
        VECTOR_PUSH(&run->inputs, ingested->output);
    }
    return 0;
}

static int refuse_strays(void *context, const struct column *batch, struct error *err)
{
    const struct run *run = context;
    AUTO(free) bool *matches = mem_zalloc(batch->length, sizeof *matches);
    run->filter.test_rows(run->filter.context, batch, matches);
    const bool *stray = memchr(matches, false, batch->length);
    if (!stray)
        return 0;
    SCOPED(buffer_free) struct buffer values = {0};
    row_write_fields(&values, run->state->schema, run->filter.field_ids, run->filter.field_count,
                     batch, (size_t)(stray - matches));
    return error_set(err, EINVAL, "a row of the input does not match where=%.200s%s%s",
                     run->draft->intent->options.where, values.size ? ": it has " : "",
                     buffer_text(&values));
}

static int check_input(struct run *run, const struct output *input, struct error *err)
{
    const struct plan *plan = draft_reading_plan(run->draft, err);
    if (!plan)
        return -1;
    AUTO(schema_unref)
    struct schema *columns =
        schema_select(run->state->schema, run->filter.field_ids, run->filter.field_count);
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = columns});
    for (size_t i = 0; i < input->files.files.count; i++) {
        const struct data_file *file = input->files.files.items[i];
        if (map_get(&run->state->checked, slice_of(file->path)))
            continue;
        if (draft_may_work(run->draft, err) < 0 ||
            scan_file(scan, file, input->target.spec, (struct batch_sink){refuse_strays, run},
                      err) < 0)
            return -1;
        map_put(&run->state->checked, slice_of(file->path), file);
    }
    return 0;
}

static int filter_by_condition(struct run *run, const char *where, struct error *err)
{
    run->predicate =
        predicate_parse_for(slice_of(where), run->state->schema, draft_view(run->draft), err);
    if (!run->predicate)
        return error_wrap(err, "where=");
    run->filter = predicate_filter(run->predicate);
    for (size_t i = 0; i < run->inputs.count; i++)
        if (check_input(run, run->inputs.items[i], err) < 0)
            return -1;
    return 0;
}

static int filter_by_partitions(struct run *run, struct error *err)
{
    const struct spec *spec = run->inputs.items[0]->target.spec;
    if (spec_is_unpartitioned(spec))
        return error_set(err, EINVAL,
                         "the option partitions needs a partitioned table; where= says which rows "
                         "to replace in any other");
    run->partitions = partition_set_new(spec, run->state->schema, err);
    if (!run->partitions)
        return -1;
    for (size_t i = 0; i < run->inputs.count; i++) {
        const struct output *input = run->inputs.items[i];
        if (!spec_same(spec, input->target.spec))
            return error_set(err, EBUSY, "the table's partitioning has changed meanwhile");
        for (size_t j = 0; j < input->files.files.count; j++)
            partition_set_add(run->partitions, input->files.files.items[j]->partition);
    }
    run->filter = partition_set_filter(run->partitions);
    return 0;
}

static int sum_batch(void *context, const struct column *batch, struct error *err)
{
    (void)err;
    struct row_sum *sum = context;
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t row = 0; row < batch->length; row++) {
        key.size = 0;
        column_add_key(&key, batch, row);
        sum->hashes += hash_bytes(buffer_slice(&key));
    }
    sum->count += batch->length;
    return 0;
}

/* The files of one snapshot that may hold matching rows. */
struct side {
    const struct plan *plan;
    struct map files; /* by draft_add_rows_key */
    struct row_sum sum;
};

static void side_free(struct side *side)
{
    map_free(&side->files);
}

static int load_side(struct side *side, struct run *run, const struct snapshot *snapshot,
                     struct error *err)
{
    struct draft *draft = run->draft;
    if (!(side->plan = draft_plan_of(draft, snapshot, WITH_METRICS, err)))
        return -1;
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < side->plan->data.count; i++) {
        const struct data_file *file = side->plan->data.items[i];
        if (row_filter_test_file(&run->filter, file,
                                 metadata_spec(draft_view(draft), file->spec_id)) == MATCHES_NONE)
            continue;
        key.size = 0;
        draft_add_rows_key(&key, side->plan, file);
        map_put(&side->files, arena_slice(&draft->arena, buffer_slice(&key)), file);
    }
    return 0;
}

/* Sums the matching rows of the files that the other side lacks. */
static int sum_side(struct side *side, const struct side *other, struct run *run, struct error *err)
{
    struct partial_overwrite *state = run->state;
    AUTO(scan_free)
    struct scan *scan = scan_new(
        side->plan, (struct scan_request){.columns = state->schema, .filter = &run->filter});
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&side->files, &cursor));) {
        if (map_get(&other->files, entry->key))
            continue;
        struct row_sum *sum = map_get(&state->sums, entry->key);
        if (!sum) {
            sum = ARENA_NEW(&state->arena, struct row_sum, 1);
            if (draft_may_work(run->draft, err) < 0 ||
                scan_file(scan, entry->value, NULL, (struct batch_sink){sum_batch, sum}, err) < 0)
                return -1;
            map_put(&state->sums, arena_slice(&state->arena, entry->key), sum);
        }
        side->sum.count += sum->count;
        side->sum.hashes += sum->hashes;
    }
    return 0;
}

static int check_unchanged_since(struct run *run, snapshot_id since, struct error *err)
{
    const struct snapshot *head = run->draft->head;
    if (since == (head ? head->id : NO_SNAPSHOT))
        return 0;
    const struct snapshot *base = metadata_snapshot(draft_view(run->draft), since);
    if (!base && since != NO_SNAPSHOT)
        return error_set(err, EBUSY, "overwrite: snapshot %s, which it began from, has expired",
                         snapshot_id_text(since).text);
    SCOPED(side_free) struct side before = {0}, now = {0};
    if (load_side(&before, run, base, err) < 0 || load_side(&now, run, head, err) < 0 ||
        sum_side(&before, &now, run, err) < 0 || sum_side(&now, &before, run, err) < 0)
        return -1;
    if (before.sum.count != now.sum.count || before.sum.hashes != now.sum.hashes)
        return error_set(err, EBUSY,
                         "overwrite: another commit has changed the rows that it was to replace");
    return 0;
}

int overwrite_part(struct draft *draft, struct step *step, snapshot_id since, struct error *err)
{
    struct partial_overwrite *state = step_state(step, sizeof *state, partial_overwrite_free);
    SCOPED(run_free) struct run run = {.state = state, .draft = draft};
    const char *where = draft->intent->options.where;
    if (where && draft->intent->options.partitions)
        return error_set(err, EINVAL, "where= and partitions cannot be used together");
    if (ingest_inputs(&run, step, err) < 0)
        return -1;
    if (!state->schema || !schema_same(state->schema, draft_view(draft)->schema)) {
        forget(state);
        state->schema = schema_ref(draft_view(draft)->schema);
    }
    SCOPED(file_list_free) struct file_list files = {0};
    if ((where ? filter_by_condition(&run, where, err) : filter_by_partitions(&run, err)) < 0 ||
        check_unchanged_since(&run, since, err) < 0 ||
        draft_matching_files(draft, &run.filter, &files, err) < 0 ||
        row_removal_apply(&state->removal, draft, &files,
                          &(struct removal_filter){.rows = run.filter,
                                                   .only_counts = step_only_counts(draft, step)},
                          err) < 0)
        return -1;
    for (size_t i = 0; i < run.inputs.count; i++)
        if (draft_append_output(draft, run.inputs.items[i], err) < 0)
            return -1;
    return 0;
}
