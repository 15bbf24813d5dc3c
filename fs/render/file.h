/*
 * A file whose bytes are made when they are read. Programs lose rows silently on a size that is 0
 * or too small, hence:
 *
 * 1. Until the file has been rendered once, it shows an overestimate that the kernel may not cache,
 *    and reads bypass the page cache. After that it is an ordinary file.
 * 2. stat renders it first if that is cheap, with `exact_sizes`, and while the file is open: a
 *    program that asks after opening is about to rely on the answer.
 * 3. A read is short only at the true end. If rendering fails, so does the read.
 */
#ifndef BERGFS_FS_RENDER_FILE_H
#define BERGFS_FS_RENDER_FILE_H

#include "fs/render/cache.h"
#include "view/snapshot_view.h"

struct renderer {
    int (*estimate)(struct node *node, struct size_estimate *out, struct error *err);
    render_function *render;
    bool whole_at_open; /* its readers start at the end, or map it */
};

/* Starts the struct of a kind of node. Zero but for the renderer. */
struct rendered_file {
    struct node node;
    const struct renderer *renderer;
    _Atomic int64_t size_plus_one; /* 0 until it is known */
    _Atomic int64_t guess;         /* the estimate that the kernel has, or 0 */
    atomic_size_t readers;
    struct render_slot slot;
};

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
