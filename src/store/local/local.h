/* The parts of the store on local disk. */
#ifndef BERGFS_STORE_LOCAL_LOCAL_H
#define BERGFS_STORE_LOCAL_LOCAL_H

#include <fcntl.h>
#include <sys/stat.h>

#include "store/backend.h"

struct local_store {
    struct store store;
    bool confined;
    struct strings roots;
};

/*
 * With `roots` (else NULL), every call refuses with EACCES a path that lies outside them once
 * symbolic links are followed. The roots themselves may be reached through links.
 */
struct store *store_open_local(const struct strings *roots);

/* Fails with the store's code for errno and "<what> <path>: <strerror>". */
int local_failure(struct error *err, const char *what, const char *path);

/* place.c */

/*
 * Where a path leads, as arguments for the *at system calls. In a confined store `directory` is
 * inside the roots and `name` is one step, so a link swapped in later cannot lead out.
 */
struct place {
    int directory;
    char *name;
    int open_flags, stat_flags;
};

#define PLACE_NONE                                                                                 \
    {                                                                                              \
        .directory = AT_FDCWD                                                                      \
    }

enum place_use {
    PLACE_CONTENT, /* what the path leads to, through a final link too */
    PLACE_NAME,    /* the directory entry itself */
};

int place_find(struct store *store, const char *path, enum place_use use, struct place *place,
               struct error *err);
void place_free(struct place *place);
/* A descriptor of a regular file, for reading, or -1. FIFOs and devices are never opened. */
int local_open_file(struct store *store, const char *path, struct stat *status, struct error *err);

/* sync.c */

/* One wait for the files, their names, and the way to them. `fd`, named `fd_path`, may be -1. */
int local_sync_new(struct store *store, const struct strings *paths, int fd, const char *fd_path,
                   struct error *err);
/* One wait for the directory that holds `path`. Not cancellable. */
int local_sync_name(const char *path, struct error *err);
/* Call before making a directory: whatever had its name before, this one is not durable yet. */
void local_forget_directory(const char *path);

/* write.c */

struct upload *local_create(struct store *store, const char *path, struct error *err);
enum publish_outcome local_publish(struct store *store, const char *path, struct slice bytes,
                                   const struct strings *unsynced, struct error *err);
int local_replace(struct store *store, const char *path, struct slice bytes, struct error *err);
int local_remove(struct store *store, const char *path, struct error *err);
int local_make_directory(struct store *store, const char *path, struct error *err);
int local_remove_directory(struct store *store, const char *path, struct error *err);

#endif
