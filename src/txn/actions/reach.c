#include "txn/actions/reach.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/pool.h"
#include "store/location.h"

struct job {
    struct reach *reach; /* under `lock` */
    pthread_mutex_t lock;
    const struct table_version *version;
    const struct snapshot *const *snapshots;
    const struct reach *except;
    struct map seen; /* recorded paths of manifests, which most lists share */
    struct arena arena;
};

void reach_free(struct reach *reach)
{
    map_free(&reach->paths);
    map_free(&reach->outside_base_names);
    strings_free(&reach->lists);
    strings_free(&reach->manifests);
    strings_free(&reach->files);
    free(reach->unread.items);
    arena_free(&reach->arena);
    *reach = (struct reach){0};
}

bool reach_has(const struct reach *reach, const char *real_path)
{
    return map_get(&reach->paths, slice_of(real_path)) ||
           map_get(&reach->outside_base_names, slice_of(path_base_name(real_path)));
}

/* 1 if the path is new. */
static int add_path(struct job *job, const char *recorded, int64_t size, struct strings *kind,
                    struct error *err)
{
    struct reach *reach = job->reach;
    AUTO(free) char *resolved = table_io_resolve(job->version->io, recorded, size, err);
    if (!resolved)
        return -1;
    if (map_get(&reach->paths, slice_of(resolved)) ||
        (job->except && reach_has(job->except, resolved)))
        return 0;
    const char *real = arena_strdup(&reach->arena, resolved);
    map_put(&reach->paths, slice_of(real), real);
    if (!location_below(real, table_io_root(job->version->io)))
        map_put(&reach->outside_base_names, slice_of(path_base_name(real)), real);
    else if (reach->gone)
        strings_add(kind, real);
    return 1;
}

static int pass_over(const struct job *job, const struct error *err)
{
    return job->reach->gone && err->code != EINTR ? 0 : -1;
}

static int add_manifest(struct job *job, const struct manifest_file *listed,
                        const struct schema *schema, struct error *err)
{
    struct reach *reach = job->reach;
    if (map_get(&job->seen, slice_of(listed->path)))
        return 0;
    map_put(&job->seen, slice_of(arena_strdup(&job->arena, listed->path)), job);
    int added = add_path(job, listed->path, listed->length, &reach->manifests, err);
    if (added > 0)
        VECTOR_PUSH(&reach->unread,
                    (struct unread_manifest){manifest_file_copy(listed, &reach->arena), schema});
    return added;
}

static int add_list_path(struct job *job, const struct snapshot *snapshot, struct error *err)
{
    HOLD(&job->lock);
    if (!snapshot->manifest_list)
        return 1;
    return add_path(job, snapshot->manifest_list, -1, &job->reach->lists, err);
}

static int add_snapshot(void *context, size_t index, struct error *err)
{
    struct job *job = context;
    int added = add_list_path(job, job->snapshots[index], err);
    if (added <= 0)
        return added;
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(job->version, job->snapshots[index], err);
    if (!list)
        return pass_over(job, err);
    const struct schema *schema = metadata_schema_of(job->version->metadata, job->snapshots[index]);
    HOLD(&job->lock);
    for (size_t i = 0; i < list->count; i++)
        if (add_manifest(job, &list->manifests[i], schema, err) < 0)
            return -1;
    return 0;
}

static int add_entries(void *context, size_t index, struct error *err)
{
    struct job *job = context;
    const struct unread_manifest *unread = &job->reach->unread.items[index];
    AUTO(table_version_unref)
    const struct table_version *version = table_version_for_schema(job->version, unread->schema);
    AUTO(manifest_unref)
    const struct manifest *manifest = manifest_load(version, &unread->listed, WITHOUT_METRICS, err);
    if (!manifest)
        return pass_over(job, err);
    HOLD(&job->lock);
    for (size_t i = 0; i < manifest->count; i++) {
        const struct data_file *file = &manifest->entries[i];
        if (file->status != ENTRY_DELETED &&
            add_path(job, file->path, file->file_size, &job->reach->files, err) < 0)
            return -1;
    }
    return 0;
}

static int run(struct job *job, size_t count, int (*step)(void *, size_t, struct error *),
               struct error *err)
{
    bool local = store_is_local(table_io_store(job->version->io));
    pthread_mutex_init(&job->lock, NULL);
    int result = pool_for_each(local ? POOL_CPU : POOL_IO, count, step, job, err);
    pthread_mutex_destroy(&job->lock);
    map_free(&job->seen);
    arena_free(&job->arena);
    return result;
}

int reach_add_snapshots(struct reach *reach, const struct table_version *version,
                        const struct snapshot *const *snapshots, size_t count,
                        const struct reach *except, struct error *err)
{
    struct job job = {.reach = reach, .version = version, .snapshots = snapshots, .except = except};
    return run(&job, count, add_snapshot, err);
}

int reach_add_files(struct reach *reach, const struct table_version *version, struct error *err)
{
    struct job job = {.reach = reach, .version = version};
    if (run(&job, reach->unread.count, add_entries, err) < 0)
        return -1;
    reach->unread.count = 0;
    return 0;
}
