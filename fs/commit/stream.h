/*
 * An input with `every=`: its complete rows commit in pieces, each a job of its own, while more
 * arrive. Pieces commit in order, and the first that fails ends the stream. For one thread at a
 * time.
 */
#ifndef BERGFS_FS_COMMIT_STREAM_H
#define BERGFS_FS_COMMIT_STREAM_H

#include "fs/commit/job.h"

/* The job stands for the whole stream, and outlives it. It has a base, and its options gathered. */
struct stream *stream_new(const struct job *job, struct error *err);
/* Waits for a piece that is committing. Rows that wait are dropped. */
void stream_free(struct stream *stream);

/* Each repeats the failure of an earlier piece. */
int stream_write(struct stream *stream, struct slice bytes, struct error *err);

enum stream_end {
    STREAM_GOES_ON,
    STREAM_IS_COMPLETE, /* the last row needs no line end */
    STREAM_IS_CUT,      /* a last row without one is dropped */
};

/* Commits the rows that wait, now. An interrupt does not stop it. */
int stream_commit(struct stream *stream, enum stream_end end, struct error *err);
/* After that: all pieces together, with the status and snapshot of the last. Lent. */
const struct commit_result *stream_total(const struct stream *stream);

#endif
