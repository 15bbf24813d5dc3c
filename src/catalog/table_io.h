/* A table's files, reached by the paths that its metadata records. Thread-safe. */
#ifndef BERGFS_CATALOG_TABLE_IO_H
#define BERGFS_CATALOG_TABLE_IO_H

#include "store/store.h"

/* Which recorded paths a mount follows. */
struct path_policy {
    struct strings allowed_prefixes; /* normalised */
    bool confined;                   /* other users share the mount: stay inside the table */
    bool read_only;                  /* every write is EROFS */
    bool (*is_view)(int fd);         /* whether a file is only shown by a mount; may be NULL */
};

/* The copy owns its prefixes. NULL gives the default policy. */
struct path_policy path_policy_copy(const struct path_policy *policy);

struct table_io_options {
    struct store *store;              /* that holds the table; gets a reference of its own */
    const char *root;                 /* where the table really is, normalised */
    const char *location;             /* where its metadata says that it is */
    bool found_by_path;               /* so it may have been moved */
    const struct path_policy *policy; /* copied */
};

struct table_io *table_io_new(const struct table_io_options *options);
struct table_io *table_io_ref(struct table_io *io);
void table_io_unref(struct table_io *io);
DEFINE_AUTO(table_io_unref)

const char *table_io_root(const struct table_io *io);
bool table_io_found_by_path(const struct table_io *io);
struct store *table_io_store(const struct table_io *io); /* lent; for paths under the root */

/* Opens a recorded path. `recorded_size` (or -1) only helps to recognise a moved file. */
struct object *table_io_open(struct table_io *io, const char *recorded, int64_t recorded_size,
                             struct error *err);
/* The same, by store_open_sparse. */
struct object *table_io_open_sparse(struct table_io *io, const char *recorded,
                                    int64_t recorded_size, struct error *err);
/* The normalised path that table_io_open would read; a missing file gives its likeliest place. */
char *table_io_resolve(struct table_io *io, const char *recorded, int64_t recorded_size,
                       struct error *err);
/* EINVAL for a file that a table must not name, since it goes when a mount ends. */
int table_io_check_lasting(const struct table_io *io, const struct object *object,
                           struct error *err);
/* How to record a normalised real path: under `location` if it is under the root. */
char *table_io_record(const struct table_io *io, const char *path);

/*
 * Files that a pending commit has written, by real path. They become durable when the catalog
 * commits, and are removed if it certainly did not.
 *
 * `name` is relative to the root, as "data/x.parquet"; `recorded` gets the path to record.
 */
struct upload *table_io_create(struct table_io *io, const char *name, struct strings *written,
                               char **recorded, struct error *err);
int table_io_put(struct table_io *io, const char *name, struct slice bytes, struct strings *written,
                 char **recorded, struct error *err);
/* Removes a real path. One outside the table, also by way of a link, is left alone: EACCES. */
int table_io_remove(struct table_io *io, const char *path, struct error *err);
/* Removes all that it can of `written`, and empties the list. */
void table_io_discard(struct table_io *io, struct strings *written);

#endif
