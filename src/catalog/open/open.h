/* Chooses the kind of catalog. */
#ifndef BERGFS_CATALOG_OPEN_OPEN_H
#define BERGFS_CATALOG_OPEN_OPEN_H

#include "catalog/catalog.h"

/*
 * Opens a mount's SOURCE and proves that it answers. A name is a list of levels below the source;
 * the empty name is the source itself, which may be a table.
 */
struct catalog *catalog_open(const char *source, const struct path_policy *policy,
                             struct error *err);

#endif
