/* The entries of a table's directory. */
#include "fs/commit/commit.h"
#include "fs/tree/tree.h"
#include "view/documents.h"

static void write_log(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    (void)id;
    view_log(out, metadata);
}

static void write_graph(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    (void)id;
    view_graph(out, metadata);
}

static void write_metadata(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    (void)id;
    view_metadata_json(out, metadata);
}

static void write_properties(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    (void)id;
    view_properties_json(out, metadata);
}

/* Besides `current` and `commit`. Each is a directory or a document. */
static const struct table_entry {
    const char *name;
    const struct node_kind *directory;
    document_writer *document;
} entries[] = {
    {"log", NULL, write_log},
    {"graph", NULL, write_graph},
    {"metadata.json", NULL, write_metadata},
    {"properties.json", NULL, write_properties},
    {"snapshots", &snapshots_kind, NULL},
    {"schemas", &definitions_kind, NULL},
    {"specs", &definitions_kind, NULL},
    {"indexes", &definitions_kind, NULL},
    {"refs", &refs_kind, NULL},
    {"at", &times_kind, NULL},
    {"follow", &follow_kind, NULL},
};

/* A pinned table has no commits to come. */
static bool is_shown(const struct node *directory, const struct table_entry *entry)
{
    return entry->directory != &follow_kind || !directory->table->mount->options->pinned;
}

static const char *read_only_reason(const struct table_state *state)
{
    return state->table->mount->options->pinned ? "the mount is pinned"
                                                : state->version->read_only_reason;
}

/* This is on the way of every append, so it neither checkpoints nor asks the store. */
static struct node *lookup_commit(struct node *directory, const char *name, struct error *err)
{
    AUTO(table_state_unref)
    const struct table_state *state = table_state_any(directory->table, err);
    if (state && state->version->read_only_reason) {
        table_state_unref(state);
        state = table_state_fresh(directory->table, err);
    }
    if (!state)
        return NULL;
    if (!read_only_reason(state))
        return commit_directory(directory, name, err);
    error_fill(err, ENOENT, "the table takes no commits: %s", read_only_reason(state));
    return NULL;
}

static struct node *lookup_current(struct node *directory, const struct metadata *metadata,
                                   struct error *err)
{
    if (!metadata->current)
        return error_absent(err);
    bool own_schema = metadata_schema_of(metadata, metadata->current)->id == metadata->schema->id;
    return snapshot_link(directory, "current", "snapshots/", metadata->current,
                         own_schema ? NULL : metadata->schema);
}

struct node *table_lookup(struct node *directory, const char *name, struct error *err)
{
    if (commit_is_directory_name(name))
        return lookup_commit(directory, name, err);
    const struct table_entry *entry = NULL;
    for (size_t i = 0; i < COUNT_OF(entries) && !entry; i++)
        if (text_equal(name, entries[i].name) && is_shown(directory, &entries[i]))
            entry = &entries[i];
    /* Prompts and editors look for names such as .git all the time. */
    if (!entry && !text_equal(name, "current"))
        return error_absent(err);

    AUTO(table_state_unref)
    const struct table_state *state = entry && entry->directory
                                          ? table_state_published(directory->table, err)
                                          : table_state_fresh(directory->table, err);
    if (!state)
        return NULL;
    if (!entry)
        return lookup_current(directory, state->metadata, err);
    if (entry->document)
        return document_node(directory, name, state, entry->document, 0);
    return node_share(node_new(entry->directory, directory, name), NULL);
}

int table_list(struct node *directory, struct listing *listing, struct error *err)
{
    AUTO(table_state_unref)
    const struct table_state *state = table_state_fresh(directory->table, err);
    if (!state)
        return -1;
    if (state->metadata->current)
        listing_add(listing, "current", S_IFLNK);
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (is_shown(directory, &entries[i]))
            listing_add(listing, entries[i].name, entries[i].directory ? S_IFDIR : S_IFREG);
    if (!read_only_reason(state))
        listing_add(listing, "commit", S_IFDIR);
    return 0;
}
