/* A rename that runs a transaction, made to suit mv. */
#ifndef BERGFS_FS_COMMIT_RENAME_H
#define BERGFS_FS_COMMIT_RENAME_H

#include "fs/commit/area.h"

struct rename {
    struct node *directory;
    const struct request *request;
    const char *name;
    struct place to; /* commit/ or once/ */
    const char *new_name;
    bool no_replace;
};

/* `transaction_name` is the new name, relative to commit/. */
int rename_run(const struct rename *rename,
               int (*run)(const struct rename *rename, const char *transaction_name,
                          struct error *err),
               struct error *err);

#endif
