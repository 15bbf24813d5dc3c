/*
 * upsert with `op-column`, `patch` or `every`, and delete by keys. The input becomes a list of
 * changes; the rows with one of its keys are removed, and what the changes leave of each key is
 * added.
 */
#include "txn/actions/actions.h"
#include "txn/actions/change_input.h"
#include "txn/actions/keyed_rows.h"
#include "txn/actions/remade_rows.h"
#include "txn/actions/replaced_rows.h"
#include "txn/draft/reading.h"
#include "write/change_merge.h"

struct feed {
    struct evolve evolve;
    struct change_input input;
    struct input_keys keys;
    bool is_read; /* for the keys' schema */
    struct row_removal removal;
    struct output *last_rows; /* without `patch`, the rows that are added */
    struct replaced_rows replaced;
    struct remade_rows patched;
    /* During an application. */
    struct draft *draft;
    struct file_list new_files;
};

static void forget_input(struct feed *feed)
{
    change_input_free(&feed->input);
    input_keys_free(&feed->keys);
    row_removal_free(&feed->removal);
    file_list_free(&feed->new_files);
    *feed = (struct feed){.evolve = feed->evolve};
}

static void feed_free(void *state)
{
    forget_input(state);
    evolve_free(&((struct feed *)state)->evolve);
}

static int send_changes(void *changes, struct batch_sink sink, struct error *err)
{
    return change_list_send(changes, true, sink, err);
}

static int read_feed(struct feed *feed, struct draft *draft, struct step *step, bool only_keys,
                     struct error *err)
{
    AUTO(schema_unref) const struct schema *schema = keyed_schema(draft, err);
    if (!schema)
        return -1;
    if (!feed->is_read || !schema_same(schema, feed->keys.schema)) {
        if (draft_may_work(draft, err) < 0)
            return -1;
        forget_input(feed);
        const struct transaction_options *options = &draft->intent->options;
        struct key_source source = {send_changes, &feed->input.list,
                                    .last_wins =
                                        only_keys || options->op_column || options->every_ms};
        if ((only_keys ? change_input_read_keys : change_input_read)(&feed->input, draft, step,
                                                                     schema, err) < 0 ||
            input_keys_read(&feed->keys, schema, source, err) < 0)
            return -1;
        feed->is_read = true;
    }
    feed->draft = draft;
    reading_add_to_details(&draft->details, &feed->input.report);
    draft->rows += only_keys ? 0 : feed->input.list.rows;
    return 0;
}

static int make_patched(void *context, const struct old_rows *old, struct batch_sink out,
                        struct error *err)
{
    struct feed *feed = context;
    return changes_send_patched(&feed->input.list, &feed->keys, old->columns,
                                (struct old_row_source){old_rows_send, old}, out, err);
}

static int add_patched(void *context, const struct marked_file *files, size_t count,
                       struct error *err)
{
    struct feed *feed = context;
    return remade_rows_add(&feed->patched, feed->draft, files, count, make_patched, feed, err);
}

static int add_last_rows(struct feed *feed, struct error *err)
{
    struct draft *draft = feed->draft;
    if (!feed->last_rows || !draft_can_reuse(draft, feed->last_rows)) {
        if (draft_may_work(draft, err) < 0)
            return -1;
        struct output *output = draft_new_output(draft);
        AUTO(data_writer_free) struct data_writer *writer = data_writer_new(&output->target, err);
        if (!writer ||
            changes_send_last(&feed->input.list, &feed->keys, data_writer_sink(writer), err) < 0 ||
            data_writer_finish(writer, &output->files, err) < 0)
            return -1;
        feed->last_rows = output;
    }
    draft->changed.added += feed->last_rows->files.rows;
    return draft_add_output_listed(draft, feed->last_rows, &feed->new_files, err);
}

static int pass_on_ids(void *context, const struct marked_file *files, size_t count,
                       struct error *err)
{
    struct feed *feed = context;
    return replaced_rows_pass_on_ids(
        &feed->replaced, feed->draft, &feed->keys,
        (struct replacement){.old_rows = files, .old_count = count, .new_files = feed->new_files},
        err);
}

int upsert_changes(struct draft *draft, struct step *step, struct error *err)
{
    struct feed *feed = step_state(step, sizeof *feed, feed_free);
    const struct transaction_options *options = &draft->intent->options;
    bool patches = options->patch;
    struct ingest_input rows = step_input(draft, step);
    if (options->reading.evolve && spool_size(rows.spool) &&
        draft_evolve(&feed->evolve, draft, &rows, options->op_column, err) < 0)
        return -1;
    SCOPED(file_list_free) struct file_list old_files = {0};
    if (read_feed(feed, draft, step, false, err) < 0)
        return -1;
    struct removal_filter filter = removal_by_keys(&feed->keys, MERGE_MODE);
    if (draft_matching_files(draft, &filter.rows, &old_files, err) < 0 ||
        (!patches && add_last_rows(feed, err) < 0))
        return -1;
    filter.before_removal = patches ? add_patched : pass_on_ids;
    filter.context = feed;
    filter.only_counts = !patches && step_only_counts(draft, step);
    return row_removal_apply(&feed->removal, draft, &old_files, &filter, err);
}

int action_delete_keys(struct draft *draft, struct step *step, struct error *err)
{
    struct feed *feed = step_state(step, sizeof *feed, feed_free);
    SCOPED(file_list_free) struct file_list files = {0};
    if (read_feed(feed, draft, step, true, err) < 0)
        return -1;
    struct removal_filter filter = removal_by_keys(&feed->keys, DELETE_MODE);
    if (draft_matching_files(draft, &filter.rows, &files, err) < 0)
        return -1;
    filter.only_counts = step_only_counts(draft, step);
    return row_removal_apply(&feed->removal, draft, &files, &filter, err);
}
