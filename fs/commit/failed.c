#include "fs/commit/failed.h"

#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "fs/commit/job.h"
#include "fs/commit/open_writers.h"
#include "fs/commit/rename.h"

#define REASON_SUFFIX ".error"

struct input_node {
    struct node node;
    int64_t size;
};

static const struct state_folder *state_of(struct node *node)
{
    return &area_of(node->table)->writer->state;
}

static int input_getattr(struct node *node, const struct request *request, struct attributes *out,
                         struct error *err)
{
    (void)request, (void)err;
    out->size = ((struct input_node *)node)->size;
    return 0;
}

static int input_open(struct handle *handle, const struct request *request, struct error *err)
{
    (void)request;
    int fd = kept_open(state_of(handle->node), handle->node->name, err);
    handle->state = (void *)(intptr_t)fd;
    return fd < 0 ? -1 : 0;
}

static int input_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                      struct error *err)
{
    (void)err;
    int64_t left = ((struct input_node *)handle->node)->size - offset;
    reply->size = MIN((int64_t)size, MAX(left, 0));
    reply->fd = (int)(intptr_t)handle->state;
    reply->fd_offset = offset;
    return 0;
}

static void input_release(struct handle *handle)
{
    close((int)(intptr_t)handle->state);
}

/* Its mode says writable only so that `rm` asks no question. */
static const struct node_kind input_kind = {
    .size = sizeof(struct input_node),
    .mode = S_IFREG | 0666,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_NEVER,
    .getattr = input_getattr,
    .open = input_open,
    .read = input_read,
    .release = input_release,
};

static bool find_entry(struct node *directory, const char *entry, struct stat *status)
{
    struct error absent;
    SCOPED(file_close) int fd = kept_open(state_of(directory), entry, &absent);
    return fd >= 0 && fstat(fd, status) == 0;
}

/* The entry whose reason has this name, allocated; or NULL. */
static char *entry_of_reason(struct node *directory, const char *name)
{
    if (!text_ends_with(name, REASON_SUFFIX))
        return NULL;
    AUTO(free) char *entry = mem_strndup(name, strlen(name) - strlen(REASON_SUFFIX));
    struct stat status;
    return find_entry(directory, entry, &status) ? TAKE(entry) : NULL;
}

/* A reason goes with its input, but a wildcard that matched both must not fail on it. */
static void let_reason_linger(struct node *directory, const struct request *request,
                              const char *entry)
{
    AUTO(free) char *name = mem_printf("failed/%s" REASON_SUFFIX, entry);
    open_writers_linger(area_of(directory->table)->open_writers, name, request->pid, 0);
}

static bool reason_lingers(struct node *directory, const struct request *request, const char *name,
                           bool remove)
{
    AUTO(free) char *full_name = mem_printf("failed/%s", name);
    return open_writers_lingering(area_of(directory->table)->open_writers, full_name, request->pid,
                                  remove) >= 0;
}

static struct node *lookup_reason(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    struct buffer text = {0};
    AUTO(free) char *entry = entry_of_reason(directory, name);
    if (!entry && !reason_lingers(directory, request, name, false))
        return error_absent(err);
    if (entry) {
        struct kept_reason reason;
        AUTO(json_free)
        struct json *json = kept_read_reason(state_of(directory), entry, &reason, err);
        buffer_printf(&text, "%s\n", json ? reason.error : err->message);
    }
    return node_of_content(directory, name, &text);
}

static struct node *failed_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    open_writers_await_closes(area_of(directory->table)->open_writers);
    struct stat status;
    if (!find_entry(directory, name, &status))
        return lookup_reason(directory, request, name, err);
    struct input_node *input = (struct input_node *)node_new(&input_kind, directory, name);
    input->size = status.st_size;
    input->node.modified_ms = status.st_mtime * 1000;
    /* Entry names are used again, so the variant tells one input from a later one. */
    AUTO(free)
    char *variant = mem_printf("%lld.%ld", (long long)status.st_mtime, status.st_mtim.tv_nsec);
    return node_share(&input->node, variant);
}

static int failed_list(struct node *directory, struct listing *listing, struct error *err)
{
    commit_settle(directory->table);
    SCOPED(strings_free) struct strings entries = {0};
    if (kept_list(state_of(directory), &entries, err) < 0)
        return -1;
    for (size_t i = 0; i < entries.count; i++) {
        AUTO(free) char *reason = mem_printf("%s" REASON_SUFFIX, entries.items[i]);
        listing_add(listing, entries.items[i], S_IFREG);
        listing_add(listing, reason, S_IFREG);
    }
    return 0;
}

/* For a name that is no entry. */
static int remove_reason(struct node *directory, const struct request *request, const char *name,
                         struct error *err)
{
    if (reason_lingers(directory, request, name, true))
        return 0;
    AUTO(free) char *entry = entry_of_reason(directory, name);
    if (entry)
        return error_set(err, EPERM, "a reason stays until its input, %s, goes", entry);
    return error_set(err, ENOENT, "there is no failed/%s", name);
}

static int failed_unlink(struct node *directory, const struct request *request, const char *name,
                         struct error *err)
{
    SCOPED(file_close) int claim = kept_claim(state_of(directory), name, err);
    if (claim < 0)
        return err->code == ENOENT ? remove_reason(directory, request, name, err) : -1;
    if (kept_remove(state_of(directory), name, err) < 0)
        return -1;
    let_reason_linger(directory, request, name);
    return 0;
}

static int retry(const struct rename *rename, const char *transaction_name, struct error *err)
{
    struct stat status;
    if (!find_entry(rename->directory, rename->name, &status))
        return remove_reason(rename->directory, rename->request, rename->name, err);
    /* Under its own name it is the transaction that it was, be that an overwrite. */
    struct address to = {.options = rename->to.options};
    if (!text_equal(transaction_name, rename->name))
        to = area_address(rename->to.area, transaction_name, rename->to.options);
    struct author author = area_author(rename->to.area, rename->request);
    if (job_retry(rename->to.area, rename->name, &to, &author, err) < 0)
        return -1;
    let_reason_linger(rename->directory, rename->request, rename->name);
    return 0;
}

static int failed_rename(struct node *directory, const struct request *request, const char *name,
                         struct node *new_directory, const char *new_name, bool no_replace,
                         struct error *err)
{
    struct place to;
    if (!place_of(new_directory, &to) || to.area != area_of(directory->table) || !to.prefix ||
        commit_name_is_temporary(new_name))
        return error_set(err, EXDEV, "a kept input goes there only as a copy");
    return rename_run(&(struct rename){directory, request, name, to, new_name, no_replace}, retry,
                      err);
}

const struct node_kind failed_directory_kind = {
    .mode = S_IFDIR | 0777,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_BRIEFLY,
    .lookup = failed_lookup,
    .list = failed_list,
    .unlink = failed_unlink,
    .rename = failed_rename,
};
