/*
 * What stores reached over a network share: the cache, reading ahead and uploads in parts. Such a
 * store provides single requests, and has remote_open and remote_create in its store_ops.
 */
#ifndef BERGFS_STORE_REMOTE_REMOTE_H
#define BERGFS_STORE_REMOTE_REMOTE_H

#include "base/json.h"
#include "store/backend.h"
#include "store/remote/disk_cache.h"

struct store_options {
    /* Under PyIceberg's names, such as `s3.region`; or NULL. They override the environment. */
    const struct json *settings;
    /* Unless NULL, gives fresh settings when the credentials in them expire. */
    struct json *(*renew)(void *context, struct error *err);
    void (*release)(void *context); /* called when the store goes; may be NULL */
    void *context;
};

/* `maybe_stored` is set if the object may exist, whatever the result. */
struct remote_ops {
    /* Tells a path from the same one on another server. */
    char *(*identity)(const struct store *, struct slice path);
    /* An ETag that is missing or too long stays empty; such an object is not cached. */
    int (*head)(struct store *, const char *path, struct object_version *, struct error *);
    /*
     * Replaces `out` with the range, which may reach past the end, and sets `version`. If that has
     * an ETag before the call, the store insists on it. ESTALE where the object has changed.
     */
    int (*get_range)(struct store *, const char *path, int64_t start, int64_t end,
                     struct object_version *version, struct buffer *out, struct error *);
    int (*put)(struct store *, const char *path, struct slice bytes, struct object_version *written,
               bool *maybe_stored, struct error *);
    /* These two give an id of the upload, and a receipt for the part. Parts count from 1. */
    char *(*begin_parts)(struct store *, const char *path, struct error *);
    char *(*put_part)(struct store *, const char *path, const char *id, size_t number,
                      struct slice bytes, struct error *);
    int (*join_parts)(struct store *, const char *path, const char *id,
                      const struct strings *receipts, int64_t size, bool *maybe_stored,
                      struct error *);
    /* Tries once to remove what a failed write may have left: an upload, or with NULL the object.
     */
    void (*clean_up)(struct store *, const char *path, const char *id);
};

/* The first member of an implementation's own structure. */
struct remote_store {
    struct store store;
    const struct remote_ops *ops;
};

struct object *remote_open(struct store *store, const char *path, struct error *err);
struct upload *remote_create(struct store *store, const char *path, struct error *err);
/* Before a path gets other content, or none. */
void remote_forget(struct store *store, const char *path);

#endif
