/* append, overwrite and truncate. */
#include "txn/actions/actions.h"
#include "txn/draft/evolution.h"

/* From this step's rows and those of the steps straight after it. */
static struct schema *infer_schema(const struct intent *intent, const struct step *first,
                                   struct error *err)
{
    const struct step *end = intent->steps.items + intent->steps.count;
    AUTO(free) struct spool **inputs = mem_zalloc(end - first, sizeof *inputs);
    AUTO(free) const char **names = mem_zalloc(end - first, sizeof *names);
    size_t count = 0;
    for (const struct step *step = first; step < end && step->rows.spool; step++) {
        if (spool_size(step->rows.spool)) {
            inputs[count] = step->rows.spool;
            names[count++] = step->rows.name;
        }
    }
    if (count)
        return ingest_infer_schema(inputs, names, count, err);
    error_fill(err, EINVAL, "there is no table here yet, and no rows to infer its columns from");
    return NULL;
}

static int create_for_rows(const struct ingested *ingested, struct draft *draft,
                           const struct step *step, struct error *err)
{
    if (ingested->refused_by) {
        *err = ingested->refusal;
        return -1;
    }
    if (ingested->output)
        return draft_create_table(draft, ingested->output->target.schema, NULL, err);
    if (draft_may_work(draft, err) < 0)
        return -1;
    AUTO(schema_unref) struct schema *schema = infer_schema(draft->intent, step, err);
    return schema ? draft_create_table(draft, schema, NULL, err) : -1;
}

/* The ingest that followed the writer has the schema and spec of the base. */
static bool can_finish_ingest(const struct draft *draft, const struct step *step)
{
    const struct metadata *base = draft->intent->base->metadata, *view = draft_view(draft);
    return step->rows.ingest && base && base->schema->id == view->schema->id &&
           base->spec->id == view->spec->id;
}

static int ingest_rows(struct draft *draft, struct step *step, struct output *output,
                       struct error *err)
{
    if (!can_finish_ingest(draft, step)) {
        if (step->rows.ingest)
            ingest_free(TAKE(step->rows.ingest));
        if (!spool_size(step->rows.spool))
            return 0;
        step->rows.ingest = ingest_new(&output->target, step->rows.spool, step->rows.name);
    }
    AUTO(ingest_free) struct ingest *ingest = TAKE(step->rows.ingest);
    return ingest_finish(ingest, &output->files, err);
}

void ingested_free(void *ingested)
{
    schema_unref(((struct ingested *)ingested)->refused_by);
}

int ingested_update(struct ingested *ingested, struct draft *draft, struct step *step,
                    struct error *err)
{
    if (!draft_view(draft)->schema && create_for_rows(ingested, draft, step, err) < 0)
        return -1;
    if (ingested->output && draft_can_reuse(draft, ingested->output))
        return 0;
    const struct schema *schema = draft_view(draft)->schema;
    if (ingested->refused_by && schema_same(ingested->refused_by, schema)) {
        *err = ingested->refusal;
        return -1;
    }
    if (draft_may_work(draft, err) < 0)
        return -1;
    struct output *output = draft_new_output(draft);
    if (ingest_rows(draft, step, output, err) == 0) {
        ingested->output = output;
        return 0;
    }
    schema_unref(ingested->refused_by);
    ingested->refused_by = schema_ref(schema);
    ingested->refusal = *err;
    return -1;
}

int action_append(struct draft *draft, struct step *step, struct error *err)
{
    struct ingested *ingested = step_state(step, sizeof *ingested, ingested_free);
    if (ingested_update(ingested, draft, step, err) < 0)
        return -1;
    draft->rows += ingested->output->files.rows;
    return draft_add_output(draft, ingested->output, err);
}

int action_truncate(struct draft *draft, struct step *step, struct error *err)
{
    (void)step;
    const struct plan *plan = draft_plan(draft, WITHOUT_METRICS, err);
    if (!plan)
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
    if (check_unchanged_since(draft, since, err) < 0)
        return -1;
    if (draft_view(draft)->schema && action_truncate(draft, step, err) < 0)
        return -1;
    return action_append(draft, step, err);
}
