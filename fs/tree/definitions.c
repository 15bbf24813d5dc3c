/* schemas/, specs/ and indexes/: a directory for each version of a definition. */
#include "fs/tree/tree.h"
#include "model/extensions.h"
#include "view/documents.h"

struct family {
    const char *name;
    size_t (*count)(const struct metadata *metadata);
    int32_t (*id_at)(const struct metadata *metadata, size_t index);
    struct {
        const char *name;
        document_writer *write;
    } files[3]; /* ends with a NULL name */
};

static size_t schema_count(const struct metadata *metadata)
{
    return metadata->schemas.count;
}

static int32_t schema_id_at(const struct metadata *metadata, size_t index)
{
    return metadata->schemas.items[index]->id;
}

static void write_schema(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    view_schema_json(out, metadata_schema(metadata, id));
}

static void write_columns(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    view_schema_columns(out, metadata_schema(metadata, id));
}

static size_t spec_count(const struct metadata *metadata)
{
    return metadata->specs.count;
}

static int32_t spec_id_at(const struct metadata *metadata, size_t index)
{
    return metadata->specs.items[index]->id;
}

static void write_spec(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    view_spec_json(out, metadata_spec(metadata, id));
}

static void write_fields(struct buffer *out, const struct metadata *metadata, int32_t id)
{
    view_spec_fields(out, metadata, metadata_spec(metadata, id));
}

static size_t indexes_count(const struct metadata *metadata)
{
    return (size_t)indexes_last_version(metadata) + 1;
}

static int32_t indexes_id_at(const struct metadata *metadata, size_t index)
{
    (void)metadata;
    return (int32_t)index;
}

static const struct family families[] = {
    {"schemas",
     schema_count,
     schema_id_at,
     {{"schema.json", write_schema}, {"columns", write_columns}}},
    {"specs", spec_count, spec_id_at, {{"spec.json", write_spec}, {"fields", write_fields}}},
    {"indexes", indexes_count, indexes_id_at, {{"indexes.json", view_indexes_json}}},
};

static const struct family *family_of(const struct node *directory)
{
    const struct family *family = families;
    while (!text_equal(family->name, directory->name))
        family++;
    return family;
}

bool definition_id_parse(const char *name, int32_t *id)
{
    snapshot_id number;
    if (!snapshot_id_parse(slice_of(name), &number) || number < INT32_MIN || number > INT32_MAX)
        return false;
    *id = (int32_t)number;
    return true;
}

/* The table's state if it has the version that `name` gives. */
static const struct table_state *state_with_version(struct node *directory, const char *name,
                                                    int32_t *id, struct error *err)
{
    const struct family *family = family_of(directory);
    AUTO(table_state_unref)
    const struct table_state *state = table_state_fresh(directory->table, err);
    if (!state)
        return NULL;
    size_t count = definition_id_parse(name, id) ? family->count(state->metadata) : 0;
    for (size_t i = 0; i < count; i++)
        if (family->id_at(state->metadata, i) == *id)
            return TAKE(state);
    error_absent(err);
    return NULL;
}

static struct node *version_lookup(struct node *directory, const struct request *request,
                                   const char *name, struct error *err)
{
    (void)request;
    const struct family *family = family_of(directory->parent);
    int32_t id;
    AUTO(table_state_unref)
    const struct table_state *state =
        state_with_version(directory->parent, directory->name, &id, err);
    if (!state)
        return NULL;
    for (size_t i = 0; family->files[i].name; i++)
        if (text_equal(name, family->files[i].name))
            return document_node(directory, name, state, family->files[i].write, id);
    return error_absent(err);
}

static int version_list(struct node *directory, struct listing *listing, struct error *err)
{
    (void)err;
    const struct family *family = family_of(directory->parent);
    for (size_t i = 0; family->files[i].name; i++)
        listing_add(listing, family->files[i].name, S_IFREG);
    return 0;
}

static const struct node_kind version_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_FOREVER,
    .lookup = version_lookup,
    .list = version_list,
};

static struct node *definitions_lookup(struct node *directory, const struct request *request,
                                       const char *name, struct error *err)
{
    (void)request;
    int32_t id;
    AUTO(table_state_unref)
    const struct table_state *state = state_with_version(directory, name, &id, err);
    return state ? node_share(node_new(&version_kind, directory, name), NULL) : NULL;
}

static int definitions_list(struct node *directory, struct listing *listing, struct error *err)
{
    const struct family *family = family_of(directory);
    AUTO(table_state_unref)
    const struct table_state *state = table_state_fresh(directory->table, err);
    if (!state)
        return -1;
    for (size_t i = 0, count = family->count(state->metadata); i < count; i++) {
        char name[16];
        snprintf(name, sizeof(name), "%d", family->id_at(state->metadata, i));
        listing_add(listing, name, S_IFDIR);
    }
    return 0;
}

const struct node_kind definitions_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_FOREVER,
    .lookup = definitions_lookup,
    .list = definitions_list,
};
