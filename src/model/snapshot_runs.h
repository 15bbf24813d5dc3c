/*
 * Reads a long list of snapshots on all cores. Where an item starts is only a guess until the
 * reading in order gets there, so a run that began anywhere else is never used.
 */
#ifndef BERGFS_MODEL_SNAPSHOT_RUNS_H
#define BERGFS_MODEL_SNAPSHOT_RUNS_H

#include "model/snapshot.h"

/* Snapshots that follow each other, from the first one's `{` to the last one's `}`. */
struct snapshot_run {
    struct slice text;
    VECTOR(const struct snapshot *) snapshots;
};

/* Zero is empty. */
struct snapshot_runs {
    struct slice text;
    struct shared_text *source; /* as for snapshot_read */
    struct slice opening;       /* the bytes that its items are likely to start with */
    struct snapshot_run *runs;
    size_t count;
};

/* `text` goes from the list's first item to the end of the document, and is borrowed. */
struct snapshot_runs snapshot_runs_read(struct slice text, struct shared_text *source);
/* The run that starts exactly there, or NULL. The caller may take its snapshots. */
struct snapshot_run *snapshot_runs_find(const struct snapshot_runs *runs, const char *at);
void snapshot_runs_free(struct snapshot_runs *runs);

#endif
