/*
 * Bounds the memory of renderings, however many there are. The first few get a seat, which they
 * keep also while they wait for their readers. The others take turns, and hold little between two.
 * Nobody waits for a reader during a turn, so readers that wait for each other cannot deadlock.
 * Thread-safe.
 */
#ifndef BERGFS_VIEW_SEATS_H
#define BERGFS_VIEW_SEATS_H

#include "scan/plan.h"

/* Zero is neither. For `SCOPED(place_leave) struct place place = {0};`. */
struct place {
    bool is_seat;
    struct turns *turns; /* that it has one of */
};

/* The seats together are meant to take no more than this. Call once, early. */
void seats_set_budget(int64_t bytes);

/* For work on the plan's files: a seat if one is free, or else it waits for a turn. */
int place_take(struct place *place, const struct plan *plan, struct error *err);
void place_leave(struct place *place);

/* For a rendering that cannot pause. With no seat, all of it goes to a scratch file in one turn. */
int place_render(const struct plan *plan,
                 int (*render)(void *context, struct sink sink, struct error *err), void *context,
                 struct sink sink, struct error *err);

#endif
