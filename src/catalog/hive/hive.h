/* A Hive Metastore, version 2.3 or later. */
#ifndef BERGFS_CATALOG_HIVE_HIVE_H
#define BERGFS_CATALOG_HIVE_HIVE_H

#include "catalog/hive/client.h"
#include "catalog/metastore/databases.h"

/* Fields of a Table in hive_metastore.thrift. */
enum {
    TABLE_NAME = 1,
    TABLE_DATABASE,
    TABLE_OWNER,
    TABLE_CREATED,
    TABLE_STORAGE = 7,
    TABLE_PARTITION_KEYS,
    TABLE_PARAMETERS,
    TABLE_TYPE = 12
};

struct hive_catalog {
    struct database_catalog databases;
    struct hive_client client;
    int64_t lock_stale_ms;
    bool has_zoned_timestamps;  /* in its column types, as from Hive 3 on */
    atomic_bool cannot_compare; /* it has refused a change on a condition */
};

/* Sets the pointer from a Table. */
void hive_point(struct table_pointer *pointer, const struct wire_value *table);

/* For metastore_ops and catalog_ops. */
int hive_find(struct metastore *metastore, const struct strings *name,
              struct table_pointer *pointer, struct error *err);
enum publish_outcome hive_swap(struct metastore *metastore, const struct pointer_swap *swap,
                               struct error *err);
int hive_rename_table(struct catalog *catalog, const struct strings *name,
                      const struct strings *new_name, struct error *err);
int hive_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err);

struct catalog *hive_catalog_open(const struct catalog_source *source, struct error *err);

#endif
