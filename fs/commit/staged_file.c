#include "fs/commit/staged_file.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/lock.h"

static struct staged_node *staged_of(struct node *node)
{
    return (struct staged_node *)node;
}

static int check_present(const struct staged_node *staged, struct error *err)
{
    return staged->file ? 0 : error_set(err, EINVAL, "this file is no longer staged");
}

static int file_getattr(struct node *node, const struct request *request, struct attributes *out,
                        struct error *err)
{
    (void)request, (void)err;
    out->size = staged_of(node)->size;
    return 0;
}

static int file_setattr(struct node *node, const struct request *request, struct handle *handle,
                        int64_t size, struct error *err)
{
    (void)request, (void)handle;
    struct staged_node *staged = staged_of(node);
    if (size < 0)
        return 0;
    HOLD(&staged->lock);
    if (check_present(staged, err) < 0 || staged_resize(staged->file, size, err) < 0)
        return -1;
    staged->size = size;
    return 0;
}

static int file_open(struct handle *handle, const struct request *request, struct error *err)
{
    handle->direct_io = true;
    if (handle->flags & O_TRUNC && file_setattr(handle->node, request, handle, 0, err) < 0)
        return -1;
    HOLD(&staged_of(handle->node)->lock);
    staged_of(handle->node)->users++;
    return 0;
}

static void drop_user(struct staged_node *staged)
{
    HOLD(&staged->lock);
    if (!--staged->users && staged->file)
        staged_free(TAKE(staged->file));
}

static void file_release(struct handle *handle)
{
    drop_user(staged_of(handle->node));
}

void staged_node_unname(struct staged_node *staged)
{
    drop_user(staged);
    node_unref(&staged->node);
}

static int file_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                     struct error *err)
{
    struct staged_node *staged = staged_of(handle->node);
    HOLD(&staged->lock);
    if (check_present(staged, err) < 0)
        return -1;
    return reply_from_spool(staged_input(staged->file), offset, size, reply, err);
}

static int file_write(struct handle *handle, const struct request *request, int64_t offset,
                      struct slice bytes, struct error *err)
{
    (void)request;
    struct staged_node *staged = staged_of(handle->node);
    HOLD(&staged->lock);
    if (check_present(staged, err) < 0 ||
        staged_write(staged->file, handle->flags & O_APPEND ? staged->size : offset, bytes, err) <
            0)
        return -1;
    staged->size = spool_size(staged_input(staged->file));
    return 0;
}

void staged_node_destroy(struct node *node)
{
    struct staged_node *staged = staged_of(node);
    if (staged->file)
        staged_free(staged->file);
    map_free(&staged->children);
    pthread_mutex_destroy(&staged->lock);
    free(staged->name);
}

static const struct node_kind file_kind = {
    .size = sizeof(struct staged_node),
    .mode = S_IFREG | 0666,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_NEVER,
    .getattr = file_getattr,
    .setattr = file_setattr,
    .destroy = staged_node_destroy,
    .open = file_open,
    .read = file_read,
    .write = file_write,
    .release = file_release,
};

struct staged_node *staged_node_new(const struct node_kind *kind, struct node *parent,
                                    const char *name)
{
    struct staged_node *staged = staged_of(node_new(kind, parent, name));
    staged->node.modified_ms = clock_now_ms();
    staged->name = mem_strdup(name);
    staged->users = 1;
    pthread_mutex_init(&staged->lock, NULL);
    return staged;
}

struct staged_node *staged_file_new(struct node *parent, const char *name, struct error *err)
{
    struct staged *file = staged_new(area_of(parent->table), err);
    if (!file)
        return NULL;
    struct staged_node *staged = staged_node_new(&file_kind, parent, name);
    staged->file = file;
    staged->users++;
    return staged;
}

struct staged *staged_file_take(struct staged_node *staged)
{
    HOLD(&staged->lock);
    return TAKE(staged->file);
}

void staged_file_put_back(struct staged_node *staged, struct staged *file)
{
    HOLD(&staged->lock);
    if (staged->users)
        staged->file = file;
    else
        staged_free(file);
}
