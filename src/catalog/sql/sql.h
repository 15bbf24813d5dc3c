/* The SQL catalog of PyIceberg and Java, on SQLite or PostgreSQL. A namespace is its levels joined
 * by dots. */
#ifndef BERGFS_CATALOG_SQL_H
#define BERGFS_CATALOG_SQL_H

#include "catalog/metastore/metastore.h"
#include "catalog/sql/database.h"

/* The rows of one namespace, named by ?2. */
#define TABLES_OF_NAMESPACE "FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2"
#define PROPERTIES_OF_NAMESPACE                                                                    \
    "FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2"
#define AND_NOT_A_VIEW " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'"
#define MARK_NAMESPACE                                                                             \
    "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, "            \
    "property_value) SELECT ?1, ?2, 'exists', 'true' WHERE ?2 != '' ON CONFLICT DO NOTHING"

struct sql_catalog {
    struct metastore metastore;
    struct database *database;
};

/* NULL if a level holds a dot. */
char *sql_namespace(const struct strings *levels);

/* For metastore_ops and catalog_ops. */
int sql_find(struct metastore *metastore, const struct strings *name, struct table_pointer *pointer,
             struct error *err);
char *sql_place(struct metastore *metastore, const struct strings *name, struct error *err);
enum publish_outcome sql_swap(struct metastore *metastore, const struct pointer_swap *swap,
                              struct error *err);
int sql_rename_table(struct catalog *catalog, const struct strings *name,
                     const struct strings *new_name, struct error *err);
int sql_drop_table(struct catalog *catalog, const struct strings *name,
                   const struct table_version *version, struct error *err);

struct catalog *sql_catalog_open(const struct catalog_source *source, struct error *err);

#endif
