/*
 * One pass over a rendered file, on a thread of its own that stays a little ahead of its readers.
 * The bytes go to a scratch file while the cache has room, and after that through a window in
 * memory. Reference-counted and thread-safe.
 */
#ifndef BERGFS_FS_RENDER_RUN_H
#define BERGFS_FS_RENDER_RUN_H

#include "fs/core/node.h"

typedef int render_function(struct node *node, struct sink sink, struct error *err);

/* Starts when somebody first waits for it. The node must outlive the run. */
struct render_run *render_run_new(render_function *render, struct node *node, bool use_cache);
struct render_run *render_run_ref(struct render_run *run);
/* The last reference stops the thread and waits for it. */
void render_run_unref(struct render_run *run);

/* Has it go no further ahead until somebody waits for it again. */
void render_run_pause(struct render_run *run);
/* Has it keep more of what has been read, where the cache has no room. */
void render_run_expect_jumps(struct render_run *run);

/* The file's size, or -1 until the pass has ended well. */
int64_t render_run_size(struct render_run *run);
bool render_run_failed(struct render_run *run);
/* Whether it has ended well and is cheap to keep: all on disk, or tiny. */
bool render_run_is_whole(struct render_run *run);
/* Whether a read of the range would be answered at once. */
bool render_run_holds(struct render_run *run, int64_t offset, size_t size);

/* These two wait, and can be cancelled. A pass that failed fails every read past its last byte. */
int render_run_finish(struct render_run *run, struct error *err);
/* 1 with the reply filled in; 0 if those bytes have left the window. */
int render_run_read(struct render_run *run, int64_t offset, size_t size, struct read_reply *reply,
                    struct error *err);

#endif
