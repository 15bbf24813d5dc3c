/* An Iceberg REST catalog. */
#ifndef BERGFS_CATALOG_REST_H
#define BERGFS_CATALOG_REST_H

#include "catalog/rest/client.h"
#include "catalog/rest/table_reply.h"
#include "catalog/version.h"
#include "store/open/open.h"

#define TABLE_ENDPOINT "/v1/{prefix}/namespaces/{namespace}/tables/{table}"
/* Marks a table that was created ahead of the transaction that makes it. */
#define PROPERTY_BARE "bergfs.bare"

struct rest_catalog {
    struct catalog catalog;
    struct rest_client client;
    struct stores stores;
    atomic_bool cannot_stage; /* the server has shown that it lacks staged creation */
    atomic_bool keeps_staged; /* or that it may build on the placeholder of a staged table */
    pthread_mutex_t bare_lock;
    struct strings bare_files; /* of bare tables whose server dropped PROPERTY_BARE */
};

/* Whether the listing of its namespace has the table. */
bool rest_lists_table(struct rest_catalog *rest, const struct strings *name);
/* 1, 0 or -1. */
int rest_table_exists(struct rest_catalog *rest, const struct strings *name, struct error *err);
/* A namespace's properties. ENOENT if the server has no such namespace. */
struct json *rest_namespace_properties(struct rest_catalog *rest, const struct strings *name,
                                       struct error *err);
/* Drops the namespace if mkdir made it, but keeps it as a folder of this mount. True if it did. */
bool rest_vacate_folder(struct rest_catalog *rest, const struct strings *name);
/* The folder has become a table. */
void rest_forget_folder(struct rest_catalog *rest, const struct strings *name);

/* The store of a table, with the credentials that `reply` (may be NULL) vends. A new reference. */
struct store *rest_open_store(struct rest_catalog *rest, const struct strings *name,
                              const char *location, const struct table_reply *reply,
                              struct error *err);

/* Reads a reply that describes a table. `earlier` may be NULL. */
const struct table_version *rest_read_version(struct rest_catalog *rest, const struct strings *name,
                                              const struct http_response *response,
                                              const struct table_version *earlier,
                                              struct error *err);
const struct table_version *rest_load(struct catalog *catalog, const struct strings *name,
                                      const struct table_version *known, struct error *err);

/* Whether it has changed between two answers. `before` may be NULL. */
bool rest_table_differs(const struct metadata *before, const struct metadata *after);

/* Asks where a new table would lie, and for its credentials. Any status is a success. */
int rest_send_stage(struct rest_catalog *rest, const struct strings *name,
                    struct http_response *response, struct error *err);
const struct table_version *rest_stage(struct catalog *catalog, const struct strings *name,
                                       struct error *err);
bool rest_is_bare(struct rest_catalog *rest, const struct table_version *version);
/*
 * Creates the table of an edit with only its first schema and spec. It is PUBLISH_LOST, so that the
 * transaction is applied again, where the server has chosen another location.
 */
enum publish_outcome rest_create_bare(struct rest_catalog *rest,
                                      const struct commit_request *request,
                                      const struct table_version **created, struct error *err);
enum publish_outcome rest_commit(struct catalog *catalog, const struct commit_request *request,
                                 const struct table_version **committed, struct error *err);

/* For catalog_ops. */
int rest_rename_table(struct catalog *catalog, const struct strings *name,
                      const struct strings *new_name, struct error *err);
int rest_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err);

struct catalog *rest_catalog_open(const struct catalog_source *source, struct error *err);

#endif
