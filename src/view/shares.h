/*
 * How many bytes a data file adds to a file such as rows.csv. Snapshots have most files in common,
 * so these tell a size, or where a byte lies, without rendering. Few are kept. Thread-safe.
 */
#ifndef BERGFS_VIEW_SHARES_H
#define BERGFS_VIEW_SHARES_H

#include "format/text/render.h"
#include "scan/plan.h"
#include "view/selection.h"

#define NO_SHARE (-1)

/* All that decides a share, but for the file and its deletes. */
struct share_kind {
    const struct plan *plan; /* borrowed, as is the selection */
    const struct selection *selection;
    struct sha256_text hash;
};

struct share_kind share_kind_of(const struct plan *plan, const struct selection *selection,
                                enum row_format format);
/* NO_SHARE if it is not known. */
int64_t share_recall(const struct share_kind *kind, const struct data_file *file);
void share_remember(const struct share_kind *kind, const struct data_file *file, int64_t bytes);

#endif
