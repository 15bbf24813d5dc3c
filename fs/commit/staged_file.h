/* The node of a staged file or directory, and the handlers of the file. */
#ifndef BERGFS_FS_COMMIT_STAGED_FILE_H
#define BERGFS_FS_COMMIT_STAGED_FILE_H

#include "fs/commit/area.h"
#include "fs/commit/staged.h"

/* A map of staged names has a reference to each of its nodes. */
struct staged_node {
    struct node node;
    char *name;          /* as it is now: the key in its map. Under the area's staging lock */
    struct map children; /* of a directory. Under that lock too */
    _Atomic int64_t size;

    pthread_mutex_t lock; /* for the rest */
    struct staged *file;  /* NULL for a directory, and once the file has committed or gone */
    size_t users;         /* its name and its handles; the kernel may keep the node for longer */
};

struct staged_node *staged_node_new(const struct node_kind *kind, struct node *parent,
                                    const char *name);
void staged_node_destroy(struct node *node);
/* Drops the reference that a map had. Hold no lock. */
void staged_node_unname(struct staged_node *staged);
DEFINE_AUTO(staged_node_unname)
/* It counts as open once. */
struct staged_node *staged_file_new(struct node *parent, const char *name, struct error *err);
/* For a commit: the content, or NULL. Until it is put back, reads and writes fail. */
struct staged *staged_file_take(struct staged_node *staged);
void staged_file_put_back(struct staged_node *staged, struct staged *file);

#endif
