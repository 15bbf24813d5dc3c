#include "fs/core/pin.h"

#include "base/log.h"
#include "base/pool.h"
#include "fs/core/table_state.h"
#include "model/as_of.h"
#include "view/snapshot_view.h"

struct pin {
    char *failure; /* why the table could not be pinned; then the rest is not set */
    snapshot_id snapshot;
    int32_t schema_id;
    char *identity;
    const char *ref; /* or NULL */
};

void pin_free(struct pin *pin)
{
    if (!pin)
        return;
    free(pin->failure);
    free(pin->identity);
    free(pin);
}

const struct metadata *pin_apply(const struct pin *pin, const struct metadata *metadata,
                                 struct error *err)
{
    if (pin->failure) {
        error_fill(err, EIO, "the table could not be pinned when it was mounted: %s", pin->failure);
        return NULL;
    }
    const struct snapshot *snapshot = metadata_snapshot(metadata, pin->snapshot);
    const struct schema *schema = metadata_schema(metadata, pin->schema_id);
    AUTO(free) char *identity = snapshot ? snapshot_identity(metadata, snapshot) : NULL;
    if (!schema || !text_equal(identity, pin->identity)) {
        error_fill(err, EIO, "the pinned snapshot %s has expired, or the table was replaced",
                   snapshot_id_text(pin->snapshot).text);
        return NULL;
    }
    return metadata_as_of(metadata, snapshot, schema, pin->ref, err);
}

static const struct snapshot *find_snapshot(const struct options *options,
                                            const struct metadata *metadata, struct error *err)
{
    if (options->snapshot) {
        snapshot_id id;
        error_fill(err, ENOENT, "the table has no snapshot %s", options->snapshot);
        bool is_id = snapshot_id_parse(slice_of(options->snapshot), &id);
        return is_id ? metadata_snapshot(metadata, id) : NULL;
    }
    if (options->ref) {
        error_fill(err, ENOENT, "the table has no branch or tag %s", options->ref);
        const struct ref *ref = metadata_find_ref(metadata, options->ref);
        return ref ? metadata_snapshot(metadata, ref->snapshot) : NULL;
    }
    if (options->at) {
        error_fill(err, ENOENT, "the table has no snapshot at or before %s", options->at);
        return metadata_snapshot_at(metadata, options->at_ms);
    }
    error_fill(err, ENOENT, "the table has no snapshot, so no digest");
    return metadata->current;
}

static int check_digest(const char *expected, const struct table_version *version,
                        const struct snapshot *snapshot, const struct schema *schema,
                        struct error *err)
{
    AUTO(selection_unref) const struct selection *all = selection_of_all(schema);
    AUTO(snapshot_view_unref)
    struct snapshot_view *view = snapshot_view_new(
        (struct view_subject){.version = version, .snapshot = snapshot, .selection = all});
    SCOPED(buffer_free) struct buffer text = {0};
    if (snapshot_view_render(view, VIEW_DIGEST, sink_to_buffer(&text), err) < 0)
        return -1;
    struct slice digest = slice_trim(buffer_slice(&text));
    if (digest.size != strlen(expected) || strncasecmp(digest.data, expected, digest.size) != 0)
        return error_set(err, EINVAL, "the digest of snapshot %s is %.*s, not %s",
                         snapshot_id_text(snapshot->id).text, SLICE_ARGS(digest), expected);
    return 0;
}

static int pin_version(struct mounted_table *table, const struct table_version *version,
                       struct error *err)
{
    const struct options *options = table->mount->options;
    const struct metadata *metadata = version->metadata;
    const struct snapshot *snapshot = find_snapshot(options, metadata, err);
    if (!snapshot)
        return -1;
    bool digest_alone = !options->snapshot && !options->ref && !options->at;
    const struct schema *schema =
        digest_alone ? metadata->schema : metadata_schema_of(metadata, snapshot);
    if (options->digest && check_digest(options->digest, version, snapshot, schema, err) < 0)
        return -1;
    table->pin = NEW(struct pin);
    *table->pin = (struct pin){
        .snapshot = snapshot->id,
        .schema_id = schema->id,
        .identity = snapshot_identity(metadata, snapshot),
        .ref = options->ref,
    };
    return 0;
}

/* A table that cannot be read stays in sight and fails, so that nobody takes it for absent. */
static void pin_as_broken(struct mounted_table *table, const struct error *failure)
{
    log_failure(table->path, failure);
    table->pin = NEW(struct pin);
    table->pin->failure = mem_strdup(failure->message);
}

static void pin_warehouse_table(struct mounted_table *table)
{
    struct error err;
    AUTO(table_version_unref)
    const struct table_version *version = table_current(table->table, &err);
    if (!version)
        pin_as_broken(table, &err);
    else if (pin_version(table, version, &err) < 0)
        log_warning("%s is left out: %s", table->path, err.message);
    table_unload(table->table);
}

struct folder_walk {
    struct mounted_table *folder;
    struct strings children;
};

static int pin_folder(struct mounted_table *folder, struct error *err);

static int pin_child(void *context, size_t index, struct error *err)
{
    struct folder_walk *walk = context;
    struct mounted_table *child = mounted_child(walk->folder, walk->children.items[index]);
    enum catalog_entry entry;
    if (mounted_probe(child, &entry, err) < 0 ||
        (entry == CATALOG_FOLDER && pin_folder(child, err) < 0))
        pin_as_broken(child, err);
    else if (entry == CATALOG_TABLE)
        pin_warehouse_table(child);
    return 0;
}

/* The folder keeps, for good, the list of its children that are or hold pinned tables. */
static int pin_folder(struct mounted_table *folder, struct error *err)
{
    struct folder_walk walk = {.folder = folder};
    int result =
        catalog_list(folder->mount->catalog, table_name(folder->table), &walk.children, err);
    if (result == 0)
        result = pool_for_each(POOL_IO, walk.children.count, pin_child, &walk, err);
    for (size_t i = 0; result == 0 && i < walk.children.count; i++) {
        const struct mounted_table *child = mounted_child(folder, walk.children.items[i]);
        if (child->pin || child->pinned_children.count)
            strings_add(&folder->pinned_children, walk.children.items[i]);
    }
    strings_free(&walk.children);
    return result;
}

int pin_mount(struct mount *mount, struct error *err)
{
    const struct options *options = mount->options;
    struct mounted_table *root = mount_table(mount, &mount->root_name);
    enum catalog_entry entry;
    if (mounted_probe(root, &entry, err) < 0)
        return -1;
    if (entry == CATALOG_TABLE) {
        AUTO(table_version_unref)
        const struct table_version *version = table_current(root->table, err);
        return version ? pin_version(root, version, err) : -1;
    }
    if (options->snapshot || options->digest)
        return error_set(err, EINVAL, "%s= pins one table, and the source is not one: add table=",
                         options->snapshot ? "snapshot" : "digest");
    if (pin_folder(root, err) < 0)
        return -1;
    if (!root->pinned_children.count)
        log_warning("no table has a snapshot for the pin, so the mount is empty");
    return 0;
}
