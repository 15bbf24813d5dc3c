/* The rendered files of a snapshot or a selection, but for those under data/. */
#include "fs/render/file.h"
#include "fs/tree/snapshot.h"

struct view_file {
    struct rendered_file rendered;
    enum snapshot_file file;
};

static enum snapshot_file file_of(const struct node *node)
{
    return ((const struct view_file *)node)->file;
}

static int estimate_file(struct node *node, struct size_estimate *out, struct error *err)
{
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, err);
    return use.view ? snapshot_view_estimate(use.view, file_of(node), out, err) : -1;
}

static int render_file(struct node *node, struct sink sink, struct error *err)
{
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, err);
    return use.view ? snapshot_view_render(use.view, file_of(node), sink, err) : -1;
}

static int add_up_file(struct node *node, int64_t *size, struct error *err)
{
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, err);
    return use.view ? snapshot_view_add_up(use.view, file_of(node), size, err) : -1;
}

static int64_t skippable_in_file(struct node *node, int64_t offset)
{
    struct error ignored; /* rendering will meet it again */
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, &ignored);
    return use.view ? snapshot_view_skippable(use.view, file_of(node), offset) : 0;
}

static int render_file_from(struct node *node, int64_t offset, struct sink sink, struct error *err)
{
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, err);
    return use.view ? snapshot_view_render_from(use.view, file_of(node), offset, sink, err) : -1;
}

static const struct renderer kept_renderer = {
    .estimate = estimate_file,
    .render = render_file,
    .add_up = add_up_file,
    .skippable = skippable_in_file,
    .render_from = render_file_from,
};

/* The view that is kept may be from before an expiry. */
static struct snapshot_view *present_view(const struct node *node, struct error *err)
{
    AUTO(table_state_unref) const struct table_state *state = table_state_any(node->table, err);
    return state ? view_in_state(snapshot_node_above(node), state, err) : NULL;
}

static int estimate_present(struct node *node, struct size_estimate *out, struct error *err)
{
    AUTO(snapshot_view_unref) struct snapshot_view *view = present_view(node, err);
    return view ? snapshot_view_estimate(view, file_of(node), out, err) : -1;
}

static int render_present(struct node *node, struct sink sink, struct error *err)
{
    AUTO(snapshot_view_unref) struct snapshot_view *view = present_view(node, err);
    return view ? snapshot_view_render(view, file_of(node), sink, err) : -1;
}

static const struct renderer present_renderer = {.estimate = estimate_present,
                                                 .render = render_present};

#define VIEW_FILE_KIND(cache)                                                                      \
    {                                                                                              \
        .size = sizeof(struct view_file), .mode = READ_ONLY_FILE, .name_cache = (cache),           \
        .getattr = rendered_getattr, .open = rendered_open, .read = rendered_read,                 \
        .release = rendered_release, .destroy = rendered_destroy,                                  \
    }

const struct node_kind lasting_file = VIEW_FILE_KIND(CACHE_FOREVER);
const struct node_kind comparison_file = VIEW_FILE_KIND(CACHE_NEVER);
const struct node_kind history_file = VIEW_FILE_KIND(CACHE_NEVER);

struct node *view_file_node(const struct node_kind *kind, struct node *directory, const char *name,
                            enum snapshot_file file, const char *variant)
{
    struct view_file *node = (struct view_file *)node_new(kind, directory, name);
    node->rendered.renderer = kind == &history_file ? &present_renderer : &kept_renderer;
    node->file = file;
    return node_share(&node->rendered.node, variant);
}
