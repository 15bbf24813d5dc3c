#include "catalog/table_io.h"

#include "base/file.h"
#include "base/lock.h"
#include "store/location.h"
#include "store/open/open.h"

struct table_io {
    struct refcount refs;
    char *root;
    char *location;          /* normalised */
    char *recorded_location; /* as the metadata spells it, with no trailing slash */
    bool found_by_path;
    struct path_policy policy;
    struct store *store;  /* the table's own; confined if the policy says so */
    struct store *inside; /* the same, but never leaves the root: for removing */
    pthread_mutex_t lock;
    struct store *local;  /* local disk, for a remote table; under the lock */
    struct stores others; /* remote ones of another kind */
};

struct path_policy path_policy_copy(const struct path_policy *policy)
{
    if (!policy)
        return (struct path_policy){0};
    struct path_policy copy = *policy;
    copy.allowed_prefixes = (struct strings){0};
    strings_add_all(&copy.allowed_prefixes, &policy->allowed_prefixes);
    return copy;
}

/* Local disk, confined to `root` and the local ones of `prefixes`. Each may be NULL. */
static struct store *open_confined(const char *root, const struct strings *prefixes)
{
    SCOPED(strings_free) struct strings roots = {0};
    if (root)
        strings_add(&roots, root);
    for (size_t i = 0; prefixes && i < prefixes->count; i++)
        if (location_is_local(prefixes->items[i]))
            strings_add(&roots, prefixes->items[i]);
    return store_open_local(&roots);
}

struct table_io *table_io_new(const struct table_io_options *options)
{
    struct table_io *io = NEW(struct table_io);
    const char *location =
        options->location && *options->location ? options->location : options->root;
    size_t length = strlen(location);
    while (length && location[length - 1] == '/')
        length--;
    io->root = mem_strdup(options->root);
    io->location = location_normalise(location);
    io->recorded_location = mem_strndup(location, length);
    io->found_by_path = options->found_by_path;
    io->policy = path_policy_copy(options->policy);
    bool local = store_is_local(options->store);
    io->store = local && io->policy.confined ? open_confined(io->root, &io->policy.allowed_prefixes)
                                             : store_ref(options->store);
    io->inside = local ? open_confined(io->root, NULL) : store_ref(options->store);
    pthread_mutex_init(&io->lock, NULL);
    return io;
}

struct table_io *table_io_ref(struct table_io *io)
{
    refcount_add(&io->refs);
    return io;
}

void table_io_unref(struct table_io *io)
{
    if (!io || !refcount_drop(&io->refs))
        return;
    pthread_mutex_destroy(&io->lock);
    store_unref(io->local);
    stores_free(&io->others);
    store_unref(io->inside);
    store_unref(io->store);
    strings_free(&io->policy.allowed_prefixes);
    free(io->recorded_location);
    free(io->location);
    free(io->root);
    free(io);
}

const char *table_io_root(const struct table_io *io)
{
    return io->root;
}

bool table_io_found_by_path(const struct table_io *io)
{
    return io->found_by_path;
}

struct store *table_io_store(const struct table_io *io)
{
    return io->store;
}

static bool on_own_store(const struct table_io *io, const char *path)
{
    return location_same_scheme(path, io->root) &&
           (location_is_local(path) ||
            slice_equal(location_bucket(path), location_bucket(io->root)));
}

/* Whether a normalised path may be read as it stands. */
static int check_reach(const struct table_io *io, const char *path, struct error *err)
{
    if (location_below(path, io->root) || (on_own_store(io, path) && !io->policy.confined))
        return 0;
    if (!location_is_local(path) && !store_knows_remote(path))
        return error_set(err, ENOENT, "%s is not in the table at %s, and %s", path, io->root,
                         strstr(path, "://") ? "that kind of store is not supported"
                                             : "is not an absolute path");
    for (size_t i = 0; i < io->policy.allowed_prefixes.count; i++)
        if (location_below(path, io->policy.allowed_prefixes.items[i]))
            return 0;
    return error_set(err, EACCES, "%s is %s; mount with -o allow_prefix=PREFIX to read it", path,
                     on_own_store(io, path) ? "outside the table" : "on another store");
}

/* The store to read a normalised path from, lent. */
static struct store *store_for(struct table_io *io, const char *path, struct error *err)
{
    if (check_reach(io, path, err) < 0)
        return NULL;
    if (location_same_scheme(path, io->root))
        return io->store;
    if (!location_is_local(path))
        return stores_get(&io->others, path, NULL, err);
    HOLD(&io->lock);
    if (!io->local)
        io->local = open_confined(NULL, &io->policy.allowed_prefixes);
    return io->local;
}

static char *under_root(const struct table_io *io, const char *name)
{
    AUTO(free) char *joined = mem_printf("%s/%s", io->root, name);
    return location_normalise(joined);
}

/* 1 and the size if a file is there and may be read, 0 if not, -1 if that cannot be told. */
static int probe(struct table_io *io, const char *path, int64_t *size, struct error *err)
{
    if (check_reach(io, path, err) < 0)
        return 0;
    struct store *store = store_for(io, path, err);
    struct store_entry entry;
    if (!store)
        return -1;
    if (store_stat(store, path, &entry, err) < 0)
        return err->code == ENOENT || err->code == EACCES ? 0 : -1;
    *size = entry.size;
    return !entry.is_directory;
}

/* Looks under the root for each tail from /metadata/ or /data/, the shortest first. As probe. */
static int probe_tails(struct table_io *io, const char *path, char **found, int64_t *size,
                       struct error *err)
{
    for (size_t at = strlen(path); at--;) {
        const char *tail = path + at;
        if ((at && tail[-1] != '/') ||
            !(text_starts_with(tail, "metadata/") || text_starts_with(tail, "data/")))
            continue;
        AUTO(free) char *candidate = under_root(io, tail);
        int result = location_below(candidate, io->root) ? probe(io, candidate, size, err) : 0;
        if (result > 0)
            *found = TAKE(candidate);
        if (result)
            return result;
    }
    return 0;
}

/*
 * Finds a file that is recorded outside `location`. A file of the table may share its tail with one
 * that was added from elsewhere, so the tail gives way to the path as it stands unless the table
 * has moved and the size agrees.
 */
static char *search(struct table_io *io, const char *path, int64_t recorded_size, struct error *err)
{
    AUTO(free) char *tail = NULL;
    int64_t size = -1;
    if (probe_tails(io, path, &tail, &size, err) < 0)
        return NULL;
    bool moved = !text_equal(io->root, io->location);
    bool agrees = recorded_size < 0 || size == recorded_size;
    if (tail && moved && agrees)
        return TAKE(tail);

    int found = probe(io, path, &size, err);
    if (found)
        return found < 0 ? NULL : mem_strdup(path);
    if (tail && (moved || agrees))
        return TAKE(tail);

    AUTO(free) char *name = mem_printf("data/%s", path_base_name(path));
    AUTO(free) char *beside = under_root(io, name);
    found = recorded_size < 0 ? 0 : probe(io, beside, &size, err);
    if (found < 0)
        return NULL;
    return found && size == recorded_size ? TAKE(beside) : mem_strdup(path);
}

char *table_io_resolve(struct table_io *io, const char *recorded, int64_t recorded_size,
                       struct error *err)
{
    AUTO(free) char *path = location_normalise(recorded);
    const char *below = location_below(path, io->location);
    if (below)
        return under_root(io, below);
    if (!io->found_by_path || location_below(path, io->root))
        return TAKE(path);
    return search(io, path, recorded_size, err);
}

struct object *table_io_open(struct table_io *io, const char *recorded, int64_t recorded_size,
                             struct error *err)
{
    AUTO(free) char *path = table_io_resolve(io, recorded, recorded_size, err);
    struct store *store = path ? store_for(io, path, err) : NULL;
    return store ? store_open(store, path, err) : NULL;
}

struct object *table_io_open_sparse(struct table_io *io, const char *recorded,
                                    int64_t recorded_size, struct error *err)
{
    AUTO(free) char *path = table_io_resolve(io, recorded, recorded_size, err);
    struct store *store = path ? store_for(io, path, err) : NULL;
    return store ? store_open_sparse(store, path, recorded_size, err) : NULL;
}

int table_io_check_lasting(const struct table_io *io, const struct object *object,
                           struct error *err)
{
    if (io->policy.is_view && object_fd(object) >= 0 && io->policy.is_view(object_fd(object)))
        return error_set(err, EINVAL,
                         "%s is in a bergfs mount, and would be gone after unmounting: "
                         "copy it to commit/ instead",
                         object_path(object));
    return 0;
}

char *table_io_record(const struct table_io *io, const char *path)
{
    const char *below = location_below(path, io->root);
    if (!below)
        return mem_strdup(path);
    return mem_printf("%s%s%s", io->recorded_location, *below ? "/" : "", below);
}

static int check_change(const struct table_io *io, const char *path, struct error *err)
{
    if (io->policy.read_only)
        return error_set(err, EROFS, "the mount is read-only");
    const char *below = location_below(path, io->root);
    if (!below || !*below)
        return error_set(err, EACCES, "%s is outside the table", path);
    return 0;
}

struct upload *table_io_create(struct table_io *io, const char *name, struct strings *written,
                               char **recorded, struct error *err)
{
    AUTO(free) char *path = under_root(io, name);
    struct upload *upload =
        check_change(io, path, err) < 0 ? NULL : store_create(io->store, path, err);
    if (!upload)
        return NULL;
    if (recorded)
        *recorded = table_io_record(io, path);
    strings_add_owned(written, TAKE(path));
    return upload;
}

int table_io_put(struct table_io *io, const char *name, struct slice bytes, struct strings *written,
                 char **recorded, struct error *err)
{
    AUTO(free) char *path = under_root(io, name);
    if (check_change(io, path, err) < 0 || store_put(io->store, path, bytes, err) < 0)
        return -1;
    if (recorded)
        *recorded = table_io_record(io, path);
    strings_add_owned(written, TAKE(path));
    return 0;
}

int table_io_remove(struct table_io *io, const char *path, struct error *err)
{
    return check_change(io, path, err) < 0 ? -1 : store_remove(io->inside, path, err);
}

void table_io_discard(struct table_io *io, struct strings *written)
{
    /* A remote store that fails once would make each further file wait as long. */
    struct error ignored;
    for (size_t i = 0; i < written->count; i++)
        if (store_remove(io->store, written->items[i], &ignored) < 0 && !store_is_local(io->store))
            break;
    strings_free(written);
    *written = (struct strings){0};
}
