#include "scan/equality_pass.h"

#include "base/key_map.h"
#include "base/pool.h"

#define PREFETCH_DISTANCE 16
#define OPENED_AT_ONCE 32 /* where the time goes on waiting for a remote store */

struct run {
    const struct equality_pass *pass;
    struct deleted_rows **out;
    bool *failed; /* for each data file */
    size_t lanes;
    atomic_size_t next_file;
    struct key_map index;
    int64_t newest; /* the highest sequence number in the index */
    const struct data_file *loading;
};

struct probe {
    const struct key_map *index;
    int64_t sequence_number;
    struct row_mask *mask;
};

/* Delete files that are opened side by side. */
struct wave {
    const struct table_access *table;
    const struct data_file *const *entries;
    struct stored_file files[OPENED_AT_ONCE];
};

void deleted_rows_unref(const void *rows)
{
    struct deleted_rows *last = (void *)rows;
    if (!last || !refcount_drop(&last->refs))
        return;
    free(last->mask.bits);
    free(last);
}

static void prefetch_after(const struct key_map *index, const struct row_keys *keys, size_t row)
{
    if (row + PREFETCH_DISTANCE < keys->count)
        key_map_prefetch(index, keys->items[row + PREFETCH_DISTANCE].hash);
    if (row + PREFETCH_DISTANCE / 2 < keys->count)
        key_map_prefetch_entry(index, keys->items[row + PREFETCH_DISTANCE / 2].hash);
}

static int mark_rows(void *context, const struct row_keys *keys, int64_t position,
                     struct error *err)
{
    (void)err;
    const struct probe *probe = context;
    for (size_t row = 0; row < keys->count; row++) {
        const struct row_key *key = &keys->items[row];
        prefetch_after(probe->index, keys, row);
        if (key_map_get(probe->index, key->bytes, key->hash, INT64_MIN) > probe->sequence_number)
            row_mask_set(probe->mask, position + (int64_t)row);
    }
    return 0;
}

static int mark_file(struct run *run, size_t number, struct error *err)
{
    const struct equality_pass *pass = run->pass;
    const struct data_file *entry = pass->data->items[number];
    bool is_older = entry->sequence_number < run->newest;
    if (run->out[number] && !is_older)
        return 0;
    SCOPED(stored_file_close) struct stored_file other = {0};
    if (number && stored_file_open(&other, pass->table, entry, NULL, err) < 0)
        return -1;
    const struct stored_file *file = number ? &other : pass->first;
    if (!run->out[number]) {
        run->out[number] = NEW(struct deleted_rows);
        if (row_mask_allocate(&run->out[number]->mask, file, err) < 0)
            return -1;
    }
    struct probe probe = {&run->index, entry->sequence_number, &run->out[number]->mask};
    return is_older ? equality_key_read(pass->key, file, mark_rows, &probe, err) : 0;
}

static int run_lane(void *context, size_t lane, struct error *err)
{
    (void)lane;
    struct run *run = context;
    for (size_t number; (number = run->next_file++) < run->pass->data->count;) {
        if (run->failed[number] || mark_file(run, number, err) == 0)
            continue;
        run->failed[number] = true;
        if (!number || err->code == EINTR) {
            run->next_file = run->pass->data->count;
            return -1;
        }
    }
    return 0;
}

/* Not on the pool of the processors, whose threads may all be waiting for this pass. */
static int empty_index(struct run *run, struct error *err)
{
    run->next_file = 0;
    int result =
        pool_for_each(POOL_IO, MIN(run->lanes, run->pass->data->count), run_lane, run, err);
    key_map_free(&run->index);
    run->newest = INT64_MIN;
    return result;
}

static int add_keys(void *context, const struct row_keys *keys, int64_t position, struct error *err)
{
    (void)position;
    struct run *run = context;
    if (key_map_peak_bytes(&run->index, keys->count, keys->bytes.size) > run->pass->index_bytes &&
        run->index.count && empty_index(run, err) < 0)
        return -1;
    int64_t number = run->loading->sequence_number;
    run->newest = MAX(run->newest, number);
    for (size_t row = 0; row < keys->count; row++) {
        prefetch_after(&run->index, keys, row);
        key_map_raise(&run->index, keys->items[row].bytes, keys->items[row].hash, number);
    }
    return 0;
}

static int open_deletes(void *context, size_t index, struct error *err)
{
    struct wave *wave = context;
    return stored_file_open(&wave->files[index], wave->table, wave->entries[index], NULL, err);
}

static int load_deletes(struct run *run, const struct stored_file *file, struct error *err)
{
    const struct equality_key *key = run->pass->key;
    for (size_t i = 0; i < key->id_count; i++)
        if (!stored_file_has(file, key->ids[i]))
            return error_set(err, EIO, "%s deletes by field %d, but does not have it",
                             file->entry->path, key->ids[i]);
    run->loading = file->entry;
    return equality_key_read(key, file, add_keys, run, err);
}

static int load_wave(struct run *run, size_t first, size_t count, struct error *err)
{
    AUTO(free) struct wave *wave = NEW(struct wave);
    wave->table = run->pass->table;
    wave->entries = run->pass->deletes->items + first;
    int result = pool_for_each(POOL_IO, count, open_deletes, wave, err);
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            result = load_deletes(run, &wave->files[i], err);
        stored_file_close(&wave->files[i]);
    }
    return result;
}

int equality_pass_run(const struct equality_pass *pass, struct deleted_rows **out,
                      struct error *err)
{
    bool is_local = store_is_local(table_io_store(pass->table->version->io));
    AUTO(free) bool *failed = mem_zalloc(pass->data->count, sizeof *failed);
    struct run run = {pass, out, failed, is_local ? pool_cpu_count() : OPENED_AT_ONCE,
                      .newest = INT64_MIN};
    size_t step = is_local ? 1 : OPENED_AT_ONCE;
    int result = 0;
    for (size_t first = 0; result == 0 && first < pass->deletes->count; first += step)
        result = load_wave(&run, first, MIN(step, pass->deletes->count - first), err);
    if (result == 0)
        result = empty_index(&run, err);
    key_map_free(&run.index);
    for (size_t i = 0; i < pass->data->count; i++)
        if (result < 0 || failed[i])
            deleted_rows_unref(TAKE(out[i]));
    return result;
}
