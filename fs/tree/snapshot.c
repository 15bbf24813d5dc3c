#include "fs/tree/snapshot.h"

#include "fs/core/budget.h"
#include "fs/render/file.h"

static const struct node_kind snapshot_kind;

static void unref_view(const void *view)
{
    snapshot_view_unref((void *)view);
}

static struct cache_kind cached_views = {
    .gauge = "bergfs_loaded_snapshots",
    .spared = 2, /* for a diff */
    .unref = unref_view,
};

/* Does no I/O. */
static struct snapshot_view *new_view(const struct snapshot_node *node,
                                      const struct table_state *state, struct error *err)
{
    const struct metadata *metadata = state->version->metadata;
    const struct snapshot *snapshot = metadata_snapshot(metadata, node->id);
    const struct schema *schema = metadata_schema(metadata, node->schema_id);
    AUTO(free) char *identity = snapshot ? snapshot_identity(metadata, snapshot) : NULL;
    if (!schema || !text_equal(identity, node->identity)) {
        error_fill(err, EIO, "snapshot %s has expired, or the table was replaced",
                   snapshot_id_text(node->id).text);
        return NULL;
    }
    return snapshot_view_new(state->version, snapshot, schema,
                             state->table->mount->options->csv_guard);
}

struct view_use view_use_begin(const struct node *node, struct error *err)
{
    while (node->kind != &snapshot_kind)
        node = node->parent;
    struct view_use use = {.snapshot = (const struct snapshot_node *)node};
    use.view = budget_find(use.snapshot->view_key);
    if (use.view)
        return use;
    AUTO(table_state_unref) const struct table_state *state = table_state_any(node->table, err);
    if (!state)
        error_as_damage(err);
    else if ((use.view = new_view(use.snapshot, state, err))) /* for others to share at once */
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

struct view_file {
    struct rendered_file rendered;
    enum snapshot_file file;
};

static int estimate_file(struct node *node, struct size_estimate *out, struct error *err)
{
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, err);
    enum snapshot_file file = ((struct view_file *)node)->file;
    return use.view ? snapshot_view_estimate(use.view, file, out, err) : -1;
}

static int render_file(struct node *node, struct sink sink, struct error *err)
{
    SCOPED(view_use_end) struct view_use use = view_use_begin(node, err);
    enum snapshot_file file = ((struct view_file *)node)->file;
    return use.view ? snapshot_view_render(use.view, file, sink, err) : -1;
}

static const struct renderer view_renderer = {.estimate = estimate_file, .render = render_file};

#define VIEW_FILE_KIND(cache)                                                                      \
    {                                                                                              \
        .size = sizeof(struct view_file), .mode = READ_ONLY_FILE, .name_cache = (cache),           \
        .getattr = rendered_getattr, .open = rendered_open, .read = rendered_read,                 \
        .release = rendered_release, .destroy = rendered_destroy,                                  \
    }

static const struct node_kind lasting_file = VIEW_FILE_KIND(CACHE_FOREVER);
/* It goes when its other side expires. */
static const struct node_kind comparison_file = VIEW_FILE_KIND(CACHE_NEVER);

/* Besides `parent`. */
static const struct snapshot_entry {
    const char *name;
    const struct node_kind *kind;
    enum snapshot_file file;
} entries[] = {
    {"snapshot.json", &lasting_file, VIEW_SNAPSHOT_JSON},
    {"schema.json", &lasting_file, VIEW_SCHEMA_JSON},
    {"spec.json", &lasting_file, VIEW_SPEC_JSON},
    {"indexes.json", &lasting_file, VIEW_INDEXES_JSON},
    {"files.jsonl", &lasting_file, VIEW_FILES_JSONL},
    {"changes.jsonl", &comparison_file, VIEW_CHANGES_JSONL},
    {"digest", &lasting_file, VIEW_DIGEST},
    {"rows.csv", &lasting_file, VIEW_ROWS_CSV},
    {"rows.jsonl", &lasting_file, VIEW_ROWS_JSONL},
    {"sample.csv", &lasting_file, VIEW_SAMPLE_CSV},
    {"added.csv", &comparison_file, VIEW_ADDED_CSV},
    {"removed.csv", &comparison_file, VIEW_REMOVED_CSV},
    {.name = "data", .kind = &data_kind},
    {.name = "partitions", .kind = &partitions_kind},
};

/* The snapshot in the table's newest state: the view that is kept may be from before an expiry. */
struct present {
    const struct table_state *state;
    struct snapshot_view *view;
    const struct snapshot *parent; /* or NULL */
};

static int present_load(struct present *present, struct node *directory, struct error *err)
{
    const struct snapshot_node *node = (const struct snapshot_node *)directory;
    present->state = table_state_any(directory->table, err);
    present->view = present->state ? new_view(node, present->state, err) : NULL;
    if (!present->view)
        return error_as_damage(err);
    const struct snapshot *snapshot =
        metadata_snapshot(present->state->version->metadata, node->id);
    present->parent = metadata_snapshot(present->state->metadata, snapshot->parent_id);
    return 0;
}

static void present_free(struct present *present)
{
    if (present->view)
        snapshot_view_unref(present->view);
    if (present->state)
        table_state_unref(present->state);
}

static struct node *entry_node(struct node *directory, const struct snapshot_entry *entry)
{
    struct node *node = node_new(entry->kind, directory, entry->name);
    if (S_ISREG(entry->kind->mode)) {
        struct view_file *file = (struct view_file *)node;
        file->rendered.renderer = &view_renderer;
        file->file = entry->file;
    }
    return node_share(node, NULL);
}

static struct node *snapshot_lookup(struct node *directory, const struct request *request,
                                    const char *name, struct error *err)
{
    (void)request;
    const struct snapshot_entry *entry = NULL;
    for (size_t i = 0; i < COUNT_OF(entries) && !entry; i++)
        if (text_equal(name, entries[i].name))
            entry = &entries[i];
    if (entry && entry->kind != &comparison_file)
        return entry_node(directory, entry);
    if (!entry && !text_equal(name, "parent"))
        return error_absent(err);

    SCOPED(present_free) struct present present = {0};
    if (present_load(&present, directory, err) < 0)
        return NULL;
    if (entry && snapshot_view_has(present.view, entry->file))
        return entry_node(directory, entry);
    if (!entry && present.parent)
        return snapshot_link(directory, name, "../", present.parent, NULL);
    return error_absent(err);
}

static int snapshot_list(struct node *directory, struct listing *listing, struct error *err)
{
    SCOPED(present_free) struct present present = {0};
    if (present_load(&present, directory, err) < 0)
        return -1;
    if (present.parent)
        listing_add(listing, "parent", S_IFLNK);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (entries[i].kind != &comparison_file || snapshot_view_has(present.view, entries[i].file))
            listing_add(listing, entries[i].name, entries[i].kind->mode);
    return 0;
}

static void snapshot_destroy(struct node *node)
{
    struct snapshot_node *snapshot = (struct snapshot_node *)node;
    free(snapshot->identity);
    free(snapshot->view_key);
    free(snapshot->table_key);
}

static const struct node_kind snapshot_kind = {
    .size = sizeof(struct snapshot_node),
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_IF_PINNED, /* it may expire, and its id come back in another table */
    .attribute_cache = CACHE_FOREVER,
    .lookup = snapshot_lookup,
    .list = snapshot_list,
    .destroy = snapshot_destroy,
};

struct node *snapshot_directory(struct node *parent, const char *name,
                                const struct table_state *state, const struct snapshot *snapshot,
                                const struct schema *schema)
{
    struct snapshot_node *node = (struct snapshot_node *)node_new(&snapshot_kind, parent, name);
    const char *path = parent->table->path;
    node->node.modified_ms = snapshot->timestamp_ms;
    node->id = snapshot->id;
    node->schema_id = schema->id;
    node->identity = snapshot_identity(state->metadata, snapshot);
    node->view_key = mem_printf("view %d %s\n%s", schema->id, path, node->identity);
    node->table_key = mem_printf("%s\n%s", path, state->metadata->table_uuid);
    node->metadata_bytes = state->bytes;
    node->is_local = store_is_local(table_io_store(state->version->io));
    return node_share(&node->node, node->view_key);
}
