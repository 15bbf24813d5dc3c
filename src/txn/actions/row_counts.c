#include "txn/actions/row_counts.h"

#include "base/pool.h"
#include "scan/scan.h"

#define UNKNOWN_COUNT (-1)

struct counting {
    struct scan *scan;
    struct file_list files;
    VECTOR(int64_t *) counts; /* one for each file, in the intent's map */
};

static void counting_free(struct counting *counting)
{
    file_list_free(&counting->files);
    free(counting->counts.items);
}

static int count_file(void *context, size_t index, struct error *err)
{
    const struct counting *counting = context;
    AUTO(scan_source_free)
    struct scan_source *source = scan_open(counting->scan, counting->files.items[index], NULL, err);
    if (source)
        *counting->counts.items[index] = scan_source_live_rows(source);
    return source || err->code != EINTR ? 0 : -1;
}

static void add_count(struct draft *draft, int64_t count)
{
    struct row_changes *changed = &draft->changed;
    changed->uncounted |=
        count < 0 || __builtin_add_overflow(changed->deleted, count, &changed->deleted);
}

int draft_count_removed(struct draft *draft, const struct file_list *files, struct error *err)
{
    const struct plan *plan = draft_reading_plan(draft, err);
    if (!plan)
        return -1;
    struct intent *intent = draft->intent;
    SCOPED(counting_free) struct counting counting = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        key.size = 0;
        draft_add_rows_key(&key, plan, file);
        bool has_deletes = key.size > strlen(file->path);
        const int64_t *known =
            has_deletes ? map_get(&intent->live_rows, buffer_slice(&key)) : &file->record_count;
        if (known) {
            add_count(draft, *known);
            continue;
        }
        if (draft_may_work(draft, err) < 0)
            return -1;
        int64_t *count = ARENA_NEW(&intent->arena, int64_t, 1);
        *count = UNKNOWN_COUNT;
        map_put(&intent->live_rows, arena_slice(&intent->arena, buffer_slice(&key)), count);
        VECTOR_PUSH(&counting.files, file);
        VECTOR_PUSH(&counting.counts, count);
    }
    if (!counting.files.count)
        return 0;
    AUTO(schema_unref) struct schema *no_columns = schema_new(NULL);
    AUTO(scan_free)
    struct scan *scan = scan_new(plan, (struct scan_request){.columns = no_columns});
    counting.scan = scan;
    if (pool_for_each(POOL_CPU, counting.files.count, count_file, &counting, err) < 0)
        return -1;
    for (size_t i = 0; i < counting.counts.count; i++)
        add_count(draft, *counting.counts.items[i]);
    return 0;
}

int draft_remove_counted(struct draft *draft, const struct file_list *files, struct error *err)
{
    if (draft_count_removed(draft, files, err) < 0)
        return -1;
    for (size_t i = 0; i < files->count; i++)
        draft_remove_file(draft, files->items[i]);
    return 0;
}
