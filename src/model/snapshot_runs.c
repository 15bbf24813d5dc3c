#include "model/snapshot_runs.h"

#include "base/limits.h"
#include "base/pool.h"

/* Each run starts in a stretch of its own. */
#define STRETCH_BYTES (256 * KIB)
#define LONGEST_OPENING 64

/* It stops at any error, which the reading in order then meets and reports. */
static int read_run(void *context, size_t index, struct error *err)
{
    struct snapshot_runs *runs = context;
    struct slice rest = slice_after(runs->text, index * STRETCH_BYTES);
    const char *stretch_end = rest.data + MIN(rest.size, STRETCH_BYTES);
    SCOPED(json_scan_free)
    struct json_scan scan =
        json_scan_begin((struct slice){rest.data, MIN(rest.size, 2 * STRETCH_BYTES)});
    scan.at = memmem(rest.data, stretch_end - rest.data, runs->opening.data, runs->opening.size);
    mem_expect(2 * STRETCH_BYTES);
    struct snapshot_run run = {.text.data = scan.at};
    for (const struct snapshot *snapshot;
         scan.at && (snapshot = snapshot_read(&scan, runs->source, err));) {
        VECTOR_PUSH(&run.snapshots, snapshot);
        run.text.size = (size_t)(scan.at - run.text.data);
        if (scan.at >= stretch_end || json_scan_item(&scan, err) <= 0 || scan.at >= stretch_end)
            break;
    }
    runs->runs[index] = run;
    return 0;
}

struct snapshot_runs snapshot_runs_read(struct slice text, struct shared_text *source)
{
    if (text.size <= STRETCH_BYTES)
        return (struct snapshot_runs){0};
    const char *first_colon = memchr(text.data, ':', LONGEST_OPENING);
    if (!first_colon || *text.data != '{')
        return (struct snapshot_runs){0};
    struct snapshot_runs runs = {.text = text,
                                 .source = source,
                                 .opening = {text.data, first_colon - text.data},
                                 .count = (text.size + STRETCH_BYTES - 1) / STRETCH_BYTES};
    runs.runs = mem_zalloc(runs.count, sizeof(*runs.runs));
    pool_for_each(POOL_CPU, runs.count, read_run, &runs, &(struct error){0});
    return runs;
}

struct snapshot_run *snapshot_runs_find(const struct snapshot_runs *runs, const char *at)
{
    size_t index = runs->count ? (size_t)(at - runs->text.data) / STRETCH_BYTES : 0;
    struct snapshot_run *run = index < runs->count ? &runs->runs[index] : NULL;
    return run && run->snapshots.count && run->text.data == at ? run : NULL;
}

void snapshot_runs_free(struct snapshot_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++) {
        for (size_t j = 0; j < runs->runs[i].snapshots.count; j++)
            snapshot_unref(runs->runs[i].snapshots.items[j]);
        free(runs->runs[i].snapshots.items);
    }
    free(runs->runs);
}
