/*
 * Catalogs that only point at each table's metadata file: SQL, Glue and Hive. bergfs writes the
 * file, and commits by swapping the pointer.
 */
#ifndef BERGFS_CATALOG_METASTORE_METASTORE_H
#define BERGFS_CATALOG_METASTORE_METASTORE_H

#include "catalog/version.h"
#include "store/open/open.h"

/* What a catalog holds under a name. Zero is nothing. */
struct table_pointer {
    char *metadata_file; /* as recorded; NULL unless it is an Iceberg table */
    const char *other;   /* else what it is, as "a view" */
    struct json *record; /* the kind's own, for its swap; may be NULL */
};

void table_pointer_free(struct table_pointer *pointer);

struct pointer_swap {
    const struct strings *name;
    const struct table_pointer *old; /* as `find` gave it; nothing for a new table */
    const struct metadata *metadata;
    const char *metadata_file;
};

struct metastore;

struct metastore_ops {
    int (*find)(struct metastore *, const struct strings *name, struct table_pointer *,
                struct error *);
    /* The location to record for a new table. */
    char *(*place)(struct metastore *, const struct strings *name, struct error *);
    /* Atomically, and only if the name still has the old pointer. */
    enum publish_outcome (*swap)(struct metastore *, const struct pointer_swap *, struct error *);
    bool may_repeat; /* a gateway may send a swap twice, which then loses to itself */
};

/* The first member of an implementation's own structure. */
struct metastore {
    struct catalog catalog;
    const struct metastore_ops *ops;
    char *directory; /* where relative paths start, or NULL */
    struct settings settings;
    struct stores stores;
};

/* As settings_load, and fails if a store would refuse them. */
int metastore_load_settings(struct metastore *metastore, const struct catalog_source *source,
                            bool (*matches)(const char *uri, const char *wanted),
                            const char *wanted, struct error *err);

/* For catalog_ops. */
const struct table_version *metastore_load(struct catalog *catalog, const struct strings *name,
                                           const struct table_version *known, struct error *err);
const struct table_version *metastore_stage(struct catalog *catalog, const struct strings *name,
                                            struct error *err);
enum publish_outcome metastore_commit(struct catalog *catalog, const struct commit_request *request,
                                      const struct table_version **committed, struct error *err);
void metastore_free(struct metastore *metastore);

/* Fills in EBUSY. */
enum publish_outcome metastore_lose(struct error *err);
/* EEXIST if the name has a view, or a table that is not Iceberg's. */
int metastore_refuse_other(const struct table_pointer *pointer, const struct strings *name,
                           struct error *err);

#endif
