/* A table as the mount shows it at one moment. Immutable and reference-counted. */
#ifndef BERGFS_FS_CORE_TABLE_STATE_H
#define BERGFS_FS_CORE_TABLE_STATE_H

#include "fs/core/mount.h"

struct table_state {
    struct refcount refs;
    struct mounted_table *table;
    const struct table_version *version;
    const struct metadata *metadata; /* the version's; under a pin, without what came later */
    uint64_t serial;                 /* no other state has the same */
    size_t bytes;
};

/*
 * With all of this mount's commits, and those of others up to `refresh` ago. ENOENT if there is no
 * such table.
 */
const struct table_state *table_state_fresh(struct mounted_table *table, struct error *err);
/* The same, but with no wait for a checkpoint or for a file that has just been closed. */
const struct table_state *table_state_published(struct mounted_table *table, struct error *err);
/* However old: loads the table only if it is not in memory. */
const struct table_state *table_state_any(struct mounted_table *table, struct error *err);
void table_state_unref(const struct table_state *state);
DEFINE_AUTO(table_state_unref)

/* Names a snapshot for good: a table that is made again gives the same ids other identities. */
char *snapshot_identity(const struct metadata *metadata, const struct snapshot *snapshot);

#endif
