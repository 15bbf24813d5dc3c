/* append, overwrite and truncate. */
#include "txn/actions/actions.h"
#include "txn/actions/row_counts.h"
#include "txn/draft/evolution.h"
#include "txn/draft/reading.h"

static const char *const order_names[] = {[ORDER_DMY] = "dmy", [ORDER_MDY] = "mdy"};

struct ingest_input step_input(const struct draft *draft, const struct step *step)
{
    struct ingest_input input = reading_input(&step->rows, &draft->intent->options);
    /* An earlier step may have made the table, and so shown its order. */
    const char *order = metadata_property(draft_view(draft), PROPERTY_DATE_ORDER);
    for (enum date_order known = ORDER_DMY; known <= ORDER_MDY; known++)
        if (!input.options.date_order && text_equal(order, order_names[known]))
            input.options.date_order = known;
    return input;
}

/* From this step's rows and those of the steps straight after it. */
static struct schema *infer_schema(const struct draft *draft, const struct step *first,
                                   struct read_report *report, struct error *err)
{
    const struct intent *intent = draft->intent;
    const struct step *end = intent->steps.items + intent->steps.count;
    AUTO(free) struct ingest_input *inputs = mem_zalloc(end - first, sizeof *inputs);
    size_t count = 0;
    for (const struct step *step = first; step < end && step->rows.spool; step++)
        if (spool_size(step->rows.spool))
            inputs[count++] = step_input(draft, step);
    read_report_free(report);
    if (count)
        return ingest_infer_schema(inputs, count, report, err);
    error_fill(err, EINVAL, "there is no table here yet, and no rows to infer its columns from");
    return NULL;
}

static int create_inferred(struct draft *draft, const struct schema *schema,
                           const struct read_report *inference, struct error *err)
{
    if (draft_create_table(draft, schema, NULL, err) < 0)
        return -1;
    if (inference->date_order)
        edit_set_property(draft_edit(draft), PROPERTY_DATE_ORDER,
                          order_names[inference->date_order]);
    reading_add_to_details(&draft->details, inference);
    return 0;
}

static int create_for_rows(struct ingested *ingested, struct draft *draft, const struct step *step,
                           struct error *err)
{
    if (ingested->refused_by) {
        *err = ingested->refusal;
        return -1;
    }
    if (ingested->output)
        return create_inferred(draft, ingested->output->target.schema, &ingested->inference, err);
    if (draft_may_work(draft, err) < 0)
        return -1;
    AUTO(schema_unref) struct schema *schema = infer_schema(draft, step, &ingested->inference, err);
    return schema ? create_inferred(draft, schema, &ingested->inference, err) : -1;
}

/* The ingest that followed the writer has the schema, spec and sort order of the base. */
static bool can_finish_ingest(const struct draft *draft, const struct step *step)
{
    const struct metadata *base = draft->intent->base->metadata, *view = draft_view(draft);
    return step->rows.ingest && base && base->schema->id == view->schema->id &&
           base->spec->id == view->spec->id &&
           metadata_sort_order_id(base) == metadata_sort_order_id(view);
}

static int ingest_rows(struct draft *draft, struct step *step, struct output *output,
                       struct read_report *report, struct error *err)
{
    read_report_free(report);
    if (!can_finish_ingest(draft, step)) {
        if (step->rows.ingest)
            ingest_free(TAKE(step->rows.ingest));
        if (!spool_size(step->rows.spool))
            return 0;
        struct ingest_input input = step_input(draft, step);
        step->rows.ingest = ingest_new(&output->target, &input);
    }
    AUTO(ingest_free) struct ingest *ingest = TAKE(step->rows.ingest);
    if (ingest_finish(ingest, &output->files, report, err) < 0)
        return -1;
    return reading_keep_bad_rows(&step->rows, report, err);
}

void ingested_free(void *state)
{
    struct ingested *ingested = state;
    schema_unref(ingested->refused_by);
    read_report_free(&ingested->report);
    read_report_free(&ingested->inference);
    evolve_free(&ingested->evolve);
}

/* Makes the table, or with `evolve` room in it. */
static int prepare_schema(struct ingested *ingested, struct draft *draft, const struct step *step,
                          struct error *err)
{
    if (!draft_view(draft)->schema)
        return create_for_rows(ingested, draft, step, err);
    if (!draft->intent->options.reading.evolve || !spool_size(step->rows.spool))
        return 0;
    struct ingest_input input = step_input(draft, step);
    int grew = draft_evolve(&ingested->evolve, draft, &input, NULL, err);
    if (grew > 0 && ingested->output &&
        !schema_same(ingested->output->target.schema, draft_view(draft)->schema))
        ingested->output = NULL;
    return MIN(grew, 0);
}

static int write_rows(struct ingested *ingested, struct draft *draft, struct step *step,
                      struct error *err)
{
    const struct schema *schema = draft_view(draft)->schema;
    if (ingested->refused_by && schema_same(ingested->refused_by, schema)) {
        *err = ingested->refusal;
        return -1;
    }
    if (draft_may_work(draft, err) < 0)
        return -1;
    struct output *output = draft_new_output(draft);
    ingested->output = NULL;
    if (ingest_rows(draft, step, output, &ingested->report, err) == 0) {
        ingested->output = output;
        return 0;
    }
    schema_unref(ingested->refused_by);
    ingested->refused_by = schema_ref(schema);
    ingested->refusal = *err;
    return -1;
}

int ingested_update(struct ingested *ingested, struct draft *draft, struct step *step,
                    struct error *err)
{
    if (prepare_schema(ingested, draft, step, err) < 0)
        return -1;
    bool stands = ingested->output && draft_can_reuse(draft, ingested->output);
    if (!stands && write_rows(ingested, draft, step, err) < 0)
        return -1;
    reading_add_to_details(&draft->details, &ingested->report);
    return 0;
}

int draft_append_output(struct draft *draft, const struct output *output, struct error *err)
{
    draft->rows += output->files.rows;
    draft->changed.added += output->files.rows;
    return draft_add_output(draft, output, err);
}

int action_append(struct draft *draft, struct step *step, struct error *err)
{
    struct ingested *ingested = step_state(step, sizeof *ingested, ingested_free);
    if (ingested->is_part_of_overwrite)
        return 0;
    if (ingested_update(ingested, draft, step, err) < 0)
        return -1;
    return draft_append_output(draft, ingested->output, err);
}

int action_truncate(struct draft *draft, struct step *step, struct error *err)
{
    (void)step;
    SCOPED(file_list_free) struct file_list live = {0};
    const struct plan *plan = draft_live_files(draft, WITHOUT_METRICS, &live, err);
    if (!plan || draft_count_removed(draft, &live, err) < 0)
        return -1;
    draft->added.count = 0;
    for (size_t i = 0; i < plan->data.count; i++)
        draft_remove_file(draft, plan->data.items[i]);
    for (size_t i = 0; i < plan->deletes.count; i++)
        draft_remove_file(draft, plan->deletes.items[i]);
    return 0;
}

static bool changes_rows(const struct snapshot *snapshot)
{
    static const char *const counts[] = {"added-data-files", "deleted-data-files",
                                         "added-delete-files", "removed-delete-files"};
    SCOPED(buffer_free) struct buffer value = {0};
    if (snapshot_summary(snapshot, "operation", &value) &&
        slice_is(buffer_slice(&value), "replace"))
        return false;
    /* Only bergfs is known to write every count, and a rollback may have had to leave them out. */
    if (!snapshot_summary(snapshot, SUMMARY_SPEC_ID, &value) ||
        !snapshot_summary(snapshot, "changed-partition-count", &value))
        return true;
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (snapshot_summary(snapshot, counts[i], &value))
            return true;
    return false;
}

/* Follows the heads that each snapshot replaced, so a rollback hides nothing. */
static int check_unchanged_since(const struct draft *draft, snapshot_id since, struct error *err)
{
    const struct metadata *view = draft_view(draft);
    snapshot_id at = draft->head ? draft->head->id : NO_SNAPSHOT;
    for (size_t left = view->snapshots.count; at != since; left--) {
        const struct snapshot *snapshot = left ? metadata_snapshot(view, at) : NULL;
        if (!snapshot)
            return error_set(err, EBUSY, "overwrite: the table no longer descends from snapshot %s",
                             snapshot_id_text(since).text);
        if (changes_rows(snapshot))
            return error_set(err, EBUSY,
                             "overwrite: snapshot %s has changed the rows that it was to replace",
                             snapshot_id_text(at).text);
        at = snapshot->replaced_id;
    }
    return 0;
}

int action_overwrite(struct draft *draft, struct step *step, struct error *err)
{
    const struct metadata *base = draft->intent->base->metadata;
    snapshot_id since = step->rows.since;
    if (since == NO_SNAPSHOT) {
        const struct ref *ref = base ? metadata_find_ref(base, draft->branch) : NULL;
        since = ref ? ref->snapshot : NO_SNAPSHOT;
    } else if (!metadata_snapshot(draft_view(draft), since)) {
        return error_set(err, ENOENT, "there is no snapshot %s", snapshot_id_text(since).text);
    }
    if (draft->intent->options.where || draft->intent->options.partitions)
        return overwrite_part(draft, step, since, err);
    if (check_unchanged_since(draft, since, err) < 0)
        return -1;
    if (draft_view(draft)->schema && action_truncate(draft, step, err) < 0)
        return -1;
    return action_append(draft, step, err);
}
