/*
 * Removing files that the table does not need. Commits go on meanwhile, so each lot of files is
 * checked first against the open transactions and then against the newest metadata: a file that
 * has left the first by then has reached the second.
 */
#ifndef BERGFS_TXN_ACTIONS_SWEEP_H
#define BERGFS_TXN_ACTIONS_SWEEP_H

#include "txn/actions/reachable_files.h"

/* Set the first four members and zero the others. */
struct sweep {
    struct aftermath *aftermath;
    bool dry_run;
    bool with_files;          /* data files are at stake, not only lists and manifests */
    const struct map *absent; /* snapshots to take as expired, by snapshot_key; or NULL */
    struct reachable_files needed;
    struct strings metadata_files;
    const struct table_version *version; /* that `needed` has been brought up to */
    int64_t removed;
};

void sweep_free(struct sweep *sweep);
/* Fails if the table has `gc.enabled` off. */
int sweep_check_allowed(const struct metadata *metadata, struct error *err);
/* Adds the real paths of the version's metadata file, the earlier ones, and its statistics. */
int metadata_files_list(const struct table_version *version, struct strings *out,
                        struct error *err);
/* Brings `needed` up to the table's newest version. */
int sweep_refresh(struct sweep *sweep, struct error *err);
/* Removes, in order, those of the real paths that nothing needs, and reports them in the details.
 */
int sweep_remove(struct sweep *sweep, const struct strings *paths, struct error *err);

#endif
