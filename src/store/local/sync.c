/* Makes new files durable with as few waits as possible. */
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/map.h"
#include "base/metrics.h"
#include "base/pool.h"
#include "store/local/local.h"

/*
 * A file is durable once it, its directory and every directory above are synced. Whoever made those
 * directories may not have synced them, so this process does, once, and remembers it here by the
 * hash of the path. To forget one costs only a sync.
 */
static _Atomic uint64_t anchored[4096][2]; /* two, so that a pair that collides both stay */

static _Atomic uint64_t *anchor_slots(uint64_t hash)
{
    return anchored[hash % COUNT_OF(anchored)];
}

static bool is_anchored(uint64_t hash)
{
    return anchor_slots(hash)[0] == hash || anchor_slots(hash)[1] == hash;
}

static void note_anchored(uint64_t hash)
{
    _Atomic uint64_t *slots = anchor_slots(hash);
    if (!is_anchored(hash))
        slots[slots[0] != 0] = hash;
}

void local_forget_directory(const char *path)
{
    uint64_t hash = hash_bytes(slice_of(path));
    for (size_t i = 0; i < COUNT_OF(*anchored); i++)
        atomic_compare_exchange_strong(&anchor_slots(hash)[i], &(uint64_t){hash}, 0);
}

enum sync_kind {
    SYNC_DESCRIPTOR,
    SYNC_FILE,
    SYNC_DIRECTORY,
    SYNC_ANCESTOR, /* may be closed to us, and then we made nothing in it */
};

struct sync_item {
    enum sync_kind kind;
    const char *path;
};

struct sync_plan {
    struct store *store;
    int fd;
    struct arena arena;
    struct map directories; /* those among the items */
    VECTOR(struct sync_item) items;
    VECTOR(uint64_t) anchors; /* the directories that this plan anchors */
};

static void sync_plan_free(struct sync_plan *plan)
{
    arena_free(&plan->arena);
    map_free(&plan->directories);
    free(plan->items.items);
    free(plan->anchors.items);
}

/* The root is the empty slice. */
static struct slice parent_of(struct slice path)
{
    const char *slash = memrchr(path.data, '/', path.size);
    return (struct slice){path.data, slash ? (size_t)(slash - path.data) : 0};
}

static void plan_directory(struct sync_plan *plan, enum sync_kind kind, struct slice path)
{
    if (map_put(&plan->directories, path, plan))
        return;
    const char *copy = path.size ? arena_copy(&plan->arena, path) : "/";
    VECTOR_PUSH(&plan->items, (struct sync_item){kind, copy});
}

static void plan_ancestors(struct sync_plan *plan, const char *path)
{
    for (struct slice at = parent_of(slice_of(path)); at.size; at = parent_of(at)) {
        uint64_t hash = hash_bytes(at);
        if (is_anchored(hash))
            continue;
        VECTOR_PUSH(&plan->anchors, hash);
        plan_directory(plan, SYNC_ANCESTOR, parent_of(at));
    }
}

static int sync_directory(const char *path, bool optional, struct error *err)
{
    SCOPED(file_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && fsync(fd) == 0)
        return 0;
    /* EINVAL: a filesystem whose directories need no sync. */
    if (errno == EINVAL || (optional && (errno == EACCES || errno == EPERM || errno == EROFS)))
        return 0;
    return local_failure(err, "cannot sync", path);
}

static int sync_item(void *context, size_t index, struct error *err)
{
    const struct sync_plan *plan = context;
    const struct sync_item *item = &plan->items.items[index];
    if (item->kind == SYNC_DIRECTORY || item->kind == SYNC_ANCESTOR)
        return sync_directory(item->path, item->kind == SYNC_ANCESTOR, err);

    SCOPED(file_close) int opened = -1;
    struct stat status;
    if (item->kind == SYNC_FILE) {
        opened = local_open_file(plan->store, item->path, &status, err);
        if (opened < 0)
            return -1;
    }
    if (fdatasync(opened >= 0 ? opened : plan->fd) < 0)
        return local_failure(err, "cannot sync", item->path);
    return 0;
}

static bool syncs_are_free(const char *path)
{
    struct statfs status;
    return statfs(path, &status) == 0 &&
           (status.f_type == TMPFS_MAGIC || (uint32_t)status.f_type == RAMFS_MAGIC);
}

static int run_plan(struct sync_plan *plan, struct error *err)
{
    metrics_add("bergfs_store_sync_waits_total", 1);
    metrics_add("bergfs_store_syncs_total", (int64_t)plan->items.count);
    if (!syncs_are_free(plan->items.items[0].path))
        return pool_for_each(POOL_IO, plan->items.count, sync_item, plan, err);
    for (size_t i = 0; i < plan->items.count; i++)
        if (sync_item(plan, i, err) < 0)
            return -1;
    return 0;
}

int local_sync_new(struct store *store, const struct strings *paths, int fd, const char *fd_path,
                   struct error *err)
{
    SCOPED(sync_plan_free) struct sync_plan plan = {.store = store, .fd = fd};
    size_t count = paths ? paths->count : 0;
    if (fd >= 0)
        VECTOR_PUSH(&plan.items, (struct sync_item){SYNC_DESCRIPTOR, fd_path});
    for (size_t i = 0; i < count; i++)
        VECTOR_PUSH(&plan.items, (struct sync_item){SYNC_FILE, paths->items[i]});
    for (size_t i = 0; i < count; i++) {
        plan_directory(&plan, SYNC_DIRECTORY, parent_of(slice_of(paths->items[i])));
        plan_ancestors(&plan, paths->items[i]);
    }
    if (fd >= 0)
        plan_ancestors(&plan, fd_path);

    if (plan.items.count && run_plan(&plan, err) < 0)
        return -1;
    for (size_t i = 0; i < plan.anchors.count; i++)
        note_anchored(plan.anchors.items[i]);
    return 0;
}

int local_sync_name(const char *path, struct error *err)
{
    metrics_add("bergfs_store_sync_waits_total", 1);
    metrics_add("bergfs_store_syncs_total", 1);
    AUTO(free) char *directory = path_parent(path);
    return sync_directory(directory, false, err);
}
