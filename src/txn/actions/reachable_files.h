/* The files that some snapshots need, by real path. */
#ifndef BERGFS_TXN_ACTIONS_REACHABLE_FILES_H
#define BERGFS_TXN_ACTIONS_REACHABLE_FILES_H

#include "txn/draft/draft.h"

struct unread_manifest {
    struct manifest_file listed;
    const struct schema *schema; /* of a snapshot that lists it; the version's */
};

/* Zero is empty. */
struct reachable_files {
    struct map paths;
    /* Of those outside the table: a link may lead back into it. */
    struct map outside_base_names;
    struct strings lists, manifests, files; /* those inside the table, by kind; only if `gone` */
    VECTOR(struct unread_manifest) unread;
    struct arena arena;
    bool gone; /* of expired snapshots, so what cannot be read is passed over */
};

void reachable_files_free(struct reachable_files *reachable);
/* Adds the snapshots' lists and manifests, but for those in `except`, which may be NULL. */
int reachable_files_add_snapshots(struct reachable_files *reachable,
                                  const struct table_version *version,
                                  const struct snapshot *const *snapshots, size_t count,
                                  const struct reachable_files *except, struct error *err);
/* Adds the live files of the manifests added so far. */
int reachable_files_add_data(struct reachable_files *reachable, const struct table_version *version,
                             struct error *err);
bool reachable_files_has(const struct reachable_files *reachable, const char *real_path);

#endif
