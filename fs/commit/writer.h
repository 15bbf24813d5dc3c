/* A file under commit/ whose open is a transaction. Each writer has an inode of its own. */
#ifndef BERGFS_FS_COMMIT_WRITER_H
#define BERGFS_FS_COMMIT_WRITER_H

#include "fs/commit/area.h"

/* The handlers of commit/ and once/ for names that are not temporary. */
struct node *writer_create(struct node *directory, const struct request *request, const char *name,
                           struct handle *handle, struct error *err);
struct node *writer_lookup(struct node *directory, const struct request *request, const char *name,
                           struct error *err);
int writer_unlink(struct node *directory, const struct request *request, const char *name,
                  struct error *err);

#endif
