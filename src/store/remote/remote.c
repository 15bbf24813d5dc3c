/* A remote store's table of functions: whole objects and folders. */
#include "store/remote/remote.h"

#include "base/limits.h"

#define DEFAULT_PART_BYTES (8 * MIB)

static int stat_object(struct store *store, const char *path, struct store_entry *out,
                       struct error *err)
{
    struct remote_store *remote = (struct remote_store *)store;
    struct object_status status;
    if (remote->ops->stat(remote, path, &status, err) < 0)
        return -1;
    *out = (struct store_entry){.size = status.version.size, .modified_ms = status.modified_ms};
    return 0;
}

static int get_object(struct store *store, const char *path, int64_t limit, struct buffer *out,
                      struct error *err)
{
    SCOPED(remote_call_free) struct remote_call call = {.path = path, .body_limit = limit};
    return remote_get((struct remote_store *)store, &call, out, err);
}

static int replace_object(struct store *store, const char *path, struct slice bytes,
                          struct error *err)
{
    remote_forget(store, path);
    return remote_put((struct remote_store *)store, path, bytes, &(struct object_version){0},
                      &(bool){false}, err);
}

static int remove_object(struct store *store, const char *path, struct error *err)
{
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "delete", .method = "DELETE", .path = path, .follows_up = true};
    remote_forget(store, path);
    int result = remote_call_run((struct remote_store *)store, &call, err);
    return result < 0 && err->code != ENOENT ? -1 : 0;
}

/* An empty folder is an empty object whose key ends in a slash. */
static int make_directory(struct store *store, const char *path, struct error *err)
{
    AUTO(free) char *marker = mem_printf("%s/", path);
    struct remote_store *remote = (struct remote_store *)store;
    if (remote->ops->make_marker)
        return remote->ops->make_marker(remote, marker, err);
    return replace_object(store, marker, SLICE(""), err);
}

static int refuse_entry(void *path, const struct store_entry *entry, struct error *err)
{
    return error_set(err, ENOTEMPTY, "%s is not empty: it holds %s", (char *)path, entry->name);
}

static int remove_directory(struct store *store, const char *path, struct error *err)
{
    AUTO(free) char *marker = mem_printf("%s/", path);
    if (remote_list(store, path, STORE_CHILDREN, refuse_entry, marker, err) < 0)
        return -1;
    if (((struct remote_store *)store)->ops->make_marker &&
        stat_object(store, marker, &(struct store_entry){0}, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    return remove_object(store, marker, err);
}

static void remote_free(struct store *store)
{
    struct remote_store *remote = (struct remote_store *)store;
    remote->ops->free(remote);
    json_free((struct json *)remote->options.settings);
    if (remote->options.release)
        remote->options.release(remote->options.context);
    free(remote);
}

static const struct store_ops remote_store_ops = {
    .stat = stat_object,
    .list = remote_list,
    .get = get_object,
    .open = remote_open,
    .open_sparse = remote_open_sparse,
    .create = remote_create,
    .publish = remote_publish,
    .replace = replace_object,
    .remove = remove_object,
    .make_directory = make_directory,
    .remove_directory = remove_directory,
    .free = remote_free,
};

void remote_init(struct remote_store *remote, const struct remote_ops *ops,
                 const struct store_options *options)
{
    remote->store.ops = &remote_store_ops;
    remote->ops = ops;
    remote->options = *options;
    remote->options.settings = options->settings ? json_copy(options->settings) : NULL;
    remote->part_bytes = DEFAULT_PART_BYTES;
}
