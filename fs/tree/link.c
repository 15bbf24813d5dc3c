/* Symbolic links to snapshots. An inode's target never changes. */
#include "fs/tree/tree.h"

struct link_node {
    struct node node;
    char target[64];
};

static int link_getattr(struct node *node, const struct request *request, struct attributes *out,
                        struct error *err)
{
    (void)request, (void)err;
    out->size = (int64_t)strlen(((struct link_node *)node)->target);
    return 0;
}

static int link_read(struct node *node, struct buffer *target, struct error *err)
{
    (void)err;
    buffer_add_text(target, ((struct link_node *)node)->target);
    return 0;
}

static const struct node_kind link_kind = {
    .size = sizeof(struct link_node),
    .mode = S_IFLNK | 0777,
    .name_cache = CACHE_IF_PINNED,
    .attribute_cache = CACHE_FOREVER,
    .getattr = link_getattr,
    .readlink = link_read,
};

struct node *snapshot_link(struct node *parent, const char *name, const char *prefix,
                           const struct snapshot *snapshot, const struct schema *schema)
{
    struct link_node *link = (struct link_node *)node_new(&link_kind, parent, name);
    struct snapshot_id_text id = snapshot_id_text(snapshot->id);
    if (schema)
        snprintf(link->target, sizeof(link->target), "%s%s@%d", prefix, id.text, schema->id);
    else
        snprintf(link->target, sizeof(link->target), "%s%s", prefix, id.text);
    link->node.modified_ms = snapshot->timestamp_ms;
    return node_share(&link->node, link->target);
}
