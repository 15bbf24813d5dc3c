#include "write/many_files.h"

#include "base/limits.h"
#include "base/pool.h"

/* Rows count too, since a file that compresses well is large in memory. */
#define SMALL_BYTES (2 * MIB)
#define SMALL_ROWS 50000

struct lanes {
    const struct file_jobs *jobs;
    VECTOR(size_t) chosen;
    atomic_size_t next;
};

static bool mostly_waits(const struct plan *plan, const struct data_file *const *files,
                         size_t count)
{
    int128 bytes = 0, rows = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += files[i]->file_size < 0 ? INT64_MAX : files[i]->file_size;
        rows += files[i]->record_count < 0 ? INT64_MAX : files[i]->record_count;
    }
    return bytes <= SMALL_BYTES && rows <= SMALL_ROWS &&
           !store_is_local(table_io_store(plan->version->io));
}

static int run_lane(void *context, size_t lane, struct error *err)
{
    (void)lane;
    struct lanes *lanes = context;
    for (size_t i; (i = lanes->next++) < lanes->chosen.count;) {
        if (lanes->jobs->run(lanes->jobs->context, lanes->chosen.items[i], err) < 0) {
            lanes->next = lanes->chosen.count;
            return -1;
        }
    }
    return 0;
}

static int run_lanes(struct lanes *lanes, enum pool_kind pool, size_t most, struct error *err)
{
    return pool_for_each(pool, MIN(lanes->chosen.count, most), run_lane, lanes, err);
}

int file_jobs_run(const struct file_jobs *jobs, struct error *err)
{
    struct lanes small = {.jobs = jobs}, large = {.jobs = jobs};
    for (size_t job = 0; job < jobs->count; job++) {
        struct file_list files = jobs->files_of(jobs->context, job);
        struct lanes *lanes = mostly_waits(jobs->plan, files.items, files.count) ? &small : &large;
        VECTOR_PUSH(&lanes->chosen, job);
    }
    size_t most_large = jobs->most_large_at_once ? jobs->most_large_at_once : pool_cpu_count();
    int result = run_lanes(&small, POOL_IO, SMALL_FILES_AT_ONCE, err);
    if (result == 0)
        result = run_lanes(&large, POOL_CPU, most_large, err);
    free(small.chosen.items);
    free(large.chosen.items);
    return result;
}

void file_queue_free(struct file_queue *queue)
{
    for (size_t i = 0; i < queue->count; i++)
        scan_source_free(TAKE(queue->open[i]));
}

static int open_one(void *context, size_t index, struct error *err)
{
    struct file_queue *queue = context;
    queue->open[index] =
        scan_open(queue->scan, queue->files.items[queue->first + index], NULL, err);
    return queue->open[index] ? 0 : -1;
}

struct scan_source *file_queue_next(struct file_queue *queue, struct error *err)
{
    if (queue->taken == queue->count) {
        queue->first += queue->count;
        queue->taken = 0;
        size_t most = MIN(queue->most_open, queue->files.count - queue->first);
        queue->count = 1;
        while (queue->count < most &&
               mostly_waits(queue->plan, queue->files.items + queue->first + queue->count, 1))
            queue->count++;
        if (pool_for_each(POOL_IO, queue->count, open_one, queue, err) < 0)
            return NULL;
    }
    size_t index = queue->taken++;
    return TAKE(queue->open[index]);
}

int scan_files(const struct plan *plan, struct scan *scan, const struct file_list *files,
               struct batch_sink sink, struct error *err)
{
    SCOPED(file_queue_free)
    struct file_queue queue = {plan, scan, *files, .most_open = SMALL_FILES_AT_ONCE};
    for (size_t i = 0; i < files->count; i++) {
        AUTO(scan_source_free) struct scan_source *source = file_queue_next(&queue, err);
        if (!source || scan_source_send(source, sink, err) < 0)
            return -1;
    }
    return 0;
}
