#include "txn/actions/remade_rows.h"

#include "model/lineage.h"
#include "write/many_files.h"

static struct sha256_text digest_sources(const struct old_rows *old)
{
    SCOPED(buffer_free) struct buffer key = {0};
    buffer_printf(&key, "%d", old->plan->version->metadata->format_version);
    for (size_t i = 0; i < old->count; i++)
        draft_add_rewrite_key(&key, old->plan, old->files[i].file);
    return sha256_of(buffer_slice(&key));
}

static int write_rows(struct output *output, struct old_rows old, row_maker *make, void *context,
                      struct error *err)
{
    struct write_target target = output->target;
    AUTO(schema_unref)
    const struct schema *columns = metadata_has_lineage(old.plan->version->metadata) && old.count
                                       ? schema_with_lineage(target.schema)
                                       : schema_ref(target.schema);
    old.columns = target.schema = columns;
    AUTO(data_writer_free) struct data_writer *writer = data_writer_new(&target, err);
    if (!writer || make(context, &old, data_writer_sink(writer), err) < 0)
        return -1;
    return data_writer_finish(writer, &output->files, err);
}

int remade_rows_add(struct remade_rows *remade, struct draft *draft,
                    const struct marked_file *files, size_t count, row_maker *make, void *context,
                    struct error *err)
{
    const struct old_rows old = {draft_reading_plan(draft, err), files, count, NULL};
    if (!old.plan)
        return -1;
    struct sha256_text sources = digest_sources(&old);
    if (!remade->output || !text_equal(sources.text, remade->sources.text) ||
        !draft_can_reuse_exactly(draft, remade->output)) {
        if (draft_may_work(draft, err) < 0)
            return -1;
        struct output *output = draft_new_output(draft);
        if (write_rows(output, old, make, context, err) < 0)
            return -1;
        remade->sources = sources;
        remade->output = output;
    }
    draft->changed.added += remade->output->files.rows;
    return draft_add_output(draft, remade->output, err);
}

int old_rows_send(const void *context, struct batch_sink sink, struct error *err)
{
    const struct old_rows *old = context;
    AUTO(scan_free)
    struct scan *scan = scan_new(old->plan, (struct scan_request){.columns = old->columns});
    SCOPED(file_list_free) struct file_list files = {0};
    for (size_t i = 0; i < old->count; i++)
        VECTOR_PUSH(&files, old->files[i].file);
    SCOPED(file_queue_free)
    struct file_queue queue = {old->plan, scan, files, .most_open = SMALL_FILES_AT_ONCE};
    for (size_t i = 0; i < old->count; i++) {
        AUTO(scan_source_free) struct scan_source *source = file_queue_next(&queue, err);
        if (!source || row_marks_hide_others(old->files[i].marks, source, err) < 0 ||
            scan_source_send(source, sink, err) < 0)
            return -1;
    }
    return 0;
}
