/* The rows of a SQL catalog's tables, which change by compare-and-swap. */
#include "catalog/sql/sql.h"

#define THE_TABLE "catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3"
#define FIND_TABLE(type) "SELECT metadata_location, " type " FROM iceberg_tables WHERE " THE_TABLE
#define INSERT_TABLE(type_column, type)                                                            \
    "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "                      \
    "metadata_location" type_column ") VALUES (?1, ?2, ?3, ?4" type ") ON CONFLICT DO NOTHING"

static char *namespace_of(const struct strings *table)
{
    struct strings parent = name_parent(table);
    return sql_namespace(&parent);
}

int sql_find(struct metastore *metastore, const struct strings *name, struct table_pointer *pointer,
             struct error *err)
{
    AUTO(free) char *namespace = name->count ? namespace_of(name) : NULL;
    if (!namespace)
        return 0;
    struct statement find = {FIND_TABLE("'TABLE'"),
                             FIND_TABLE("coalesce(iceberg_type, 'TABLE')"),
                             {namespace, name_last(name)}};
    SCOPED(strings_free) struct strings cells = {0};
    if (database_query(((struct sql_catalog *)metastore)->database, &find, &cells, err) < 0)
        return -1;
    if (cells.count && text_equal(cells.items[1], "TABLE"))
        pointer->metadata_file = mem_strdup(cells.items[0]);
    else if (cells.count)
        pointer->other = "a view";
    return 0;
}

static enum publish_outcome as_published(enum change_outcome outcome, struct error *err)
{
    switch (outcome) {
    case CHANGE_DONE:
        return PUBLISH_DONE;
    case CHANGE_NONE:
        return metastore_lose(err);
    case CHANGE_FAILED:
        return err->code == EBUSY ? PUBLISH_LOST : PUBLISH_FAILED;
    default:
        return PUBLISH_UNKNOWN;
    }
}

/* A new table takes the place of the empty namespace that mkdir made, unless that has properties.
 */
enum publish_outcome sql_swap(struct metastore *metastore, const struct pointer_swap *swap,
                              struct error *err)
{
    struct database *database = ((struct sql_catalog *)metastore)->database;
    AUTO(free) char *namespace = namespace_of(swap->name);
    AUTO(free) char *folder = sql_namespace(swap->name);
    const char *table = name_last(swap->name);
    struct statement update = {
        .sql = "UPDATE iceberg_tables SET metadata_location = ?4, previous_metadata_location = ?5 "
               "WHERE " THE_TABLE " AND metadata_location = ?5",
        .arguments = {namespace, table, swap->metadata_file, swap->old->metadata_file}};
    struct statement create[] = {
        {INSERT_TABLE("", ""),
         INSERT_TABLE(", iceberg_type", ", 'TABLE'"),
         {namespace, table, swap->metadata_file}},
        {.sql = "DELETE " PROPERTIES_OF_NAMESPACE " AND property_key = 'exists'",
         .arguments = {folder}},
    };
    return as_published(swap->old->metadata_file
                            ? database_change(database, &update, 1, err)
                            : database_change(database, create, COUNT_OF(create), err),
                        err);
}

/* The namespace may have existed only through the table that leaves it. */
static enum change_outcome take_row_away(struct catalog *catalog, struct statement statement,
                                         struct error *err)
{
    struct statement statements[] = {
        statement, {.sql = MARK_NAMESPACE, .arguments = {statement.arguments[0]}}};
    return database_change(((struct sql_catalog *)catalog)->database, statements,
                           COUNT_OF(statements), err);
}

int sql_rename_table(struct catalog *catalog, const struct strings *name,
                     const struct strings *new_name, struct error *err)
{
    AUTO(free) char *from = namespace_of(name);
    AUTO(free) char *to = namespace_of(new_name);
    struct statement rename = {
        .sql = "UPDATE iceberg_tables SET table_namespace = ?4, table_name = ?5 WHERE " THE_TABLE
               " AND NOT EXISTS (SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND "
               "table_namespace = ?4 AND table_name = ?5)",
        .arguments = {from, name_last(name), to, name_last(new_name)}};
    enum change_outcome outcome = take_row_away(catalog, rename, err);
    if (outcome == CHANGE_NONE)
        return error_set(err, EEXIST, "%s is taken, or %s is gone", name_last(new_name),
                         name_last(name));
    return outcome == CHANGE_DONE ? 0 : -1;
}

int sql_drop_table(struct catalog *catalog, const struct strings *name,
                   const struct table_version *version, struct error *err)
{
    AUTO(free) char *namespace = namespace_of(name);
    struct statement drop = {.sql = "DELETE FROM iceberg_tables WHERE " THE_TABLE
                                    " AND metadata_location = ?4",
                             .arguments = {namespace, name_last(name), version->metadata_file}};
    return as_published(take_row_away(catalog, drop, err), err) == PUBLISH_DONE ? 0 : -1;
}
