#include "catalog/metastore/databases.h"

#include <strings.h>

#include "base/digest.h"
#include "base/file.h"
#include "store/location.h"

static bool is_lower_case(const struct strings *name)
{
    for (size_t i = 0; i < name->count; i++)
        if (strpbrk(name->items[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ||
            utf8_valid_prefix(slice_of(name->items[i])) < strlen(name->items[i]))
            return false;
    return true;
}

bool databases_fit(const struct strings *name)
{
    return name->count == 2 && is_lower_case(name);
}

int databases_check_new_name(const struct strings *name, struct error *err)
{
    if (name->count > 2)
        return error_set(err, EPERM, "in this catalog a database holds only tables");
    return is_lower_case(name)
               ? 0
               : error_set(err, EINVAL,
                           "this catalog keeps names in lower case, so it cannot hold %s",
                           name_last(name));
}

void databases_point(struct table_pointer *pointer, const char *table_type,
                     const char *metadata_location)
{
    if (table_type && strcasecmp(table_type, "iceberg") == 0 && metadata_location)
        pointer->metadata_file = mem_strdup(metadata_location);
    else
        pointer->other = "a view, or a table that is not Iceberg's";
}

int databases_probe(struct catalog *catalog, const struct strings *name, enum catalog_entry *entry,
                    struct error *err)
{
    struct database_catalog *databases = (struct database_catalog *)catalog;
    *entry = CATALOG_FOLDER;
    if (name->count == 0)
        return 0;
    if (name->count == 1 && is_lower_case(name)) {
        AUTO(free) char *location = databases->ops->locate_database(databases, name->items[0], err);
        return location ? 0 : -1;
    }
    /* In this order, since a first commit makes the table and then removes the folder. */
    bool is_folder = local_folders_have(&catalog->local_folders, name);
    SCOPED(table_pointer_free) struct table_pointer pointer = {0};
    if (databases->metastore.ops->find(&databases->metastore, name, &pointer, err) < 0)
        return -1;
    *entry = pointer.metadata_file ? CATALOG_TABLE : CATALOG_EMPTY_FOLDER;
    return pointer.metadata_file || is_folder ? 0 : name_not_found(name, "database or table", err);
}

int databases_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                   struct error *err)
{
    struct database_catalog *databases = (struct database_catalog *)catalog;
    if (name->count == 0)
        return databases->ops->list_databases(databases, children, err);
    local_folders_list(&catalog->local_folders, name, children);
    return name->count == 1 ? databases->ops->list_tables(databases, name->items[0], children, err)
                            : 0;
}

int databases_make_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    struct database_catalog *databases = (struct database_catalog *)catalog;
    if (databases_check_new_name(name, err) < 0)
        return -1;
    if (name->count == 1)
        return databases->ops->create_database(databases, name->items[0], err);
    local_folders_add(&catalog->local_folders, name);
    return 0;
}

int databases_remove_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    struct database_catalog *databases = (struct database_catalog *)catalog;
    if (name->count == 1)
        return databases->ops->drop_database(databases, name->items[0], err);
    local_folders_remove(&catalog->local_folders, name);
    return 0;
}

static int note_entry(void *found, const struct store_entry *entry, struct error *err)
{
    (void)entry, (void)err;
    *(bool *)found = true;
    return 1;
}

/* A renamed table may still lie under the name, and sharing its folder would make its files our
 * orphans. */
static char *vacant_place(struct metastore *metastore, const char *usual, struct error *err)
{
    AUTO(free) char *path = location_normalise(usual);
    AUTO(free) char *metadata = path_join(path, "metadata");
    struct store *store = stores_get(&metastore->stores, path, metastore->settings.values, err);
    bool taken = false;
    if (!store || (store_list(store, metadata, STORE_CHILDREN, note_entry, &taken, err) < 0 &&
                   err->code != ENOENT))
        return NULL;
    return taken ? mem_printf("%s-%.8s", usual, uuid_random().text) : mem_strdup(usual);
}

char *databases_place(struct metastore *metastore, const struct strings *name, struct error *err)
{
    struct database_catalog *databases = (struct database_catalog *)metastore;
    AUTO(free) char *folder = databases->ops->locate_database(databases, name->items[0], err);
    const char *warehouse = settings_get(&metastore->settings, "warehouse");
    if (folder && !*folder && !warehouse)
        error_fill(err, EINVAL,
                   "the database %s has no location, and the catalog no `warehouse` setting, so "
                   "nothing says where a new table would lie",
                   name->items[0]);
    if (!folder || (!*folder && !warehouse))
        return NULL;
    AUTO(free)
    char *below = *folder ? mem_strdup(name->items[1])
                          : mem_printf("%s.db/%s", name->items[0], name->items[1]);
    AUTO(free) char *usual = path_join(*folder ? folder : warehouse, below);
    return vacant_place(metastore, usual, err);
}

static const char *primitive_name(enum type_kind kind, bool has_zoned_timestamps)
{
    switch (kind) {
    case TYPE_BOOLEAN:
    case TYPE_INT:
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
    case TYPE_DATE:
        return type_kind_name(kind);
    case TYPE_LONG:
        return "bigint";
    case TYPE_TIMESTAMPTZ:
    case TYPE_TIMESTAMPTZ_NS:
        return has_zoned_timestamps ? "timestamp with local time zone" : "timestamp";
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMP_NS:
        return "timestamp";
    case TYPE_FIXED:
    case TYPE_BINARY:
        return "binary";
    default:
        return "string";
    }
}

void hive_type_write(struct buffer *out, const struct type *type, bool has_zoned_timestamps)
{
    if (type->kind == TYPE_DECIMAL) {
        buffer_printf(out, "decimal(%d,%d)", type->precision, type->scale);
    } else if (!type_is_nested(type)) {
        buffer_add_text(out, primitive_name(type->kind, has_zoned_timestamps));
    } else {
        buffer_add_text(out, type->kind == TYPE_STRUCT ? "struct<"
                             : type->kind == TYPE_LIST ? "array<"
                                                       : "map<");
        for (size_t i = 0; i < type->field_count; i++) {
            buffer_add_text(out, i ? "," : "");
            if (type->kind == TYPE_STRUCT)
                buffer_printf(out, "%s:", type->fields[i].name);
            hive_type_write(out, &type->fields[i].type, has_zoned_timestamps);
        }
        buffer_add_char(out, '>');
    }
}
