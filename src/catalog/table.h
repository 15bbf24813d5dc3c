/* A table in use: its newest known version, refreshed on demand. Thread-safe. */
#ifndef BERGFS_CATALOG_TABLE_H
#define BERGFS_CATALOG_TABLE_H

#include "catalog/catalog.h"

/* Does no I/O. The catalog must outlive the table. The name need not be a table yet. */
struct table *table_new(struct catalog *catalog, const struct strings *name, int64_t refresh_ms);
void table_free(struct table *table);

struct catalog *table_catalog(const struct table *table);
const struct strings *table_name(const struct table *table);

/*
 * Each gives a new reference, and never an older version than an earlier call did. ENOENT while the
 * table does not exist. table_current asks the catalog if it last did so over `refresh_ms` ago.
 */
const struct table_version *table_current(struct table *table, struct error *err);
const struct table_version *table_reload(struct table *table, struct error *err);
/* The version held, however old, or NULL. No I/O. */
const struct table_version *table_known(struct table *table);
/* As table_current, but a staged version (catalog_stage) where there is no table yet. */
const struct table_version *table_commit_base(struct table *table, struct error *err);
/* catalog_commit; what it commits is at once the table's version. */
enum publish_outcome table_commit(struct table *table, const struct table_version *base,
                                  const struct edit *edit, const struct strings *written,
                                  const struct table_version **committed, struct error *err);
/* Sets the one function, or NULL, that hears of each new version. It must not use the table. */
void table_on_new_version(struct table *table, void (*listener)(void *context), void *context);
/* Lets go of the version held, to save memory. */
void table_unload(struct table *table);

#endif
