/* Where the tables of a SQL catalog lie, and where a new one goes. */
#include "catalog/sql/sql.h"

#include "base/file.h"
#include "store/location.h"

/* The W of a table that lies at W/<namespace>/<name>, or at W/<namespace>.db/<name>; or NULL. */
static char *warehouse_of(const char *namespace, const char *name, const char *metadata_location)
{
    static const char *const suffixes[] = {"", ".db"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO(free) char *tail = mem_printf("/%s%s/%s/metadata/", namespace, suffixes[i], name);
        const char *found = strstr(metadata_location, tail);
        if (found)
            return mem_strndup(metadata_location, (size_t)(found - metadata_location));
    }
    return NULL;
}

/* The database does not record its warehouse, but its tables show it. */
static char *find_warehouse(struct sql_catalog *sql, const char *namespace, struct error *err)
{
    const char *given = settings_get(&sql->metastore.settings, "warehouse");
    if (given)
        return mem_strdup(given);
    struct statement nearest = {
        .sql = "SELECT table_namespace, table_name, metadata_location FROM iceberg_tables WHERE "
               "catalog_name = ?1 ORDER BY table_namespace != ?2, 1, 2 LIMIT 100",
        .arguments = {namespace}};
    SCOPED(strings_free) struct strings cells = {0};
    if (database_query(sql->database, &nearest, &cells, err) < 0)
        return NULL;
    char *warehouse = NULL;
    for (size_t i = 0; !warehouse && i < cells.count; i += 3)
        warehouse = warehouse_of(cells.items[i], cells.items[i + 1], cells.items[i + 2]);
    if (warehouse || sql->metastore.directory)
        return warehouse ? warehouse : mem_strdup(sql->metastore.directory);
    error_fill(err, EINVAL,
               "nothing says where a new table would lie: give the catalog a `warehouse` setting");
    return NULL;
}

static char *namespace_location(struct sql_catalog *sql, const char *namespace, struct error *err)
{
    struct statement property = {.sql = "SELECT property_value " PROPERTIES_OF_NAMESPACE
                                        " AND property_key = 'location' AND property_value != ''",
                                 .arguments = {namespace}};
    SCOPED(strings_free) struct strings cells = {0};
    if (database_query(sql->database, &property, &cells, err) < 0)
        return NULL;
    if (cells.count)
        return mem_strdup(cells.items[0]);
    AUTO(free) char *warehouse = find_warehouse(sql, namespace, err);
    return warehouse ? path_join(warehouse, namespace) : NULL;
}

/* A renamed table stays where it was, and sharing its folder would make its files our orphans. */
static int is_taken(struct sql_catalog *sql, const struct strings *name, const char *namespace,
                    const char *location, struct error *err)
{
    AUTO(free) char *path = location_normalise(location);
    const char *scheme_end = strstr(path, "://");
    struct statement users = {
        .sql = "SELECT 1 FROM iceberg_tables WHERE replace(metadata_location, ?4 || '/', '') != "
               "metadata_location AND NOT "
               "(catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3) LIMIT 1",
        .arguments = {namespace, name_last(name), scheme_end ? scheme_end : path}};
    SCOPED(strings_free) struct strings cells = {0};
    return database_query(sql->database, &users, &cells, err) < 0 ? -1 : cells.count > 0;
}

char *sql_place(struct metastore *metastore, const struct strings *name, struct error *err)
{
    struct sql_catalog *sql = (struct sql_catalog *)metastore;
    struct strings parent = name_parent(name);
    AUTO(free) char *namespace = sql_namespace(&parent);
    AUTO(free) char *folder = namespace_location(sql, namespace, err);
    if (!folder)
        return NULL;
    AUTO(free) char *usual = path_join(folder, name_last(name));
    for (int number = 1;; number++) {
        AUTO(free)
        char *location = number == 1 ? mem_strdup(usual) : mem_printf("%s-%d", usual, number);
        int taken = is_taken(sql, name, namespace, location, err);
        if (taken <= 0)
            return taken < 0 ? NULL : TAKE(location);
    }
}
