#include "write/rewrite.h"

#include "model/lineage.h"
#include "write/many_files.h"

/* Each holds a reader's and a writer's buffers. */
#define MOST_AT_ONCE 4

struct rewriter {
    struct progress progress;
    const struct schema *columns; /* the outputs', and any lineage */
    const struct schema *read;    /* the same, unless there is a change */
    const struct row_change *change;
    const struct plan *plan;
    struct scan *scan;
    const struct rewrite *rewrites;
    size_t count, file_count;
    const char *verb;
    atomic_size_t files_done;
};

static int copy_rows(const struct rewriter *rewriter, const struct rewrite *rewrite,
                     struct scan_source *source, struct data_writer *writer, struct error *err)
{
    SCOPED(column_free) struct column batch;
    SCOPED(column_free) struct column changed;
    column_init(&batch, &rewriter->read->root);
    column_init(&changed, &rewriter->columns->root);
    const struct row_change *change = rewriter->change;
    int more;
    while ((more = scan_source_next(source, &batch, err)) > 0) {
        column_truncate(&changed, 0);
        if ((rewrite->amend && rewrite->amend(rewrite->context, &batch, err) < 0) ||
            (change && change->convert(change->context, &batch, &changed, err) < 0) ||
            data_writer_add(writer, change ? &changed : &batch, err) < 0)
            return -1;
    }
    return more;
}

static int run_rewrite(void *context, size_t index, struct error *err)
{
    struct rewriter *rewriter = context;
    const struct rewrite *rewrite = &rewriter->rewrites[index];
    struct write_target target = rewrite->output->target;
    target.schema = rewriter->columns;
    AUTO(data_writer_free) struct data_writer *writer = data_writer_new(&target, err);
    if (!writer)
        return -1;
    SCOPED(file_queue_free)
    struct file_queue queue = {rewriter->plan, rewriter->scan, rewrite->sources,
                               .most_open =
                                   SMALL_FILES_AT_ONCE / MIN(rewriter->count, MOST_AT_ONCE)};
    for (size_t i = 0; i < rewrite->sources.count; i++) {
        AUTO(scan_source_free) struct scan_source *source = file_queue_next(&queue, err);
        if (!source || row_marks_hide_others(rewrite->only, source, err) < 0 ||
            (rewrite->dropped.size && scan_source_hide(source, rewrite->dropped, err) < 0) ||
            copy_rows(rewriter, rewrite, source, writer, err) < 0)
            return -1;
        progress_report(rewriter->progress, "%s %zu of %zu files", rewriter->verb,
                        ++rewriter->files_done, rewriter->file_count);
    }
    return data_writer_finish(writer, &rewrite->output->files, err);
}

static struct file_list sources_of(void *context, size_t index)
{
    return ((const struct rewriter *)context)->rewrites[index].sources;
}

static const struct schema *with_any_lineage(const struct plan *plan, const struct schema *schema)
{
    return metadata_has_lineage(plan->version->metadata) ? schema_with_lineage(schema)
                                                         : schema_ref(schema);
}

int rewrite_all(const struct plan *plan, const struct rewrite *rewrites, size_t count,
                struct progress progress, const char *verb, struct error *err)
{
    return rewrite_all_changed(plan, rewrites, count, NULL, progress, verb, err);
}

int rewrite_all_changed(const struct plan *plan, const struct rewrite *rewrites, size_t count,
                        const struct row_change *change, struct progress progress, const char *verb,
                        struct error *err)
{
    if (!count)
        return 0;
    const struct schema *schema = rewrites->output->target.schema;
    AUTO(schema_unref)
    const struct schema *columns = with_any_lineage(plan, schema);
    AUTO(schema_unref)
    const struct schema *read = change ? with_any_lineage(plan, change->from) : schema_ref(columns);
    AUTO(scan_free) struct scan *scan = scan_new(plan, (struct scan_request){.columns = read});
    struct rewriter rewriter = {.progress = progress,
                                .columns = columns,
                                .read = read,
                                .change = change,
                                .plan = plan,
                                .scan = scan,
                                .rewrites = rewrites,
                                .count = count,
                                .verb = verb};
    for (size_t i = 0; i < count; i++)
        rewriter.file_count += rewrites[i].sources.count;
    return file_jobs_run(
        &(struct file_jobs){plan, count, sources_of, run_rewrite, &rewriter, MOST_AT_ONCE}, err);
}
