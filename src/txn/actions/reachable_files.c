#include "txn/actions/reachable_files.h"

#include "base/file.h"
#include "base/lock.h"
#include "base/pool.h"
#include "store/location.h"

struct walk {
    struct reachable_files *reachable; /* under `lock` */
    pthread_mutex_t lock;
    const struct table_version *version;
    const struct snapshot *const *snapshots;
    const struct reachable_files *except;
    struct map seen; /* recorded paths of manifests, which most lists share */
    struct arena arena;
};

void reachable_files_free(struct reachable_files *reachable)
{
    map_free(&reachable->paths);
    map_free(&reachable->outside_base_names);
    strings_free(&reachable->lists);
    strings_free(&reachable->manifests);
    strings_free(&reachable->files);
    free(reachable->unread.items);
    arena_free(&reachable->arena);
    *reachable = (struct reachable_files){0};
}

bool reachable_files_has(const struct reachable_files *reachable, const char *real_path)
{
    return map_get(&reachable->paths, slice_of(real_path)) ||
           map_get(&reachable->outside_base_names, slice_of(path_base_name(real_path)));
}

/* 1 if the path is new. */
static int add_path(struct walk *walk, const char *recorded, int64_t size, struct strings *kind,
                    struct error *err)
{
    struct reachable_files *reachable = walk->reachable;
    AUTO(free) char *resolved = table_io_resolve(walk->version->io, recorded, size, err);
    if (!resolved)
        return -1;
    if (map_get(&reachable->paths, slice_of(resolved)) ||
        (walk->except && reachable_files_has(walk->except, resolved)))
        return 0;
    const char *real = arena_strdup(&reachable->arena, resolved);
    map_put(&reachable->paths, slice_of(real), real);
    if (!location_below(real, table_io_root(walk->version->io)))
        map_put(&reachable->outside_base_names, slice_of(path_base_name(real)), real);
    else if (reachable->gone)
        strings_add(kind, real);
    return 1;
}

static int pass_over(const struct walk *walk, const struct error *err)
{
    return walk->reachable->gone && err->code != EINTR ? 0 : -1;
}

static int add_manifest(struct walk *walk, const struct manifest_file *listed,
                        const struct schema *schema, struct error *err)
{
    struct reachable_files *reachable = walk->reachable;
    if (map_get(&walk->seen, slice_of(listed->path)))
        return 0;
    map_put(&walk->seen, slice_of(arena_strdup(&walk->arena, listed->path)), walk);
    int added = add_path(walk, listed->path, listed->length, &reachable->manifests, err);
    if (added > 0)
        VECTOR_PUSH(&reachable->unread, (struct unread_manifest){
                                            manifest_file_copy(listed, &reachable->arena), schema});
    return added;
}

static int add_list_path(struct walk *walk, const struct snapshot *snapshot, struct error *err)
{
    HOLD(&walk->lock);
    if (!snapshot->manifest_list)
        return 1;
    return add_path(walk, snapshot->manifest_list, -1, &walk->reachable->lists, err);
}

static int add_snapshot(void *context, size_t index, struct error *err)
{
    struct walk *walk = context;
    int added = add_list_path(walk, walk->snapshots[index], err);
    if (added <= 0)
        return added;
    AUTO(manifest_list_unref)
    const struct manifest_list *list =
        manifest_list_load(walk->version, walk->snapshots[index], err);
    if (!list)
        return pass_over(walk, err);
    const struct schema *schema =
        metadata_schema_of(walk->version->metadata, walk->snapshots[index]);
    HOLD(&walk->lock);
    for (size_t i = 0; i < list->count; i++)
        if (add_manifest(walk, &list->manifests[i], schema, err) < 0)
            return -1;
    return 0;
}

static int add_entries(void *context, size_t index, struct error *err)
{
    struct walk *walk = context;
    const struct unread_manifest *unread = &walk->reachable->unread.items[index];
    AUTO(table_version_unref)
    const struct table_version *version = table_version_for_schema(walk->version, unread->schema);
    AUTO(manifest_unref)
    const struct manifest *manifest = manifest_load(version, &unread->listed, WITHOUT_METRICS, err);
    if (!manifest)
        return pass_over(walk, err);
    HOLD(&walk->lock);
    for (size_t i = 0; i < manifest->count; i++) {
        const struct data_file *file = &manifest->entries[i];
        if (file->status != ENTRY_DELETED &&
            add_path(walk, file->path, file->file_size, &walk->reachable->files, err) < 0)
            return -1;
    }
    return 0;
}

static int run(struct walk *walk, size_t count, int (*step)(void *, size_t, struct error *),
               struct error *err)
{
    bool local = store_is_local(table_io_store(walk->version->io));
    pthread_mutex_init(&walk->lock, NULL);
    int result = pool_for_each(local ? POOL_CPU : POOL_IO, count, step, walk, err);
    pthread_mutex_destroy(&walk->lock);
    map_free(&walk->seen);
    arena_free(&walk->arena);
    return result;
}

int reachable_files_add_snapshots(struct reachable_files *reachable,
                                  const struct table_version *version,
                                  const struct snapshot *const *snapshots, size_t count,
                                  const struct reachable_files *except, struct error *err)
{
    struct walk walk = {
        .reachable = reachable, .version = version, .snapshots = snapshots, .except = except};
    return run(&walk, count, add_snapshot, err);
}

int reachable_files_add_data(struct reachable_files *reachable, const struct table_version *version,
                             struct error *err)
{
    struct walk walk = {.reachable = reachable, .version = version};
    if (run(&walk, reachable->unread.count, add_entries, err) < 0)
        return -1;
    reachable->unread.count = 0;
    return 0;
}
