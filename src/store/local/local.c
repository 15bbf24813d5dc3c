/* The store on local disk: reading, listing, and its table of functions. */
#include "store/local/local.h"

#include <dirent.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/file.h"

static struct store_entry entry_of(const char *name, const struct stat *status)
{
    return (struct store_entry){
        .name = name,
        .is_directory = S_ISDIR(status->st_mode),
        .size = status->st_size,
        .modified_ms = status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1000000,
    };
}

static int local_stat(struct store *store, const char *path, struct store_entry *out,
                      struct error *err)
{
    SCOPED(place_free) struct place place = PLACE_NONE;
    struct stat status;
    if (place_find(store, path, PLACE_CONTENT, &place, err) < 0)
        return -1;
    if (fstatat(place.directory, place.name, &status, place.stat_flags) < 0)
        return local_failure(err, "cannot find", path);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return error_set(err, EIO, "%s is not a regular file", path);
    *out = entry_of(NULL, &status);
    return 0;
}

struct listing {
    struct store *store;
    size_t name_offset; /* where, in a path, the name below the listed directory starts */
    enum store_depth depth;
    store_visitor *visit;
    void *context;
};

static int list_directory(const struct listing *listing, const char *path, struct error *err);

/* Passes over what vanishes meanwhile, special files, and links that lead nowhere or outside. */
static int list_entry(const struct listing *listing, int parent, const char *path,
                      struct error *err)
{
    struct stat status;
    if (fstatat(parent, path_base_name(path), &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : local_failure(err, "cannot list", path);
    struct store_entry entry = entry_of(NULL, &status);
    bool link = S_ISLNK(status.st_mode);
    if (link ? local_stat(listing->store, path, &entry, err) < 0
             : !entry.is_directory && !S_ISREG(status.st_mode))
        return 0;
    if (!entry.is_directory || listing->depth == STORE_CHILDREN) {
        entry.name = path + listing->name_offset;
        return listing->visit(listing->context, &entry, err);
    }
    return link ? 0 : list_directory(listing, path, err);
}

static DIR *open_directory(struct store *store, const char *path, struct error *err)
{
    SCOPED(place_free) struct place place = PLACE_NONE;
    if (place_find(store, path, PLACE_CONTENT, &place, err) < 0)
        return NULL;
    int fd =
        openat(place.directory, place.name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | place.open_flags);
    DIR *directory = fd < 0 ? NULL : fdopendir(fd);
    if (!directory) {
        local_failure(err, "cannot list", path);
        file_close(&fd);
    }
    return directory;
}
DEFINE_AUTO(closedir)

static int list_directory(const struct listing *listing, const char *path, struct error *err)
{
    AUTO(closedir) DIR *directory = open_directory(listing->store, path, err);
    if (!directory)
        return err->code == ENOENT && strlen(path) > listing->name_offset ? 0 : -1;
    for (;;) {
        if (cancel_check(err) < 0)
            return -1;
        errno = 0;
        const struct dirent *entry = readdir(directory);
        if (!entry)
            return errno ? local_failure(err, "cannot list", path) : 0;
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
            continue;
        AUTO(free) char *child = path_join(path, entry->d_name);
        int result = list_entry(listing, dirfd(directory), child, err);
        if (result)
            return result;
    }
}

static int local_list(struct store *store, const char *directory, enum store_depth depth,
                      store_visitor *visit, void *context, struct error *err)
{
    size_t name_offset = strlen(directory) + !text_ends_with(directory, "/");
    struct listing listing = {store, name_offset, depth, visit, context};
    return list_directory(&listing, directory, err);
}

static int local_read(struct object *object, int64_t offset, void *out, size_t size,
                      struct error *err)
{
    if (file_read_at(object->fd, object->path, offset, out, size, err) < 0) {
        err->code = EIO;
        return -1;
    }
    store_count_bytes("local", "read", size);
    return 0;
}

static struct object *local_open(struct store *store, const char *path, struct error *err)
{
    struct stat status = {0};
    int fd = local_open_file(store, path, &status, err);
    if (fd < 0)
        return NULL;
    struct object *object = NEW(struct object);
    *object = (struct object){
        .path = mem_strdup(path), .size = status.st_size, .fd = fd, .read = local_read};
    return object;
}

static int local_get(struct store *store, const char *path, int64_t limit, struct buffer *out,
                     struct error *err)
{
    AUTO(object_unref) struct object *object = local_open(store, path, err);
    return object ? object_read_all(object, limit, out, err) : -1;
}

static int local_sync(struct store *store, const struct strings *paths, struct error *err)
{
    return local_sync_new(store, paths, -1, NULL, err);
}

static void local_free(struct store *store)
{
    strings_free(&((struct local_store *)store)->roots);
    free(store);
}

static const struct store_ops local_ops = {
    .stat = local_stat,
    .list = local_list,
    .get = local_get,
    .open = local_open,
    .create = local_create,
    .sync = local_sync,
    .publish = local_publish,
    .replace = local_replace,
    .remove = local_remove,
    .make_directory = local_make_directory,
    .remove_directory = local_remove_directory,
    .free = local_free,
    .local = true,
};

struct store *store_open_local(const struct strings *roots)
{
    struct local_store *local = NEW(struct local_store);
    local->store.ops = &local_ops;
    local->confined = roots != NULL;
    if (roots)
        strings_add_all(&local->roots, roots);
    return &local->store;
}
