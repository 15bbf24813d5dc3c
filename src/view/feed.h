/* What follow/ gives: the changes of `main`, one head after another. */
#ifndef BERGFS_VIEW_FEED_H
#define BERGFS_VIEW_FEED_H

#include "catalog/catalog.h"

/* The rows that a follower has. Both are NULL for none. Holds its references. */
struct feed_position {
    const struct snapshot *snapshot;
    const struct schema *schema;
};

struct feed_position feed_position_of(const struct snapshot *snapshot, const struct schema *schema);
void feed_position_free(struct feed_position *position);

struct feed_route {
    VECTOR(snapshot_id) heads;
};

/*
 * Adds the heads that lead from a snapshot (or NO_SNAPSHOT) to the current one, oldest first. Where
 * the commits between two are not known, the one follows the other directly.
 */
void feed_route_find(struct feed_route *route, const struct metadata *metadata, snapshot_id from);
/* The lines that take a follower from one position to another, ending with the commit's own. */
int feed_render(const struct table_version *version, struct feed_position before,
                struct feed_position after, struct sink sink, struct error *err);

#endif
