#include "write/rewrite.h"

#include "base/pool.h"
#include "model/lineage.h"
#include "scan/scan.h"

/* Each holds a reader's and a writer's buffers. */
#define MOST_AT_ONCE 4

struct rewriter {
    struct progress progress;
    const struct schema *columns; /* the outputs', and any lineage */
    const struct schema *read;    /* the same, unless there is a change */
    const struct row_change *change;
    struct scan *scan;
    const struct rewrite *rewrites;
    size_t count, file_count;
    const char *verb;
    atomic_size_t next, files_done;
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

static int run_rewrite(struct rewriter *rewriter, const struct rewrite *rewrite, struct error *err)
{
    struct write_target target = rewrite->output->target;
    target.schema = rewriter->columns;
    AUTO(data_writer_free) struct data_writer *writer = data_writer_new(&target, err);
    if (!writer)
        return -1;
    for (size_t i = 0; i < rewrite->sources.count; i++) {
        AUTO(scan_source_free)
        struct scan_source *source = marked_file_open(
            &(struct marked_file){rewrite->sources.items[i], rewrite->only}, rewriter->scan, err);
        if (!source ||
            (rewrite->dropped.size && scan_source_hide(source, rewrite->dropped, err) < 0) ||
            copy_rows(rewriter, rewrite, source, writer, err) < 0)
            return -1;
        progress_report(rewriter->progress, "%s %zu of %zu files", rewriter->verb,
                        ++rewriter->files_done, rewriter->file_count);
    }
    return data_writer_finish(writer, &rewrite->output->files, err);
}

static int work(void *context, size_t worker, struct error *err)
{
    (void)worker;
    struct rewriter *rewriter = context;
    for (size_t i; (i = rewriter->next++) < rewriter->count;) {
        if (run_rewrite(rewriter, &rewriter->rewrites[i], err) < 0) {
            rewriter->next = rewriter->count;
            return -1;
        }
    }
    return 0;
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
                                .scan = scan,
                                .rewrites = rewrites,
                                .count = count,
                                .verb = verb};
    for (size_t i = 0; i < count; i++)
        rewriter.file_count += rewrites[i].sources.count;
    return pool_for_each(POOL_CPU, MIN(count, MOST_AT_ONCE), work, &rewriter, err);
}
