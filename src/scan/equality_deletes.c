/*
 * Applies equality delete files. A stream of upserts leaves tables in which most delete files apply
 * to most data files, so reading them for each would take quadratic time. Where that reading costs
 * more than the data file's own, one pass also serves the files around it, as many as make it worth
 * while, and their results wait in a cache at one bit a row.
 */
#include "base/cancel.h"
#include "scan/equality_pass.h"

#define INDEX_BYTES (360 * MIB)
#define CACHE_BYTES (64 * MIB)
#define MOST_ROWS_A_PASS (2 * CACHE_BYTES) /* their bits take a quarter of the cache */
#define ROWS_FOR_EACH_KEY 4                /* that a pass tries to serve */
#define ROWS_WORTH_A_FILE 2000             /* take about as long to read as a file to open */
#define MANY_KEYS (1 << 18)

/* The delete files that apply to one data file and have the same key, spec and partition. */
struct group {
    const struct plan *plan;
    const struct table_access *table;
    const struct stored_file *file;
    const struct data_file *model; /* one of them */
    struct equality_key key;
    struct file_list deletes; /* by sequence number */
    struct buffer partition;  /* as a key; empty if they apply to all */
};

/* Tells a tail of a group's deletes from any other list. */
struct tail {
    size_t count;
    uint64_t hash;
};

static struct object_cache cache = OBJECT_CACHE(deleted_rows_unref, CACHE_BYTES);

/* One large pass runs at a time, which bounds the memory, and spares neighbours a second one. */
static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static bool turn_is_taken;

static int turn_begin(struct error *err)
{
    HOLD(&turn_lock);
    while (turn_is_taken) {
        if (cancel_check(err) < 0)
            return -1;
        lock_wait_ms(&turn_ended, &turn_lock, CANCEL_POLL_MS);
    }
    turn_is_taken = true;
    return 0;
}

static void turn_end(void)
{
    HOLD(&turn_lock);
    turn_is_taken = false;
    pthread_cond_broadcast(&turn_ended);
}

static void group_free(struct group *group)
{
    equality_key_free(&group->key);
    file_list_free(&group->deletes);
    buffer_free(&group->partition);
}

static bool same_group(const struct data_file *a, const struct data_file *b)
{
    return b->content == CONTENT_EQUALITY_DELETES && a->spec_id == b->spec_id &&
           a->details->equality_count == b->details->equality_count &&
           memcmp(a->details->equality_ids, b->details->equality_ids,
                  a->details->equality_count * sizeof(int32_t)) == 0;
}

/* Widens the tail to the deletes that are newer than the file. */
static void extend_tail(struct tail *tail, const struct file_list *deletes,
                        const struct data_file *file)
{
    for (; tail->count < deletes->count; tail->count++) {
        const struct data_file *next = deletes->items[deletes->count - 1 - tail->count];
        if (next->sequence_number <= file->sequence_number)
            return;
        tail->hash += hash_bytes(slice_of(next->path));
    }
}

static struct slice cache_key(struct buffer *key, const struct group *group,
                              const struct data_file *file, struct tail tail)
{
    key->size = 0;
    file_cache_key(key, group->table->version, file->path);
    type_write_text(key, &group->key.type);
    buffer_add(key, group->key.ids, group->key.id_count * sizeof *group->key.ids);
    buffer_add(key, &tail.count, sizeof tail.count);
    buffer_add(key, &tail.hash, sizeof tail.hash);
    return buffer_slice(key);
}

static const struct deleted_rows *find_cached(const struct group *group)
{
    SCOPED(buffer_free) struct buffer key = {0};
    struct tail tail = {0};
    extend_tail(&tail, &group->deletes, group->file->entry);
    return object_cache_get(&cache, cache_key(&key, group, group->file->entry, tail));
}

static int64_t cost_in_rows(const struct data_file *file)
{
    return MIN(MAX(file->record_count, 0), MOST_ROWS_A_PASS) + ROWS_WORTH_A_FILE;
}

static bool is_neighbour(const struct group *group, const struct data_file *file,
                         struct buffer *scratch)
{
    if (file == group->file->entry ||
        file->sequence_number >= group->deletes.items[group->deletes.count - 1]->sequence_number)
        return false;
    if (!group->partition.size)
        return true;
    if (file->spec_id != group->model->spec_id)
        return false;
    scratch->size = 0;
    spec_add_partition_key(scratch, metadata_spec(group->plan->version->metadata, file->spec_id),
                           file->partition);
    return slice_equal(buffer_slice(scratch), buffer_slice(&group->partition));
}

/* Scans go from old to new, so newer files come first. Returns the oldest of them all. */
static const struct data_file *add_neighbours(const struct group *group, int64_t rows,
                                              struct file_list *out)
{
    const struct file_list *data = &group->plan->data;
    const struct data_file *oldest = group->file->entry;
    SCOPED(buffer_free) struct buffer scratch = {0};
    size_t own = 0;
    while (own < data->count && data->items[own] != oldest)
        own++;
    for (size_t step = 1; own < data->count && step < data->count && rows > 0; step++) {
        const struct data_file *file =
            data->items[own + step < data->count ? own + step : data->count - 1 - step];
        if (!is_neighbour(group, file, &scratch))
            continue;
        VECTOR_PUSH(out, file);
        rows -= cost_in_rows(file);
        oldest = file->sequence_number < oldest->sequence_number ? file : oldest;
    }
    return oldest;
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct data_file *a = *(const struct data_file *const *)left,
                           *b = *(const struct data_file *const *)right;
    return (a->sequence_number < b->sequence_number) - (a->sequence_number > b->sequence_number);
}

/* `data` is newest first, but for the group's own file at its head. */
static void keep_results(const struct group *group, const struct equality_pass *pass,
                         struct deleted_rows **results)
{
    SCOPED(buffer_free) struct buffer key = {0};
    struct tail tail = {0};
    for (size_t i = 0; i < pass->data->count; i++) {
        if (i == 1)
            tail = (struct tail){0};
        extend_tail(&tail, pass->deletes, pass->data->items[i]);
        if (results[i])
            object_cache_put(&cache, cache_key(&key, group, pass->data->items[i], tail), results[i],
                             row_mask_bytes(&results[i]->mask) + sizeof *results[i]);
        if (i)
            deleted_rows_unref(results[i]);
    }
}

static const struct deleted_rows *run_pass(const struct group *group, int64_t spare_rows,
                                           struct error *err)
{
    SCOPED(file_list_free) struct file_list data = {0}, applying = {0}, deletes = {0};
    VECTOR_PUSH(&data, group->file->entry);
    plan_deletes_for(group->plan, add_neighbours(group, spare_rows, &data), &applying);
    qsort(data.items + 1, data.count - 1, sizeof *data.items, compare_newest_first);
    for (size_t i = 0; i < applying.count; i++)
        if (same_group(group->model, applying.items[i]))
            VECTOR_PUSH(&deletes, applying.items[i]);

    struct equality_pass pass = {group->table, &group->key, &deletes,
                                 &data,        group->file, INDEX_BYTES};
    AUTO(free) struct deleted_rows **results = mem_zalloc(data.count, sizeof *results);
    if (equality_pass_run(&pass, results, err) == 0) {
        keep_results(group, &pass, results);
        return results[0];
    }
    /* The fault may lie in a delete file that only older neighbours need. */
    return deletes.count > group->deletes.count && err->code != EINTR ? run_pass(group, 0, err)
                                                                      : NULL;
}

static const struct deleted_rows *find_deleted_rows(const struct group *group, struct error *err)
{
    const struct deleted_rows *rows = find_cached(group);
    if (rows)
        return rows;
    int64_t keys = 0;
    for (size_t i = 0; i < group->deletes.count; i++)
        keys += cost_in_rows(group->deletes.items[i]);
    int64_t spare_rows =
        MIN(keys * ROWS_FOR_EACH_KEY, MOST_ROWS_A_PASS) - cost_in_rows(group->file->entry);
    if (keys < MANY_KEYS)
        return run_pass(group, spare_rows, err);
    if (turn_begin(err) < 0)
        return NULL;
    rows = find_cached(group);
    rows = rows ? rows : run_pass(group, spare_rows, err);
    turn_end();
    return rows;
}

static int mark_group(const struct group *group, struct row_mask *mask, struct error *err)
{
    AUTO(deleted_rows_unref) const struct deleted_rows *rows = find_deleted_rows(group, err);
    if (!rows)
        return -1;
    if (rows->mask.row_count != mask->row_count)
        return error_set(err, EIO, "%s has changed since it was first read",
                         group->file->entry->path);
    for (size_t i = 0; i < row_mask_bytes(mask); i++)
        mask->bits[i] |= rows->mask.bits[i];
    return 0;
}

int equality_deletes_mark(const struct plan *plan, const struct table_access *table,
                          const struct stored_file *file, const struct file_list *deletes,
                          struct row_mask *mask, struct error *err)
{
    SCOPED(file_list_free) struct file_list left = {0};
    for (size_t i = 0; i < deletes->count; i++)
        if (deletes->items[i]->content == CONTENT_EQUALITY_DELETES)
            VECTOR_PUSH(&left, deletes->items[i]);

    while (left.count) {
        SCOPED(group_free) struct group group = {plan, table, file, .model = left.items[0]};
        if (equality_key_init(&group.key, table, group.model, err) < 0)
            return -1;
        const struct spec *spec = metadata_spec(plan->version->metadata, group.model->spec_id);
        if (!spec_is_unpartitioned(spec))
            spec_add_partition_key(&group.partition, spec, group.model->partition);
        size_t others = 0;
        for (size_t i = 0; i < left.count; i++) {
            if (same_group(group.model, left.items[i]))
                VECTOR_PUSH(&group.deletes, left.items[i]);
            else
                left.items[others++] = left.items[i];
        }
        left.count = others;
        if (mark_group(&group, mask, err) < 0)
            return -1;
    }
    return 0;
}
