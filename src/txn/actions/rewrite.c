#include "txn/actions/rewrite.h"

#include "base/pool.h"
#include "scan/scan.h"

/* Each holds a reader's and a writer's buffers. */
#define MOST_AT_ONCE 4

struct job {
    const struct draft *draft;
    struct scan *scan;
    const struct rewrite *rewrites;
    size_t count, file_count;
    const char *verb;
    atomic_size_t next, files_done;
};

struct copier {
    struct data_writer *writer;
    const struct buffer *dropped;
    size_t row; /* of the source's live rows */
    struct column kept;
    VECTOR(uint32_t) rows;
};

static void copier_free(struct copier *copier)
{
    if (copier->writer)
        data_writer_free(copier->writer);
    column_free(&copier->kept);
    free(copier->rows.items);
}

static int copy_batch(void *context, const struct column *batch, struct error *err)
{
    struct copier *copier = context;
    const struct buffer *dropped = copier->dropped;
    if (!dropped)
        return data_writer_add(copier->writer, batch, err);
    copier->rows.items = mem_grow(copier->rows.items, &copier->rows.capacity, batch->length + 1,
                                  sizeof *copier->rows.items);
    size_t count = 0;
    for (size_t i = 0; i < batch->length; i++, copier->row++) {
        copier->rows.items[count] = (uint32_t)i;
        count += copier->row / 8 >= dropped->size ||
                 !(dropped->data[copier->row / 8] >> copier->row % 8 & 1);
    }
    if (count == batch->length)
        return data_writer_add(copier->writer, batch, err);
    column_truncate(&copier->kept, 0);
    column_append_rows(&copier->kept, batch, copier->rows.items, count);
    return count ? data_writer_add(copier->writer, &copier->kept, err) : 0;
}

static int run_rewrite(struct job *job, const struct rewrite *rewrite, struct error *err)
{
    const struct write_target *target = &rewrite->output->target;
    SCOPED(copier_free)
    struct copier copier = {.writer = data_writer_new(target, err), .dropped = rewrite->dropped};
    if (!copier.writer)
        return -1;
    column_init(&copier.kept, &target->schema->root);
    for (size_t i = 0; i < rewrite->sources.count; i++) {
        if (scan_file(job->scan, rewrite->sources.items[i], NULL,
                      (struct batch_sink){copy_batch, &copier}, err) < 0)
            return -1;
        intent_report(job->draft->intent, "%s %zu of %zu files", job->verb, ++job->files_done,
                      job->file_count);
    }
    return data_writer_finish(copier.writer, &rewrite->output->files, err);
}

static int work(void *context, size_t worker, struct error *err)
{
    (void)worker;
    struct job *job = context;
    for (size_t i; (i = job->next++) < job->count;) {
        if (run_rewrite(job, &job->rewrites[i], err) < 0) {
            job->next = job->count;
            return -1;
        }
    }
    return 0;
}

int rewrite_all(struct draft *draft, const struct plan *plan, const struct rewrite *rewrites,
                size_t count, const char *verb, struct error *err)
{
    if (!count)
        return 0;
    AUTO(scan_free) struct scan *scan = scan_new(plan, draft_view(draft)->schema);
    struct job job = {
        .draft = draft, .scan = scan, .rewrites = rewrites, .count = count, .verb = verb};
    for (size_t i = 0; i < count; i++)
        job.file_count += rewrites[i].sources.count;
    return pool_for_each(POOL_CPU, MIN(count, MOST_AT_ONCE), work, &job, err);
}
