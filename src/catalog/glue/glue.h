/* The AWS Glue Data Catalog. */
#ifndef BERGFS_CATALOG_GLUE_GLUE_H
#define BERGFS_CATALOG_GLUE_GLUE_H

#include "catalog/glue/client.h"
#include "catalog/metastore/databases.h"

struct glue_catalog {
    struct database_catalog databases;
    struct glue_client client;
};

/* Sets the pointer from a Table, but not its record. */
void glue_point(struct table_pointer *pointer, const struct json *table);

/* For metastore_ops and catalog_ops. */
int glue_find(struct metastore *metastore, const struct strings *name,
              struct table_pointer *pointer, struct error *err);
enum publish_outcome glue_swap(struct metastore *metastore, const struct pointer_swap *swap,
                               struct error *err);
int glue_rename_table(struct catalog *catalog, const struct strings *name,
                      const struct strings *new_name, struct error *err);
int glue_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err);

struct catalog *glue_catalog_open(const struct catalog_source *source, struct error *err);

#endif
