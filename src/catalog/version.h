/* Makes table versions, for the kinds of catalog. */
#ifndef BERGFS_CATALOG_VERSION_H
#define BERGFS_CATALOG_VERSION_H

#include "catalog/backend.h"

struct version_parts {
    const struct metadata *metadata; /* gets a reference of its own; NULL for a staged table */
    const char *metadata_file;
    const char *location; /* of a staged table */
    struct store *store;
    const char *found_at;                /* the table's root, if it was found by path */
    const char *read_only_reason;        /* or NULL */
    const struct table_version *earlier; /* unless NULL, lends its table_io where that still fits */
};

/* The caller may set the members that are private to src/catalog before sharing it. */
struct table_version *table_version_new(const struct catalog *catalog,
                                        const struct version_parts *parts);

#endif
