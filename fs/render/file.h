/*
 * A file whose bytes are made when they are read. Programs lose rows silently on a size that is 0
 * or too small, hence:
 *
 * 1. Until its size is known, the kernel holds an overestimate that it may not cache, and reads
 *    bypass the page cache. After that it is an ordinary file.
 * 2. Whether stat finds out the size first, or gives an estimate, goes by what the caller does with
 *    it (size_use.h). Only one that lists files is told a size that may be too small.
 * 3. A read is short only at the true end. If rendering fails, so does the read.
 */
#ifndef BERGFS_FS_RENDER_FILE_H
#define BERGFS_FS_RENDER_FILE_H

#include "base/limits.h"
#include "fs/render/cache.h"
#include "view/snapshot_view.h"

/* Shown where not even an estimate can be had. */
#define UNKNOWN_SIZE (1024 * GIB)

struct renderer {
    int (*estimate)(struct node *node, struct size_estimate *out, struct error *err);
    render_function *render;
    bool whole_at_open; /* its readers start at the end, or map it */

    /* All three or none: as snapshot_view_add_up, _skippable and _render_from. */
    int (*add_up)(struct node *node, int64_t *size, struct error *err);
    int64_t (*skippable)(struct node *node, int64_t offset);
    int (*render_from)(struct node *node, int64_t offset, struct sink sink, struct error *err);
};

/* Starts the struct of a kind of node. Zero but for the renderer. */
struct rendered_file {
    struct node node;
    const struct renderer *renderer;
    _Atomic int64_t size_plus_one; /* 0 until it is known */
    _Atomic int64_t guess;         /* the least estimate that the kernel may have, or 0 */
    LIST_HEAD(, reader) readers;   /* the newest first */
    atomic_size_t reader_count;
    /* Until the readers have left: the kernel itself acts on the size, for sendfile or mmap. */
    atomic_bool kernel_needs_size;
    struct render_slot slot;
};

/* Has getattr tell this estimate. */
void rendered_tell_guess(struct rendered_file *file, const struct request *request, int64_t size,
                         struct attributes *out);
/* An estimate is no bound: a small file can hold one long text a million times. */
bool rendered_was_understated(const struct rendered_file *file, int64_t size);

/* The handlers of such a kind. */
int rendered_getattr(struct node *node, const struct request *request, struct attributes *out,
                     struct error *err);
int rendered_open(struct handle *handle, const struct request *request, struct error *err);
int rendered_read(struct handle *handle, int64_t offset, size_t size, struct read_reply *reply,
                  struct error *err);
void rendered_release(struct handle *handle);
void rendered_destroy(struct node *node);

#endif
