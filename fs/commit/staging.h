/* Files and directories with temporary names. Their transaction runs inside the rename. */
#ifndef BERGFS_FS_COMMIT_STAGING_H
#define BERGFS_FS_COMMIT_STAGING_H

#include "fs/commit/area.h"

/* The handlers of commit/ and once/ for temporary names. */
struct node *staging_lookup(struct node *directory, const struct request *request, const char *name,
                            struct error *err);
int staging_list(struct node *directory, struct listing *listing, struct error *err);
struct node *staging_create(struct node *directory, const struct request *request, const char *name,
                            struct handle *handle, struct error *err);
struct node *staging_mkdir(struct node *directory, const struct request *request, const char *name,
                           struct error *err);
/* Both unlink and rmdir. */
int staging_remove(struct node *directory, const struct request *request, const char *name,
                   struct error *err);
int staging_rename(struct node *directory, const struct request *request, const char *name,
                   struct node *new_directory, const char *new_name, bool no_replace,
                   struct error *err);

/* The names in a staged directory; NULL for any other node. */
struct map *staging_children(struct node *node);
/* Drops all the names in a map. */
void staging_clear(struct commit_area *area, struct map *staged);

#endif
