/* The SQL catalog of PyIceberg and Java, on SQLite. A namespace is its levels joined by dots. */
#ifndef BERGFS_CATALOG_SQL_H
#define BERGFS_CATALOG_SQL_H

#include "catalog/settings.h"
#include "catalog/sql/database.h"
#include "catalog/version.h"
#include "store/open/open.h"

/* The rows of one namespace, named by ?2. */
#define TABLES_OF_NAMESPACE "FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2"
#define PROPERTIES_OF_NAMESPACE                                                                    \
    "FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2"
#define AND_NOT_A_VIEW " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'"

struct sql_catalog {
    struct catalog catalog;
    struct database *database;
    char *directory; /* of the database file */
    struct settings settings;
    struct stores stores;
};

/* NULL if a level holds a dot. */
char *sql_namespace(const struct strings *levels);
/* Returns 1 with the table's metadata location, 0 if there is no such table, or -1. */
int sql_find_table(struct sql_catalog *sql, const struct strings *name, char **metadata_location,
                   struct error *err);
/* A recorded path, normalised. A relative one is taken to start beside the database file. */
char *sql_real_path(const struct sql_catalog *sql, const char *recorded);
/* The location to record for a new table. */
char *sql_choose_location(struct sql_catalog *sql, const struct strings *name, struct error *err);

const struct table_version *sql_load(struct catalog *catalog, const struct strings *name,
                                     const struct table_version *known, struct error *err);
const struct table_version *sql_stage(struct catalog *catalog, const struct strings *name,
                                      struct error *err);
enum publish_outcome sql_commit(struct catalog *catalog, const struct commit_request *request,
                                const struct table_version **committed, struct error *err);

struct catalog *sql_catalog_open(const char *source, const struct path_policy *policy,
                                 struct error *err);

#endif
