/* Loads the tables of a SQL catalog, and commits by compare-and-swap on their rows. */
#include "catalog/sql/sql.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/log.h"
#include "catalog/metadata_file.h"
#include "store/location.h"

#define FIND_TABLE "SELECT metadata_location " TABLES_OF_NAMESPACE " AND table_name = ?3"
#define INSERT_TABLE(type_column, type)                                                            \
    "INSERT OR IGNORE INTO iceberg_tables (catalog_name, table_namespace, table_name, "            \
    "metadata_location" type_column ") VALUES (?1, ?2, ?3, ?4" type ")"

int sql_find_table(struct sql_catalog *sql, const struct strings *name, char **metadata_location,
                   struct error *err)
{
    if (name->count == 0)
        return 0;
    struct strings parent = name_parent(name);
    AUTO(free) char *namespace = sql_namespace(&parent);
    struct statement find = {FIND_TABLE, FIND_TABLE AND_NOT_A_VIEW, {namespace, name_last(name)}};
    SCOPED(strings_free) struct strings cells = {0};
    if (namespace && database_query(sql->database, &find, &cells, err) < 0)
        return -1;
    if (cells.count)
        *metadata_location = mem_strdup(cells.items[0]);
    return cells.count > 0;
}

/* On a shared mount a table is the folder that holds its metadata, whatever that claims. */
static struct table_version *make_version(struct sql_catalog *sql, struct version_parts parts,
                                          struct error *err)
{
    const char *location = parts.metadata ? parts.metadata->location : parts.location;
    AUTO(free) char *root = sql_real_path(sql, location);
    if (sql->catalog.policy.confined && parts.metadata_file) {
        AUTO(free) char *file = sql_real_path(sql, parts.metadata_file);
        free(root);
        root = metadata_file_table_root(file);
    }
    AUTO(free) char *as_recorded = location_normalise(location);
    parts.found_at = text_equal(root, as_recorded) ? NULL : root;
    parts.store = stores_get(&sql->stores, root, sql->settings.values, err);
    return parts.store ? table_version_new(&sql->catalog, &parts) : NULL;
}

static const struct table_version *read_version(struct sql_catalog *sql, const char *recorded,
                                                const struct table_version *known,
                                                struct error *err)
{
    if (!*recorded) {
        error_fill(err, EIO, "the table's row has no metadata location");
        return NULL;
    }
    AUTO(free) char *path = sql_real_path(sql, recorded);
    struct store *store = stores_get(&sql->stores, path, sql->settings.values, err);
    SCOPED(buffer_free) struct buffer text = {0};
    if (!store || metadata_file_fetch(store, path, &text, err) < 0)
        return NULL;
    AUTO(metadata_unref)
    const struct metadata *metadata =
        metadata_file_parse(path, buffer_slice(&text), known ? known->metadata : NULL, err);
    if (!metadata)
        return NULL;
    return make_version(
        sql,
        (struct version_parts){.metadata = metadata, .metadata_file = recorded, .earlier = known},
        err);
}

const struct table_version *sql_load(struct catalog *catalog, const struct strings *name,
                                     const struct table_version *known, struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    /* A file may be deleted between reading the row and reading it, but then the row has moved. */
    AUTO(free) char *missing = NULL;
    for (;;) {
        AUTO(free) char *recorded = NULL;
        int found = sql_find_table(sql, name, &recorded, err);
        if (found == 0)
            name_not_found(name, "table", err);
        if (found <= 0)
            return NULL;
        if (known && text_equal(known->metadata_file, recorded))
            return table_version_ref(known);
        if (text_equal(missing, recorded)) {
            error_fill(err, EIO, "the catalog names the metadata file %s, which is missing",
                       recorded);
            return NULL;
        }
        const struct table_version *version = read_version(sql, recorded, known, err);
        if (version || err->code != ENOENT)
            return version;
        free(missing);
        missing = TAKE(recorded);
    }
}

const struct table_version *sql_stage(struct catalog *catalog, const struct strings *name,
                                      struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    AUTO(free) char *location = sql_choose_location(sql, name, err);
    return location ? make_version(sql, (struct version_parts){.location = location}, err) : NULL;
}

/* A new table takes the place of the empty namespace that mkdir made, unless that has properties.
 */
static enum change_outcome swap_row(struct sql_catalog *sql, const struct commit_request *request,
                                    const char *recorded, struct error *err)
{
    struct strings parent = name_parent(request->name);
    AUTO(free) char *namespace = sql_namespace(&parent);
    AUTO(free) char *folder = sql_namespace(request->name);
    const char *table = name_last(request->name);
    struct statement update = {
        .sql = "UPDATE iceberg_tables SET metadata_location = ?4, previous_metadata_location = ?5 "
               "WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3 AND "
               "metadata_location = ?5",
        .arguments = {namespace, table, recorded, request->base->metadata_file}};
    struct statement create[] = {
        {INSERT_TABLE("", ""),
         INSERT_TABLE(", iceberg_type", ", 'TABLE'"),
         {namespace, table, recorded}},
        {.sql = "DELETE " PROPERTIES_OF_NAMESPACE " AND property_key = 'exists'",
         .arguments = {folder}},
    };
    return request->base->metadata ? database_change(sql->database, &update, 1, err)
                                   : database_change(sql->database, create, COUNT_OF(create), err);
}

static enum publish_outcome lose(struct error *err)
{
    error_fill(err, EBUSY, "another writer changed the table's row in the catalog first");
    return PUBLISH_LOST;
}

static enum publish_outcome publish(struct sql_catalog *sql, const struct commit_request *request,
                                    const struct metadata *next, struct strings *own_file,
                                    char **recorded, struct error *err)
{
    const struct table_version *base = request->base;
    AUTO(free)
    char *name = mem_printf("metadata/%05" PRId64 "-%s%s", base->number + 1, uuid_random().text,
                            metadata_suffixes[metadata_file_spelling(next)]);
    SCOPED(buffer_free) struct buffer text = {0};
    if (metadata_file_encode(next, &text, err) < 0 ||
        table_io_put(base->io, name, buffer_slice(&text), own_file, recorded, err) < 0)
        return PUBLISH_FAILED;
    SCOPED(strings_free) struct strings unsynced = {0};
    strings_add_all(&unsynced, own_file);
    if (request->written)
        strings_add_all(&unsynced, request->written);
    if (store_sync(table_io_store(base->io), &unsynced, err) < 0)
        return PUBLISH_FAILED;

    switch (swap_row(sql, request, *recorded, err)) {
    case CHANGE_DONE:
        return PUBLISH_DONE;
    case CHANGE_NONE:
        return lose(err);
    case CHANGE_FAILED:
        return err->code == EBUSY ? PUBLISH_LOST : PUBLISH_FAILED;
    default:
        return PUBLISH_UNKNOWN;
    }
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

enum publish_outcome sql_commit(struct catalog *catalog, const struct commit_request *request,
                                const struct table_version **committed, struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    const struct table_version *base = request->base;
    /* A look at the row spares a race that is already lost its file and its syncs. */
    AUTO(free) char *present = NULL;
    if (sql_find_table(sql, request->name, &present, err) < 0)
        return err->code == EBUSY ? PUBLISH_LOST : PUBLISH_FAILED;
    if (!text_equal(present, base->metadata_file))
        return lose(err);

    SCOPED(strings_free) struct strings dropped = {0};
    SCOPED(strings_free) struct strings own_file = {0};
    AUTO(free) char *recorded = NULL;
    AUTO(metadata_unref)
    const struct metadata *next = edit_finish(request->edit, base->metadata_file, &dropped);
    enum publish_outcome outcome = publish(sql, request, next, &own_file, &recorded, err);
    if (outcome == PUBLISH_LOST || outcome == PUBLISH_FAILED)
        table_io_discard(base->io, &own_file);
    if (outcome != PUBLISH_DONE)
        return outcome;
    if (metadata_deletes_old_files(next))
        delete_dropped(base->io, &dropped);
    *committed =
        table_version_new(catalog, &(struct version_parts){.metadata = next,
                                                           .metadata_file = recorded,
                                                           .store = table_io_store(base->io),
                                                           .earlier = base});
    return PUBLISH_DONE;
}
