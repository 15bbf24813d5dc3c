/* The directories that have a view: a snapshot's, a selection's, and one under since/. */
#include "fs/tree/snapshot.h"

#include "view/row_history.h"

enum { IN_SNAPSHOT = 1, IN_SELECTION = 2, IN_DIFFERENCE = 4 };

/* Besides a snapshot's `parent`. */
static const struct snapshot_entry {
    const char *name;
    unsigned places;
    const struct node_kind *kind;
    enum snapshot_file file;
} entries[] = {
    {"snapshot.json", IN_SNAPSHOT, &lasting_file, VIEW_SNAPSHOT_JSON},
    {"schema.json", IN_SNAPSHOT | IN_SELECTION, &lasting_file, VIEW_SCHEMA_JSON},
    {"spec.json", IN_SNAPSHOT, &lasting_file, VIEW_SPEC_JSON},
    {"indexes.json", IN_SNAPSHOT, &lasting_file, VIEW_INDEXES_JSON},
    {"files.jsonl", IN_SNAPSHOT | IN_SELECTION, &lasting_file, VIEW_FILES_JSONL},
    {"changes.jsonl", IN_SNAPSHOT | IN_DIFFERENCE, &comparison_file, VIEW_CHANGES_JSONL},
    {"digest", IN_SNAPSHOT, &lasting_file, VIEW_DIGEST},
    {"count", IN_SNAPSHOT | IN_SELECTION, &lasting_file, VIEW_COUNT},
    {"columns.tsv", IN_SNAPSHOT, &lasting_file, VIEW_COLUMNS_TSV},
    {"partitions.tsv", IN_SNAPSHOT, &lasting_file, VIEW_PARTITIONS_TSV},
    {"rows.csv", IN_SNAPSHOT | IN_SELECTION, &lasting_file, VIEW_ROWS_CSV},
    {"rows.jsonl", IN_SNAPSHOT | IN_SELECTION, &lasting_file, VIEW_ROWS_JSONL},
    {"sample.csv", IN_SNAPSHOT | IN_SELECTION, &lasting_file, VIEW_SAMPLE_CSV},
    {"added.csv", IN_SNAPSHOT | IN_DIFFERENCE, &comparison_file, VIEW_ADDED_CSV},
    {"removed.csv", IN_SNAPSHOT | IN_DIFFERENCE, &comparison_file, VIEW_REMOVED_CSV},
    {"added.jsonl", IN_DIFFERENCE, &comparison_file, VIEW_ADDED_JSONL},
    {"removed.jsonl", IN_DIFFERENCE, &comparison_file, VIEW_REMOVED_JSONL},
    {"history.csv", IN_SELECTION, &history_file, VIEW_HISTORY_CSV},
    {.name = "data", IN_SNAPSHOT | IN_SELECTION, &data_kind},
    {.name = "partitions", IN_SNAPSHOT, &partitions_kind},
    {.name = "where", IN_SNAPSHOT | IN_SELECTION, &where_kind},
    {.name = "select", IN_SNAPSHOT | IN_SELECTION, &select_kind},
    {.name = "since", IN_SNAPSHOT | IN_SELECTION, &since_kind},
};

static const struct node_kind snapshot_kind, selection_kind, difference_kind;

/* 0 for a node that has no view. */
static unsigned place_of(const struct node *node)
{
    if (node->kind == &snapshot_kind)
        return IN_SNAPSHOT;
    return node->kind == &selection_kind ? IN_SELECTION
                                         : (node->kind == &difference_kind ? IN_DIFFERENCE : 0);
}

const struct snapshot_node *snapshot_node_above(const struct node *node)
{
    while (!place_of(node))
        node = node->parent;
    return (const struct snapshot_node *)node;
}

/* The snapshot in the table's newest state: the view that is kept may be from before an expiry. */
struct present {
    const struct table_state *state;
    struct snapshot_view *view;
    const struct snapshot *snapshot;
    const struct snapshot *parent; /* or NULL */
};

static int present_load(struct present *present, struct node *directory, struct error *err)
{
    const struct snapshot_node *node = (const struct snapshot_node *)directory;
    present->state = table_state_any(directory->table, err);
    present->view = present->state ? view_in_state(node, present->state, err) : NULL;
    if (!present->view)
        return error_as_damage(err);
    present->snapshot = metadata_snapshot(present->state->version->metadata, node->snapshot.id);
    if (place_of(directory) == IN_SNAPSHOT)
        present->parent = metadata_snapshot(present->state->metadata, present->snapshot->parent_id);
    return 0;
}

static void present_free(struct present *present)
{
    if (present->view)
        snapshot_view_unref(present->view);
    if (present->state)
        table_state_unref(present->state);
}

static const struct snapshot_entry *find_entry(const struct node *directory, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (entries[i].places & place_of(directory) && text_equal(name, entries[i].name))
            return &entries[i];
    return NULL;
}

static struct node *snapshot_lookup(struct node *directory, const struct request *request,
                                    const char *name, struct error *err)
{
    (void)request;
    const struct snapshot_entry *entry = find_entry(directory, name);
    if (entry && S_ISDIR(entry->kind->mode))
        return node_share(node_new(entry->kind, directory, name), NULL);
    if (entry && entry->kind->name_cache == CACHE_FOREVER)
        return view_file_node(entry->kind, directory, name, entry->file, NULL);
    if (!entry && !text_equal(name, "parent"))
        return error_absent(err);

    SCOPED(present_free) struct present present = {0};
    if (present_load(&present, directory, err) < 0)
        return NULL;
    if (!entry)
        return present.parent ? snapshot_link(directory, name, "../", present.parent, NULL)
                              : error_absent(err);
    if (!snapshot_view_has(present.view, entry->file))
        return error_absent(err);
    /* A history that an expiry has shortened is another inode. */
    AUTO(free) char *variant = NULL;
    if (entry->kind == &history_file)
        variant = mem_printf(
            "%zu", row_history_length(present.state->version->metadata, present.snapshot));
    return view_file_node(entry->kind, directory, name, entry->file, variant);
}

static int snapshot_list(struct node *directory, struct listing *listing, struct error *err)
{
    SCOPED(present_free) struct present present = {0};
    if (present_load(&present, directory, err) < 0)
        return -1;
    if (present.parent)
        listing_add(listing, "parent", S_IFLNK);
    for (const struct snapshot_entry *entry = entries; entry < entries + COUNT_OF(entries); entry++)
        if (entry->places & place_of(directory) &&
            (entry->kind != &comparison_file || snapshot_view_has(present.view, entry->file)))
            listing_add(listing, entry->name, entry->kind->mode);
    return 0;
}

static void snapshot_destroy(struct node *node)
{
    struct snapshot_node *snapshot = (struct snapshot_node *)node;
    selection_unref(snapshot->selection);
    free(snapshot->snapshot.identity);
    free(snapshot->since.identity);
    free(snapshot->view_key);
    free(snapshot->table_key);
}

#define VIEW_DIRECTORY_KIND(cache)                                                                 \
    {                                                                                              \
        .size = sizeof(struct snapshot_node), .mode = READ_ONLY_DIRECTORY, .name_cache = (cache),  \
        .attribute_cache = CACHE_FOREVER, .lookup = snapshot_lookup, .list = snapshot_list,        \
        .destroy = snapshot_destroy,                                                               \
    }

/* A snapshot may expire, and its id come back in another table. */
static const struct node_kind snapshot_kind = VIEW_DIRECTORY_KIND(CACHE_IF_PINNED);
static const struct node_kind difference_kind = VIEW_DIRECTORY_KIND(CACHE_IF_PINNED);
static const struct node_kind selection_kind = VIEW_DIRECTORY_KIND(CACHE_FOREVER);

struct node *snapshot_directory(struct node *parent, const char *name,
                                const struct table_state *state, const struct snapshot *snapshot,
                                const struct schema *schema)
{
    struct snapshot_node *node = (struct snapshot_node *)node_new(&snapshot_kind, parent, name);
    const char *path = parent->table->path;
    node->node.modified_ms = snapshot->timestamp_ms;
    node->snapshot =
        (struct snapshot_name){snapshot->id, snapshot_identity(state->metadata, snapshot)};
    node->selection = selection_of_all(schema);
    node->view_key = mem_printf("view %d %s\n%s", schema->id, path, node->snapshot.identity);
    node->table_key = mem_printf("%s\n%s", path, state->metadata->table_uuid);
    node->metadata_bytes = state->bytes;
    node->is_local = store_is_local(table_io_store(state->version->io));
    return node_share(&node->node, node->view_key);
}

/* Of the same snapshot as the directory above. `detail` tells it from others of that name. */
static struct snapshot_node *narrower_node(const struct node_kind *kind, struct node *parent,
                                           const char *name, const char *detail)
{
    const struct snapshot_node *wider = snapshot_node_above(parent);
    struct snapshot_node *node = (struct snapshot_node *)node_new(kind, parent, name);
    node->snapshot =
        (struct snapshot_name){wider->snapshot.id, mem_strdup(wider->snapshot.identity)};
    AUTO(free) char *path = mem_printf("%s/%s/%s/%s", wider->view_key, parent->name, name, detail);
    node->view_key = mem_printf("view %s", sha256_of(slice_of(path)).text);
    node->table_key = mem_strdup(wider->table_key);
    node->metadata_bytes = wider->metadata_bytes;
    node->is_local = wider->is_local;
    return node;
}

struct node *selection_directory(struct node *parent, const char *name,
                                 const struct selection *selection)
{
    struct snapshot_node *node =
        narrower_node(&selection_kind, parent, name, selection->condition.text);
    node->selection = selection_ref(selection);
    return node_share(&node->node, node->view_key);
}

struct node *difference_directory(struct node *parent, const char *name,
                                  const struct table_state *state, const struct snapshot *since)
{
    char *identity = snapshot_identity(state->metadata, since);
    struct snapshot_node *node = narrower_node(&difference_kind, parent, name, identity);
    node->since = (struct snapshot_name){since->id, identity};
    node->selection = selection_ref(snapshot_node_above(parent)->selection);
    return node_share(&node->node, node->view_key);
}
