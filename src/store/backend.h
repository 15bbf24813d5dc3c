/* What a kind of store implements. Each function is documented with its caller in store.h. */
#ifndef BERGFS_STORE_BACKEND_H
#define BERGFS_STORE_BACKEND_H

#include "store/store.h"

struct store_ops {
    int (*stat)(struct store *, const char *path, struct store_entry *out, struct error *);
    int (*list)(struct store *, const char *directory, enum store_depth, store_visitor *,
                void *context, struct error *);
    int (*get)(struct store *, const char *path, int64_t limit, struct buffer *, struct error *);
    struct object *(*open)(struct store *, const char *path, struct error *);
    /* NULL where `open` reads no more than it is asked for. */
    struct object *(*open_sparse)(struct store *, const char *path, int64_t likely_size,
                                  struct error *);
    struct upload *(*create)(struct store *, const char *path, struct error *);
    /* NULL where a finished upload is durable. */
    int (*sync)(struct store *, const struct strings *paths, struct error *);
    enum publish_outcome (*publish)(struct store *, const char *path, struct slice bytes,
                                    const struct strings *unsynced, struct error *);
    int (*replace)(struct store *, const char *path, struct slice bytes, struct error *);
    int (*remove)(struct store *, const char *path, struct error *);
    int (*make_directory)(struct store *, const char *path, struct error *);
    int (*remove_directory)(struct store *, const char *path, struct error *);
    void (*free)(struct store *);
    bool local;
};

/* Each of these three is the first member of an implementation's own structure. */
struct store {
    struct refcount refs;
    const struct store_ops *ops;
};

struct object {
    struct refcount refs;
    char *path; /* freed by object_unref, as is the object */
    int64_t size;
    int fd; /* or -1; closed by object_unref */
    /* The range is inside the object and not empty. */
    int (*read)(struct object *, int64_t offset, void *out, size_t size, struct error *);
    /* These two may be NULL. */
    void (*expect)(struct object *, int64_t offset, int64_t size);
    void (*release)(struct object *);
};

struct upload {
    int (*write)(struct upload *, struct slice bytes, struct error *);
    /* `abort` follows a failed `finish`; otherwise each frees the upload. */
    int (*finish)(struct upload *, struct error *);
    void (*abort)(struct upload *);
};

/* Metrics. `store` is "local", "s3", "gcs" or "azure". */
void store_count_request(const char *store, const char *kind, bool failed);
void store_count_bytes(const char *store, const char *direction, size_t bytes);

#endif
