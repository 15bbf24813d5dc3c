#include "txn/actions/sweep.h"

#include "base/pool.h"
#include "txn/commit/queue.h"
#include "txn/draft/ids.h"
#include "write/open_files.h"

#define LOT_FILES 1000
#define MOST_PATHS_REPORTED 100
#define MOST_REFRESHES 20

void sweep_free(struct sweep *sweep)
{
    reachable_files_free(&sweep->needed);
    strings_free(&sweep->metadata_files);
    if (sweep->version)
        table_version_unref(sweep->version);
}

int sweep_check_allowed(const struct metadata *metadata, struct error *err)
{
    if (!properties_bool(metadata->properties, "gc.enabled", true))
        return error_set(err, EINVAL, "gc.enabled is false: other tables may share these files");
    return 0;
}

static int add_real_path(const struct table_version *version, const char *recorded,
                         struct strings *out, struct error *err)
{
    char *real = recorded ? table_io_resolve(version->io, recorded, -1, err) : NULL;
    if (real)
        strings_add_owned(out, real);
    return real || !recorded ? 0 : -1;
}

int metadata_files_list(const struct table_version *version, struct strings *out, struct error *err)
{
    static const char *const statistics[] = {"statistics", "partition-statistics"};
    const struct metadata *metadata = version->metadata;
    for (size_t i = 0; i < metadata->metadata_log.count; i++)
        if (add_real_path(version, metadata->metadata_log.items[i].file, out, err) < 0)
            return -1;
    for (size_t i = 0; i < COUNT_OF(statistics); i++)
        JSON_EACH (entry, json_get(metadata->other, statistics[i]))
            if (add_real_path(version, json_string(json_get(entry, "statistics-path")), out, err) <
                0)
                return -1;
    return add_real_path(version, version->metadata_file, out, err);
}

static int need_version(struct sweep *sweep, struct error *err)
{
    const struct metadata *metadata = sweep->version->metadata;
    AUTO(free)
    const struct snapshot **snapshots =
        mem_zalloc(metadata->snapshots.count + 1, sizeof *snapshots);
    size_t count = 0;
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        if (!sweep->absent || !map_get(sweep->absent, snapshot_key(metadata->snapshots.items[i])))
            snapshots[count++] = metadata->snapshots.items[i];
    if (reachable_files_add_snapshots(&sweep->needed, sweep->version, snapshots, count, NULL, err) <
            0 ||
        (sweep->with_files && reachable_files_add_data(&sweep->needed, sweep->version, err) < 0))
        return -1;
    strings_free(&sweep->metadata_files);
    sweep->metadata_files = (struct strings){0};
    return metadata_files_list(sweep->version, &sweep->metadata_files, err);
}

/* 1 if there is a newer version. */
static int reload(struct sweep *sweep, struct error *err)
{
    const struct table_version *newest =
        table_reload(commit_queue_table(sweep->aftermath->queue), err);
    if (!newest)
        return -1;
    AUTO(table_version_unref) const struct table_version *old = sweep->version;
    sweep->version = newest;
    if (!text_equal(newest->metadata->table_uuid, sweep->aftermath->version->metadata->table_uuid))
        return error_set(err, EBUSY, "the table was replaced meanwhile");
    return !old || !text_equal(old->metadata_file, newest->metadata_file);
}

int sweep_refresh(struct sweep *sweep, struct error *err)
{
    if (reload(sweep, err) < 0)
        return -1;
    for (int tries = 1; need_version(sweep, err) < 0; tries++) {
        /* Another expiry may have taken a snapshot away while it was being read. */
        if (err->code != ENOENT || tries == MOST_REFRESHES ||
            reload(sweep, &(struct error){0}) <= 0)
            return error_wrap(err, "cannot tell which files are needed");
        reachable_files_free(&sweep->needed);
    }
    return 0;
}

struct lot {
    struct table_io *io;
    struct strings paths;
};

static int remove_path(void *context, size_t index, struct error *err)
{
    const struct lot *lot = context;
    return table_io_remove(lot->io, lot->paths.items[index], err);
}

/* A stalled writer relies on metadata files going oldest first. */
static int remove_lot(struct lot *lot, struct error *err)
{
    bool in_order = store_is_local(table_io_store(lot->io));
    for (size_t i = 0; i < lot->paths.count; i++)
        in_order |= text_ends_with(lot->paths.items[i], ".metadata.json");
    if (!in_order)
        return pool_for_each(POOL_IO, lot->paths.count, remove_path, lot, err);
    for (size_t i = 0; i < lot->paths.count; i++)
        if (remove_path(lot, i, err) < 0 && err->code != EACCES)
            return -1;
    return 0;
}

static int list_unclaimed(struct sweep *sweep, const struct strings *paths, size_t first,
                          struct strings *out, struct error *err)
{
    SCOPED(strings_free) struct strings unheld = {0};
    SCOPED(strings_free) struct strings kept = {0};
    SCOPED(map_free) struct map claimed = {0};
    /* In the order that a file passes through them. */
    for (size_t i = first; i < MIN(first + LOT_FILES, paths->count); i++)
        if (!open_files_contain(paths->items[i]))
            strings_add(&unheld, paths->items[i]);
    if (commit_queue_list_pending(sweep->aftermath->queue, &kept, err) < 0 ||
        sweep_refresh(sweep, err) < 0)
        return -1;
    strings_add_all(&kept, &sweep->metadata_files);
    for (size_t i = 0; i < kept.count; i++)
        map_put(&claimed, slice_of(kept.items[i]), &kept);
    for (size_t i = 0; i < unheld.count; i++)
        if (!map_get(&claimed, slice_of(unheld.items[i])) &&
            !reachable_files_has(&sweep->needed, unheld.items[i]))
            strings_add(out, unheld.items[i]);
    return 0;
}

static void report(struct sweep *sweep, const struct strings *paths)
{
    struct json *details = sweep->aftermath->details;
    sweep->removed += (int64_t)paths->count;
    int64_t so_far = 0; /* also by earlier actions of the transaction */
    json_int64(json_get(details, "removed-files"), &so_far);
    json_set_int(details, "removed-files", so_far + (int64_t)paths->count);
    if (!sweep->dry_run)
        return;
    struct json *listed = json_edit(details, "paths");
    if (!listed)
        listed = json_set(details, "paths", json_new_array());
    for (size_t i = 0; i < paths->count && json_count(listed) < MOST_PATHS_REPORTED; i++)
        json_push(listed, json_new_string(paths->items[i]));
}

int sweep_remove(struct sweep *sweep, const struct strings *paths, struct error *err)
{
    report(sweep, &(struct strings){0});
    for (size_t first = 0; first < paths->count; first += LOT_FILES) {
        struct lot lot = {.io = sweep->aftermath->version->io};
        int result = list_unclaimed(sweep, paths, first, &lot.paths, err);
        if (result == 0 && !sweep->dry_run)
            result = remove_lot(&lot, err);
        if (result == 0)
            report(sweep, &lot.paths);
        strings_free(&lot.paths);
        if (result < 0)
            return -1;
        progress_report(sweep->aftermath->intent->progress, "checked %zu of %zu files, %s %lld",
                        MIN(first + LOT_FILES, paths->count), paths->count,
                        sweep->dry_run ? "would remove" : "removed", (long long)sweep->removed);
    }
    return 0;
}
