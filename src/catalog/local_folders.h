/* Folders that a catalog cannot hold, and that exist in one mount until they become tables. */
#ifndef BERGFS_CATALOG_LOCAL_FOLDERS_H
#define BERGFS_CATALOG_LOCAL_FOLDERS_H

#include "base/buffer.h"
#include "base/lock.h"

/* Thread-safe. */
struct local_folders {
    pthread_mutex_t lock;
    VECTOR(struct strings) names;
};

void local_folders_free(struct local_folders *folders);
bool local_folders_have(struct local_folders *folders, const struct strings *name);
void local_folders_add(struct local_folders *folders, const struct strings *name);
/* False if there was none. */
bool local_folders_remove(struct local_folders *folders, const struct strings *name);
void local_folders_list(struct local_folders *folders, const struct strings *parent,
                        struct strings *children);

/* The last of `levels` if that names a child of `parent`, else NULL. */
const char *name_child_of(const struct strings *levels, const struct strings *parent);

#endif
