/* history.csv: the changes to selected rows, from a snapshot back through the heads before it. */
#ifndef BERGFS_VIEW_ROW_HISTORY_H
#define BERGFS_VIEW_ROW_HISTORY_H

#include "format/text/render.h"
#include "view/estimate.h"
#include "view/selection.h"

/* How many commits it covers: it ends at a table's first snapshot, or where the rest has expired.
 */
size_t row_history_length(const struct metadata *metadata, const struct snapshot *snapshot);
/* From the snapshots' summaries alone. */
struct size_estimate row_history_estimate(const struct table_version *version,
                                          const struct snapshot *snapshot,
                                          const struct selection *selection);
int row_history_render(const struct table_version *version, const struct snapshot *snapshot,
                       const struct selection *selection, enum row_format format, struct sink sink,
                       struct error *err);

#endif
