/* A file under a temporary name: it holds bytes, and nothing happens until it gets another name. */
#ifndef BERGFS_FS_COMMIT_STAGED_H
#define BERGFS_FS_COMMIT_STAGED_H

#include "fs/commit/area.h"

/* Each is for one thread at a time. */
struct staged *staged_new(struct commit_area *area, struct error *err);
void staged_free(struct staged *staged);

/* After a failed write the file cannot commit, until it is emptied. */
int staged_write(struct staged *staged, int64_t offset, struct slice bytes, struct error *err);
int staged_resize(struct staged *staged, int64_t size, struct error *err);
const struct spool *staged_input(const struct staged *staged);

struct staged_entry {
    const char *name; /* in its directory; NULL for a file on its own */
    struct staged *file;
};

/*
 * Runs the files, in the order given, as one transaction at the address. The caller hears the
 * verdict and still has the files, so nothing is kept in failed/.
 */
int staged_commit(struct commit_area *area, const struct address *address,
                  const struct staged_entry *entries, size_t count, const struct author *author,
                  struct error *err);

#endif
