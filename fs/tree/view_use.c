/* The views of snapshots, kept within the memory budget. */
#include "fs/core/budget.h"
#include "fs/tree/snapshot.h"

static void unref_view(const void *view)
{
    snapshot_view_unref((void *)view);
}

static struct cache_kind cached_views = {
    .gauge = "bergfs_loaded_snapshots",
    .spared = 2, /* for a diff */
    .unref = unref_view,
};

static const struct snapshot *find_again(const struct metadata *metadata,
                                         const struct snapshot_name *name, struct error *err)
{
    const struct snapshot *snapshot = metadata_snapshot(metadata, name->id);
    AUTO(free) char *identity = snapshot ? snapshot_identity(metadata, snapshot) : NULL;
    if (text_equal(identity, name->identity))
        return snapshot;
    error_fill(err, EIO, "snapshot %s has expired, or the table was replaced",
               snapshot_id_text(name->id).text);
    return NULL;
}

struct snapshot_view *view_in_state(const struct snapshot_node *node,
                                    const struct table_state *state, struct error *err)
{
    const struct metadata *metadata = state->version->metadata;
    struct view_subject subject = {.version = state->version,
                                   .snapshot = find_again(metadata, &node->snapshot, err),
                                   .selection = node->selection,
                                   .csv_guard = state->table->mount->options->csv_guard};
    if (!subject.snapshot ||
        (node->since.identity && !(subject.since = find_again(metadata, &node->since, err))))
        return NULL;
    return snapshot_view_new(subject);
}

struct view_use view_use_begin(const struct node *node, struct error *err)
{
    struct view_use use = {.snapshot = snapshot_node_above(node)};
    use.view = budget_find(use.snapshot->view_key);
    if (use.view)
        return use;
    AUTO(table_state_unref) const struct table_state *state = table_state_any(node->table, err);
    if (!state)
        error_as_damage(err);
    else if ((use.view = view_in_state(use.snapshot, state, err))) /* for others to share at once */
        budget_put(use.snapshot->view_key, &cached_views, use.view, use.snapshot->metadata_bytes);
    return use;
}

void view_use_end(struct view_use *use)
{
    if (!use->view)
        return;
    budget_put(use->snapshot->view_key, &cached_views, use->view,
               use->snapshot->metadata_bytes + snapshot_view_bytes(use->view));
    snapshot_view_unref(TAKE(use->view));
}
