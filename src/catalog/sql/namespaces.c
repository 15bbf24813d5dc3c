/* Opens a SQL catalog, and shows its namespaces as folders. */
#include "catalog/sql/sql.h"

#include <unistd.h>

#include "base/file.h"

/* The names that start with ?2 and a dot. A range would depend on the database's collation. */
#define BELOW(column) "substr(" column ", 1, length(?2) + 1) = ?2 || '.'"
#define NAMESPACES_WHERE(tables, properties)                                                       \
    "SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ?1 AND " tables               \
    " UNION SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1 "           \
    "AND " properties

char *sql_namespace(const struct strings *levels)
{
    for (size_t i = 0; i < levels->count; i++)
        if (strchr(levels->items[i], '.'))
            return NULL;
    return strings_join(levels, ".");
}

/* 1 if the query gives a row, else 0, or -1. */
static int has_row(struct sql_catalog *sql, const char *query, const char *namespace,
                   struct error *err)
{
    SCOPED(strings_free) struct strings cells = {0};
    struct statement statement = {.sql = query, .arguments = {namespace}};
    return database_query(sql->database, &statement, &cells, err) < 0 ? -1 : cells.count > 0;
}

/* Views count, although they are not shown. */
static int holds_anything(struct sql_catalog *sql, const char *namespace, struct error *err)
{
    return has_row(sql,
                   "SELECT table_namespace " TABLES_OF_NAMESPACE " UNION ALL " NAMESPACES_WHERE(
                       BELOW("table_namespace"), BELOW("namespace")) " LIMIT 1",
                   namespace, err);
}

static int is_table(struct sql_catalog *sql, const struct strings *name, struct error *err)
{
    SCOPED(table_pointer_free) struct table_pointer pointer = {0};
    return sql_find(&sql->metastore, name, &pointer, err) < 0 ? -1 : pointer.metadata_file != NULL;
}

static int sql_probe(struct catalog *catalog, const struct strings *name, enum catalog_entry *entry,
                     struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    *entry = CATALOG_FOLDER;
    if (name->count == 0)
        return 0;
    AUTO(free) char *namespace = sql_namespace(name);
    int found = is_table(sql, name, err);
    if (found)
        *entry = CATALOG_TABLE;
    if (!found && namespace)
        found = holds_anything(sql, namespace, err);
    if (!found && namespace) {
        found = has_row(sql, "SELECT 1 " PROPERTIES_OF_NAMESPACE " LIMIT 1", namespace, err);
        if (name->count > 1)
            *entry = CATALOG_EMPTY_FOLDER;
    }
    /* A rival's first commit may have turned the namespace into a table meanwhile. */
    if (!found && (found = is_table(sql, name, err)))
        *entry = CATALOG_TABLE;
    return found ? MIN(found, 0) : name_not_found(name, "namespace or table", err);
}

static int sql_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                    struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    AUTO(free) char *namespace = sql_namespace(name);
    if (!namespace)
        return name_not_found(name, "namespace", err);
    struct statement tables = {"SELECT table_name " TABLES_OF_NAMESPACE,
                               "SELECT table_name " TABLES_OF_NAMESPACE AND_NOT_A_VIEW,
                               {namespace}};
    struct statement namespaces = {
        .sql = name->count ? NAMESPACES_WHERE(BELOW("table_namespace"), BELOW("namespace"))
                           : NAMESPACES_WHERE("1 = 1", "1 = 1"),
        .arguments = {namespace}};
    SCOPED(strings_free) struct strings below = {0};
    if (database_query(sql->database, &namespaces, &below, err) < 0 ||
        database_query(sql->database, &tables, children, err) < 0)
        return -1;
    for (size_t i = 0; i < below.count; i++) {
        const char *level = below.items[i] + (name->count ? strlen(namespace) + 1 : 0);
        strings_add_owned(children, mem_strndup(level, strcspn(level, ".")));
    }
    return 0;
}

static int sql_make_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    AUTO(free) char *namespace = sql_namespace(name);
    if (!namespace)
        return error_set(err, EINVAL,
                         "in a SQL catalog a dot separates namespaces, so a folder "
                         "cannot be named \"%s\"",
                         name_last(name));
    struct statement insert = {.sql = MARK_NAMESPACE, .arguments = {namespace}};
    enum change_outcome outcome = database_change(sql->database, &insert, 1, err);
    if (outcome == CHANGE_NONE)
        return error_set(err, EEXIST, "namespace %s exists already", namespace);
    return outcome == CHANGE_DONE ? 0 : -1;
}

static int sql_remove_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    struct strings parent_name = name_parent(name);
    AUTO(free) char *namespace = sql_namespace(name);
    AUTO(free) char *parent = sql_namespace(&parent_name);
    /* The parent may have existed only through this child. */
    struct statement statements[] = {
        {.sql =
             "DELETE " PROPERTIES_OF_NAMESPACE " AND NOT EXISTS (SELECT 1 " TABLES_OF_NAMESPACE ")",
         .arguments = {namespace}},
        {.sql = MARK_NAMESPACE, .arguments = {parent}},
    };
    enum change_outcome outcome =
        database_change(sql->database, statements, COUNT_OF(statements), err);
    if (outcome == CHANGE_NONE)
        return error_set(err, ENOTEMPTY, "namespace %s holds tables or views", namespace);
    return outcome == CHANGE_DONE ? 0 : -1;
}

static void sql_free(struct catalog *catalog)
{
    struct sql_catalog *sql = (struct sql_catalog *)catalog;
    database_close(sql->database);
    metastore_free(&sql->metastore);
}

static const struct catalog_ops sql_ops = {
    .probe = sql_probe,
    .list = sql_list,
    .make_folder = sql_make_folder,
    .remove_folder = sql_remove_folder,
    .load = metastore_load,
    .stage = metastore_stage,
    .commit = metastore_commit,
    .rename_table = sql_rename_table,
    .drop_table = sql_drop_table,
    .free = sql_free,
    .any_names = true,
};

/* Also takes SQLAlchemy's sqlite:///relative and sqlite:////absolute. Sets errno for NULL. */
static char *real_file_of(const char *uri)
{
    errno = ENOENT;
    if (!text_starts_with(uri, "sqlite") || !strchr(uri, ':'))
        return NULL;
    const char *file = strchr(uri, ':') + 1;
    char *relative = text_starts_with(file, "///") ? realpath(file + strlen("///"), NULL) : NULL;
    return relative ? relative : realpath(file, NULL);
}

static bool names_file(const char *uri, const char *file)
{
    AUTO(free) char *plain = mem_strndup(uri, strcspn(uri, "?"));
    AUTO(free) char *real = real_file_of(plain);
    return text_equal(real, file);
}

static const struct metastore_ops pointer_ops = {
    .find = sql_find, .place = sql_place, .swap = sql_swap};

static int open_sqlite(struct sql_catalog *sql, const struct catalog_source *source,
                       char **identity, struct error *err)
{
    struct metastore *metastore = &sql->metastore;
    struct catalog *catalog = &metastore->catalog;
    AUTO(free)
    char *uri =
        mem_strndup(source->uri, source->entry ? strcspn(source->uri, "?") : strlen(source->uri));
    AUTO(free) char *file = real_file_of(uri);
    if (!file)
        return error_errno(err, "cannot open the SQL catalog %s (an empty file starts a new one)",
                           uri + strlen("sqlite:"));
    metastore->directory = path_parent(file);
    *identity = mem_printf("sqlite:%s", file);
    if (metastore_load_settings(metastore, source, names_file, file, err) < 0 ||
        !(sql->database = database_open(sqlite_connect(file, catalog->policy.read_only, err),
                                        metastore->settings.name, err)))
        return -1;
    /* SQLite keeps its journal beside the file. */
    if (!catalog->read_only_reason &&
        (database_is_read_only(sql->database) || access(metastore->directory, W_OK) < 0))
        catalog->read_only_reason = "the catalog's database file or its directory is read-only";
    return 0;
}

static bool names_server(const char *uri, const char *identity)
{
    AUTO(free) char *own = postgres_identity(uri, &(struct error){0});
    return text_equal(own, identity);
}

static int open_postgres(struct sql_catalog *sql, const struct catalog_source *source,
                         char **identity, struct error *err)
{
    struct settings *settings = &sql->metastore.settings;
    struct catalog *catalog = &sql->metastore.catalog;
    if (!(*identity = postgres_identity(source->uri, err)) ||
        metastore_load_settings(&sql->metastore, source, names_server, *identity, err) < 0)
        return -1;
    struct connection *connection = postgres_connect(settings_get(settings, "uri"), source->uri,
                                                     catalog->policy.read_only, err);
    if (!(sql->database = database_open(connection, settings->name, err)))
        return -1;
    if (!catalog->read_only_reason && database_is_read_only(sql->database))
        catalog->read_only_reason = "the catalog's database is read-only";
    return 0;
}

struct catalog *sql_catalog_open(const struct catalog_source *source, struct error *err)
{
    struct sql_catalog *sql = catalog_new(sizeof *sql, &sql_ops, source->policy);
    AUTO(catalog_close) struct catalog *catalog = &sql->metastore.catalog;
    sql->metastore.ops = &pointer_ops;
    AUTO(free) char *place = NULL;
    if ((text_starts_with(source->uri, "sqlite") ? open_sqlite : open_postgres)(sql, source, &place,
                                                                                err) < 0)
        return NULL;
    AUTO(free) char *name = database_catalog_name(sql->database);
    catalog->identity =
        text_equal(name, "default") ? TAKE(place) : mem_printf("%s?catalog=%s", place, name);
    return TAKE(catalog);
}
