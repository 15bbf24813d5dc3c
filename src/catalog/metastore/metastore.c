#include "catalog/metastore/metastore.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/log.h"
#include "catalog/metadata_file.h"
#include "store/location.h"

void table_pointer_free(struct table_pointer *pointer)
{
    free(pointer->metadata_file);
    json_free(pointer->record);
}

int metastore_load_settings(struct metastore *metastore, const struct catalog_source *source,
                            bool (*matches)(const char *uri, const char *wanted),
                            const char *wanted, struct error *err)
{
    if (settings_load(&metastore->settings, source->entry, matches, wanted, err) < 0)
        return -1;
    return store_check_settings(metastore->settings.values, err);
}

void metastore_free(struct metastore *metastore)
{
    stores_free(&metastore->stores);
    settings_free(&metastore->settings);
    free(metastore->directory);
}

static char *real_path(const struct metastore *metastore, const char *recorded)
{
    AUTO(free) char *path = location_normalise(recorded);
    if (location_is_local(path) || strstr(path, "://") || !metastore->directory)
        return TAKE(path);
    AUTO(free) char *beside = path_join(metastore->directory, path);
    return location_normalise(beside);
}

/* On a shared mount a table is the folder that holds its metadata, whatever that claims. */
static struct table_version *make_version(struct metastore *metastore, struct version_parts parts,
                                          struct error *err)
{
    const char *location = parts.metadata ? parts.metadata->location : parts.location;
    AUTO(free) char *root = real_path(metastore, location);
    if (metastore->catalog.policy.confined && parts.metadata_file) {
        AUTO(free) char *file = real_path(metastore, parts.metadata_file);
        free(root);
        root = metadata_file_table_root(file);
    }
    AUTO(free) char *as_recorded = location_normalise(location);
    parts.found_at = text_equal(root, as_recorded) ? NULL : root;
    parts.store = stores_get(&metastore->stores, root, metastore->settings.values, err);
    return parts.store ? table_version_new(&metastore->catalog, &parts) : NULL;
}

static const struct table_version *read_version(struct metastore *metastore, const char *recorded,
                                                const struct table_version *known,
                                                struct error *err)
{
    if (!*recorded) {
        error_fill(err, EIO, "the table's row has no metadata location");
        return NULL;
    }
    AUTO(free) char *path = real_path(metastore, recorded);
    struct store *store = stores_get(&metastore->stores, path, metastore->settings.values, err);
    AUTO(shared_text_unref) struct shared_text *text = NEW(struct shared_text);
    if (!store || metadata_file_fetch(store, path, &text->bytes, err) < 0)
        return NULL;
    AUTO(metadata_unref)
    const struct metadata *metadata =
        metadata_file_parse(path, text, known ? known->metadata : NULL, err);
    if (!metadata)
        return NULL;
    return make_version(
        metastore,
        (struct version_parts){.metadata = metadata, .metadata_file = recorded, .earlier = known},
        err);
}

const struct table_version *metastore_load(struct catalog *catalog, const struct strings *name,
                                           const struct table_version *known, struct error *err)
{
    struct metastore *metastore = (struct metastore *)catalog;
    /* A file may be deleted between reading the pointer and reading it, but then that has moved. */
    AUTO(free) char *missing = NULL;
    for (;;) {
        SCOPED(table_pointer_free) struct table_pointer pointer = {0};
        if (metastore->ops->find(metastore, name, &pointer, err) < 0)
            return NULL;
        const char *recorded = pointer.metadata_file;
        if (!recorded) {
            name_not_found(name, "table", err);
            return NULL;
        }
        if (known && text_equal(known->metadata_file, recorded))
            return table_version_ref(known);
        if (text_equal(missing, recorded)) {
            error_fill(err, EIO, "the catalog names the metadata file %s, which is missing",
                       recorded);
            return NULL;
        }
        const struct table_version *version = read_version(metastore, recorded, known, err);
        if (version || err->code != ENOENT)
            return version;
        mem_replace_text(&missing, recorded);
    }
}

int metastore_refuse_other(const struct table_pointer *pointer, const struct strings *name,
                           struct error *err)
{
    return pointer->other ? error_set(err, EEXIST, "%s is %s", name_last(name), pointer->other) : 0;
}

const struct table_version *metastore_stage(struct catalog *catalog, const struct strings *name,
                                            struct error *err)
{
    struct metastore *metastore = (struct metastore *)catalog;
    if (!name_is_path(name)) {
        error_fill(err, EINVAL, "the table's name cannot be a folder in its warehouse");
        return NULL;
    }
    AUTO(free) char *location = metastore->ops->place(metastore, name, err);
    return location ? make_version(metastore, (struct version_parts){.location = location}, err)
                    : NULL;
}

enum publish_outcome metastore_lose(struct error *err)
{
    error_fill(err, EBUSY, "another writer changed the table's row in the catalog first");
    return PUBLISH_LOST;
}

/* Gives the path to record. */
static char *write_metadata(const struct commit_request *request, const struct metadata *next,
                            struct strings *own_file, struct error *err)
{
    const struct table_version *base = request->base;
    AUTO(free)
    char *name = mem_printf("metadata/%05" PRId64 "-%s%s", base->number + 1, uuid_random().text,
                            metadata_suffixes[metadata_file_spelling(next)]);
    AUTO(free) char *recorded = NULL;
    SCOPED(buffer_free) struct buffer text = {0};
    if (metadata_file_encode(next, &text, err) < 0 ||
        table_io_put(base->io, name, buffer_slice(&text), own_file, &recorded, err) < 0)
        return NULL;
    SCOPED(strings_free) struct strings unsynced = {0};
    strings_add_all(&unsynced, own_file);
    if (request->written)
        strings_add_all(&unsynced, request->written);
    return store_sync(table_io_store(base->io), &unsynced, err) < 0 ? NULL : TAKE(recorded);
}

/* After a lost swap: it was lost to a rival only if the table's history went another way. */
static enum publish_outcome find_winner(struct metastore *metastore,
                                        const struct commit_request *request, const char *recorded,
                                        struct error *err)
{
    struct error load_err;
    AUTO(table_version_unref)
    const struct table_version *now =
        metastore_load(&metastore->catalog, request->name, NULL, &load_err);
    if (!now && load_err.code == ENOENT)
        return PUBLISH_LOST;
    if (!now) {
        *err = load_err;
        return PUBLISH_UNKNOWN;
    }
    bool landed = text_equal(now->metadata_file, recorded);
    bool reaches_base = now->number <= request->base->number + 1;
    for (size_t i = 0; i < now->metadata->metadata_log.count; i++) {
        const char *file = now->metadata->metadata_log.items[i].file;
        landed |= text_equal(file, recorded);
        reaches_base |= text_equal(file, request->base->metadata_file);
    }
    if (landed)
        return PUBLISH_DONE;
    bool same_table = text_equal(now->metadata->table_uuid, edit_view(request->edit)->table_uuid);
    return reaches_base || !same_table ? PUBLISH_LOST : PUBLISH_UNKNOWN;
}

static void delete_dropped(struct table_io *io, const struct strings *dropped)
{
    for (size_t i = 0; i < dropped->count; i++) {
        struct metadata_name name;
        struct error err;
        if (!metadata_name_parse(dropped->items[i], &name))
            continue;
        AUTO(free) char *path = table_io_resolve(io, dropped->items[i], -1, &err);
        if (!path || table_io_remove(io, path, &err) < 0)
            log_warning("an old metadata file stays: %s", err.message);
    }
}

enum publish_outcome metastore_commit(struct catalog *catalog, const struct commit_request *request,
                                      const struct table_version **committed, struct error *err)
{
    struct metastore *metastore = (struct metastore *)catalog;
    const struct table_version *base = request->base;
    /* A look at the pointer spares a race that is already lost its file and its syncs. */
    SCOPED(table_pointer_free) struct table_pointer old = {0};
    if (metastore->ops->find(metastore, request->name, &old, err) < 0 ||
        metastore_refuse_other(&old, request->name, err) < 0)
        return err->code == EBUSY ? PUBLISH_LOST : PUBLISH_FAILED;
    if (!text_equal(old.metadata_file, base->metadata_file))
        return metastore_lose(err);

    SCOPED(strings_free) struct strings dropped = {0};
    SCOPED(strings_free) struct strings own_file = {0};
    AUTO(metadata_unref)
    const struct metadata *next = edit_finish(request->edit, base->metadata_file, &dropped);
    AUTO(free) char *recorded = write_metadata(request, next, &own_file, err);
    struct pointer_swap swap = {request->name, &old, next, recorded};
    enum publish_outcome outcome =
        recorded ? metastore->ops->swap(metastore, &swap, err) : PUBLISH_FAILED;
    if (outcome == PUBLISH_LOST && metastore->ops->may_repeat)
        outcome = find_winner(metastore, request, recorded, err);
    if (outcome == PUBLISH_LOST || outcome == PUBLISH_FAILED)
        table_io_discard(base->io, &own_file);
    if (outcome != PUBLISH_DONE)
        return outcome;
    local_folders_remove(&catalog->local_folders, request->name);
    if (metadata_deletes_old_files(next))
        delete_dropped(base->io, &dropped);
    *committed =
        table_version_new(catalog, &(struct version_parts){.metadata = next,
                                                           .metadata_file = recorded,
                                                           .store = table_io_store(base->io),
                                                           .earlier = base});
    return PUBLISH_DONE;
}
