/*
 * The file that a shell has closed last, for its next redirection to the same name. Thread-safe.
 *
 * The kernel asks whether the name still has that inode. If so, it opens it. If not, it forgets the
 * inode, asks for the name once more and creates another: two requests more.
 */
#ifndef BERGFS_FS_COMMIT_SPARE_FILE_H
#define BERGFS_FS_COMMIT_SPARE_FILE_H

#include "fs/core/node.h"

/* Nobody may have the file open. This holds no reference, so its `destroy` must withdraw it. */
void spare_file_offer(struct node *file, pid_t thread);
void spare_file_withdraw(const struct node *file);
/* A reference to it, made provisional, or NULL. Each offer is taken at most once. */
struct node *spare_file_take(const struct node *directory, const char *name, pid_t thread);

#endif
