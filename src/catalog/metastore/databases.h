/*
 * What Glue and Hive share: databases that hold tables, names in lower case, and Hive's types.
 * A folder in a database exists only in this mount until it becomes a table.
 */
#ifndef BERGFS_CATALOG_METASTORE_DATABASES_H
#define BERGFS_CATALOG_METASTORE_DATABASES_H

#include "catalog/metastore/metastore.h"

struct database_catalog;

struct database_ops {
    int (*list_databases)(struct database_catalog *, struct strings *names, struct error *);
    /* Only Iceberg's. */
    int (*list_tables)(struct database_catalog *, const char *database, struct strings *names,
                       struct error *);
    /* Its location, or "". ENOENT if there is no such database. */
    char *(*locate_database)(struct database_catalog *, const char *database, struct error *);
    int (*create_database)(struct database_catalog *, const char *database, struct error *);
    /* ENOTEMPTY if it holds anything, shown or not. */
    int (*drop_database)(struct database_catalog *, const char *database, struct error *);
};

/* The first member of an implementation's own structure. */
struct database_catalog {
    struct metastore metastore;
    const struct database_ops *ops;
};

/* Whether it can name a table there: two levels, neither with a capital letter. */
bool databases_fit(const struct strings *name);
/* EINVAL for a name that the catalog would change. */
int databases_check_new_name(const struct strings *name, struct error *err);
/* Sets the pointer from a table's `table_type` and `metadata_location`, either of which may be
 * NULL. */
void databases_point(struct table_pointer *pointer, const char *table_type,
                     const char *metadata_location);
/* As Hive spells the nearest type. */
void hive_type_write(struct buffer *out, const struct type *type, bool has_zoned_timestamps);

/* For catalog_ops and metastore_ops. */
int databases_probe(struct catalog *catalog, const struct strings *name, enum catalog_entry *entry,
                    struct error *err);
int databases_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                   struct error *err);
int databases_make_folder(struct catalog *catalog, const struct strings *name, struct error *err);
int databases_remove_folder(struct catalog *catalog, const struct strings *name, struct error *err);
char *databases_place(struct metastore *metastore, const struct strings *name, struct error *err);

#define DATABASE_CATALOG_OPS                                                                       \
    .probe = databases_probe, .list = databases_list, .make_folder = databases_make_folder,        \
    .remove_folder = databases_remove_folder, .load = metastore_load, .stage = metastore_stage,    \
    .commit = metastore_commit

#endif
