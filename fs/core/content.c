/*
 * Small files that change. Each content is an inode of its own, so an open file keeps its bytes and
 * its size. All inodes of one name show the same st_ino, or cp would call the file replaced.
 */
#include "fs/core/content.h"
#include "base/clock.h"
#include "fs/core/budget.h"

struct content {
    struct refcount refs;
    struct buffer bytes;
};

/* The kernel holds nodes for as long as it likes, so the bytes are held by the budget. */
struct content_node {
    struct node node;
    _Atomic int64_t size;
};

struct content_key {
    char text[32];
};

static struct content_key key_of(const struct node *node)
{
    struct content_key key;
    snprintf(key.text, sizeof(key.text), "content %p", (const void *)node);
    return key;
}

static void content_unref(const void *value)
{
    struct content *content = (void *)value;
    if (refcount_drop(&content->refs)) {
        buffer_free(&content->bytes);
        free(content);
    }
}
DEFINE_AUTO(content_unref)

static struct cache_kind cached_contents = {
    .gauge = "bergfs_kept_documents",
    .spared = 8,
    .unref = content_unref,
};

static int content_getattr(struct node *node, const struct request *request, struct attributes *out,
                           struct error *err)
{
    (void)request, (void)err;
    out->size = ((struct content_node *)node)->size;
    return 0;
}

static int content_open(struct handle *handle, const struct request *request, struct error *err)
{
    (void)request;
    handle->state = budget_find(key_of(handle->node).text);
    handle->keep_cache = true;
    /* On ESTALE the kernel looks the name up again, which brings the bytes back. */
    return handle->state ? 0 : error_set(err, ESTALE, "%s", "");
}

static int content_read(struct handle *handle, int64_t offset, size_t size,
                        struct read_reply *reply, struct error *err)
{
    (void)err;
    const struct buffer *bytes = &((struct content *)handle->state)->bytes;
    if ((size_t)offset < bytes->size)
        buffer_add(&reply->bytes, bytes->data + offset, MIN(size, bytes->size - (size_t)offset));
    return 0;
}

static void content_release(struct handle *handle)
{
    content_unref(handle->state);
}

static void content_destroy(struct node *node)
{
    budget_drop(key_of(node).text);
}

static const struct node_kind content_kind = {
    .size = sizeof(struct content_node),
    .mode = READ_ONLY_FILE,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_FOREVER,
    .needs_no_descriptor = true,
    .getattr = content_getattr,
    .open = content_open,
    .read = content_read,
    .release = content_release,
    .destroy = content_destroy,
};

static struct node *content_node(struct node *parent, const char *name, uint64_t version,
                                 int64_t modified_ms)
{
    char variant[24];
    snprintf(variant, sizeof(variant), "%llx", (unsigned long long)version);
    struct node *node = node_new(&content_kind, parent, name);
    node->modified_ms = modified_ms;
    return node_share(node, variant);
}

static void hold_content(struct node *node, struct buffer *bytes)
{
    AUTO(content_unref) struct content *content = NEW(struct content);
    content->bytes = *bytes;
    *bytes = (struct buffer){0};
    ((struct content_node *)node)->size = (int64_t)content->bytes.size;
    budget_put(key_of(node).text, &cached_contents, content, content->bytes.capacity);
}

struct node *node_of_content(struct node *parent, const char *name, struct buffer *content)
{
    struct node *node =
        content_node(parent, name, hash_bytes(buffer_slice(content)), clock_now_ms());
    hold_content(node, content);
    return node;
}

struct node *document_node(struct node *parent, const char *name, const struct table_state *state,
                           document_writer *write, int32_t id)
{
    struct node *node = content_node(parent, name, state->serial, state->metadata->last_updated_ms);
    AUTO(content_unref) struct content *held = budget_find(key_of(node).text);
    if (!held) {
        struct buffer bytes = {0};
        write(&bytes, state->metadata, id);
        hold_content(node, &bytes);
    }
    return node;
}
