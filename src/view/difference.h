/*
 * The difference of two multisets of keys, in bounded memory. Each key of the one side cancels one
 * equal key of the other, the earliest first. Past the budget, both sides go to scratch files,
 * split by hash, and each part is then treated in the same way.
 */
#ifndef BERGFS_VIEW_DIFFERENCE_H
#define BERGFS_VIEW_DIFFERENCE_H

#include "base/buffer.h"

struct difference *difference_new(size_t budget_bytes);
void difference_free(struct difference *difference);
DEFINE_AUTO(difference_free)

/* Call in this order: all that cancel, all that may be cancelled, then finish. */
int difference_add_cancelling(struct difference *difference, struct slice key, struct error *err);
int difference_add_candidate(struct difference *difference, struct slice key, struct error *err);
/* `cancelled` is lent a bit for each candidate, up to the last one that is cancelled. */
int difference_finish(struct difference *difference, struct slice *cancelled, struct error *err);
bool difference_cancels_nothing(const struct difference *difference);

#endif
