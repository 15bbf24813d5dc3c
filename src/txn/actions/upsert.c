/*
 * upsert: the rows are written as for an append, their keys are read back, and older rows with one
 * of those keys are removed.
 */
#include "txn/actions/actions.h"
#include "txn/actions/keyed_rows.h"
#include "txn/actions/replaced_rows.h"
#include "write/many_files.h"

struct upsert {
    struct ingested ingested;
    struct input_keys keys;
    const struct output *keyed; /* that the keys are of; NULL until they have been checked */
    struct row_removal removal;
    struct replaced_rows replaced;
    /* During an application. */
    struct draft *draft;
    struct file_list new_files;
};

static void upsert_free(void *state)
{
    struct upsert *upsert = state;
    ingested_free(&upsert->ingested);
    input_keys_free(&upsert->keys);
    row_removal_free(&upsert->removal);
    file_list_free(&upsert->new_files);
}

static int send_keys(void *context, struct batch_sink sink, struct error *err)
{
    struct upsert *upsert = context;
    const struct plan *plan = draft_reading_plan(upsert->draft, err);
    if (!plan)
        return -1;
    const struct schema *schema = upsert->keys.schema;
    AUTO(schema_unref)
    struct schema *columns =
        schema_select(schema, schema->identifier_ids, schema->identifier_count);
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = columns});
    return scan_files(plan, scan, &upsert->new_files, sink, err);
}

static int update_keys(struct upsert *upsert, struct error *err)
{
    AUTO(schema_unref) const struct schema *schema = keyed_schema(upsert->draft, err);
    if (!schema)
        return -1;
    if (upsert->keyed == upsert->ingested.output && schema_same(upsert->keys.schema, schema))
        return 0;
    if (draft_may_work(upsert->draft, err) < 0)
        return -1;
    upsert->keyed = NULL;
    input_keys_free(&upsert->keys);
    if (input_keys_read(&upsert->keys, schema, (struct key_source){send_keys, upsert, false}, err) <
        0)
        return -1;
    upsert->keyed = upsert->ingested.output;
    return 0;
}

static int pass_on_ids(void *context, const struct marked_file *files, size_t count,
                       struct error *err)
{
    struct upsert *upsert = context;
    struct replacement replacement = {
        .old_rows = files, .old_count = count, .new_files = upsert->new_files};
    return replaced_rows_pass_on_ids(&upsert->replaced, upsert->draft, &upsert->keys, replacement,
                                     err);
}

int action_upsert(struct draft *draft, struct step *step, struct error *err)
{
    const struct transaction_options *options = &draft->intent->options;
    if (options->patch || options->op_column || options->every_ms)
        return upsert_changes(draft, step, err);
    struct upsert *upsert = step_state(step, sizeof *upsert, upsert_free);
    upsert->draft = draft;
    SCOPED(file_list_free) struct file_list old_files = {0};
    /* A missing key shows before the rows are read, and `evolve` may then change the schema. */
    AUTO(schema_unref) const struct schema *before = keyed_schema(draft, err);
    if (!before || ingested_update(&upsert->ingested, draft, step, err) < 0 ||
        draft_add_output_listed(draft, upsert->ingested.output, &upsert->new_files, err) < 0 ||
        update_keys(upsert, err) < 0)
        return -1;
    draft->rows += upsert->ingested.output->files.rows;
    draft->changed.added += upsert->ingested.output->files.rows;
    struct removal_filter filter = removal_by_keys(&upsert->keys, MERGE_MODE);
    filter.before_removal = pass_on_ids;
    filter.context = upsert;
    filter.only_counts = step_only_counts(draft, step);
    if (draft_matching_files(draft, &filter.rows, &old_files, err) < 0)
        return -1;
    old_files.count -= upsert->new_files.count; /* which come last */
    return row_removal_apply(&upsert->removal, draft, &old_files, &filter, err);
}
