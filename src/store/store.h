/* Where objects live: one interface over local disk, S3, GCS and Azure. Thread-safe and
 * cancellable. */
#ifndef BERGFS_STORE_STORE_H
#define BERGFS_STORE_STORE_H

#include "base/buffer.h"
#include "base/spool.h"

/*
 * Paths are absolute and normalised (store/location.h). A missing object is ENOENT, a refusal
 * EACCES, a full store ENOSPC, a cancelled call EINTR; anything else is EIO. Messages name the path
 * and never a secret.
 */
struct store;

struct store *store_ref(struct store *store);
void store_unref(struct store *store);
DEFINE_AUTO(store_unref)

struct store_entry {
    const char *name; /* below the listed directory; NULL from store_stat */
    bool is_directory;
    int64_t size, modified_ms;
};

enum store_depth {
    STORE_CHILDREN,  /* files and directories */
    STORE_ALL_FILES, /* files at any depth; symbolic links to directories are not followed */
};

/* Returns 0 to go on, 1 to stop early, -1 to fail. */
typedef int store_visitor(void *context, const struct store_entry *entry, struct error *err);

bool store_is_local(const struct store *store);
/* Finds objects; only local disk also finds directories. Never cached. */
int store_stat(struct store *store, const char *path, struct store_entry *out, struct error *err);
/* On a remote store a missing directory is an empty one. */
int store_list(struct store *store, const char *directory, enum store_depth depth,
               store_visitor *visit, void *context, struct error *err);
/* Appends the present content, in one request and never from the cache; over `limit` is EFBIG. */
int store_get(struct store *store, const char *path, int64_t limit, struct buffer *out,
              struct error *err);

/* An open immutable object; remote ones go through the cache. Reads may run together. */
struct object;

struct object *store_open(struct store *store, const char *path, struct error *err);
/* The same for a reader who wants its end and some ranges: nothing is fetched unasked. */
struct object *store_open_sparse(struct store *store, const char *path, int64_t likely_size,
                                 struct error *err);
struct object *object_of_spool(struct spool *spool, const char *name);
struct object *object_ref(struct object *object);
void object_unref(struct object *object);
DEFINE_AUTO(object_unref)
const char *object_path(const struct object *object);
int64_t object_size(const struct object *object); /* the real one */
/* A descriptor with the same bytes, lent for the object's life, or -1. */
int object_fd(const struct object *object);
/* The range must lie inside the object. Sequential reads of a remote object are read ahead. */
int object_read(struct object *object, int64_t offset, void *out, size_t size, struct error *err);
/* A hint that the range will be read soon: a remote object starts on it, as far as memory allows.
 */
void object_expect(struct object *object, int64_t offset, int64_t size);
int object_read_all(struct object *object, int64_t limit, struct buffer *out, struct error *err);

/*
 * Writes a new object under a name that nobody else uses, making directories as needed. It is
 * complete after upload_finish, and durable only after store_sync or store_publish names it.
 */
struct upload *store_create(struct store *store, const char *path, struct error *err);
int upload_write(struct upload *upload, struct slice bytes, struct error *err);
/* Both free the upload. A failed or aborted one leaves nothing behind, as far as it can. */
int upload_finish(struct upload *upload, struct error *err);
void upload_abort(struct upload *upload);
/* The three steps in one. */
int store_put(struct store *store, const char *path, struct slice bytes, struct error *err);
/* Makes new objects and their names durable, with the syncs overlapped. */
int store_sync(struct store *store, const struct strings *paths, struct error *err);

/* How an attempt to publish ended. Every outcome but the first fills in the error. */
enum publish_outcome {
    PUBLISH_DONE,    /* visible and durable */
    PUBLISH_LOST,    /* somebody else came first; nothing changed */
    PUBLISH_FAILED,  /* certainly nothing changed */
    PUBLISH_UNKNOWN, /* it may be visible, now or later: delete nothing */
};

/*
 * Creates the object atomically and only if absent, after making `unsynced` (may be NULL) durable.
 * `bytes` must be unique to this attempt, so that a lost reply can be settled by reading back.
 */
enum publish_outcome store_publish(struct store *store, const char *path, struct slice bytes,
                                   const struct strings *unsynced, struct error *err);
/* Replaces a small object atomically. Not durable. */
int store_replace(struct store *store, const char *path, struct slice bytes, struct error *err);
/* Removing what is not there succeeds. */
int store_remove(struct store *store, const char *path, struct error *err);
int store_make_directory(struct store *store, const char *path, struct error *err);
/* ENOTEMPTY unless it is empty. */
int store_remove_directory(struct store *store, const char *path, struct error *err);

#endif
