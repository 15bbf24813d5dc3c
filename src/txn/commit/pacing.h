/*
 * When to make the next attempt, so that writers on other mounts get their turn.
 *
 * Whoever has just won starts the next attempt ahead of every rival, and would win for ever. So it
 * is the winner who steps back, briefly, while it knows of rivals. A rival that never wins cannot
 * be known, and one whose attempts take long needs more than a brief pause: it leaves a note in
 * metadata/ with the time that it needs, which busy writers look for now and then. Nothing but
 * fairness depends on the note.
 */
#ifndef BERGFS_TXN_COMMIT_PACING_H
#define BERGFS_TXN_COMMIT_PACING_H

#include "txn/commit/batch.h"

/* Zero at the start. Times are monotonic. */
struct pacing {
    int setbacks; /* in a row */
    int commits;  /* since it last looked for a note */
    bool left_note;
    int64_t looked_ms, ended_ms, contended_until_ms;
};

/* Whether another writer is likely to have committed since the last attempt. */
bool pacing_expects_news(const struct pacing *pacing, int64_t now_ms);
/* How long to wait after an attempt that has just ended. May use the store. */
int64_t pacing_pause_ms(struct pacing *pacing, const struct batch *batch,
                        enum publish_outcome outcome, int64_t began_ms);

#endif
