/* Decoded manifests and manifest lists, shared by all snapshots within a budget. Thread-safe. */
#ifndef BERGFS_SCAN_MANIFEST_CACHE_H
#define BERGFS_SCAN_MANIFEST_CACHE_H

#include "catalog/catalog.h"
#include "format/manifest/manifest.h"

/* Manifests that are in use are kept even past it. */
void manifest_cache_set_budget(int64_t bytes);

/* Each gives a new reference. Errors name the file. A list always has its counts. */
const struct manifest_list *manifest_list_load(const struct table_version *version,
                                               const struct snapshot *snapshot, struct error *err);
const struct manifest *manifest_load(const struct table_version *version,
                                     const struct manifest_file *listed,
                                     enum manifest_detail detail, struct error *err);
/* Fills `out[count]`, side by side; on failure it holds nothing. */
int manifest_load_all(const struct table_version *version, const struct manifest_file *listed,
                      size_t count, enum manifest_detail detail, const struct manifest **out,
                      struct error *err);

/* Starts a cache key with a file of one table. The same path may mean another file in another. */
void file_cache_key(struct buffer *key, const struct table_version *version, const char *path);

#endif
