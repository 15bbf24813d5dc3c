/* What the directory of a snapshot or of a selection holds. Reference-counted and thread-safe. */
#ifndef BERGFS_VIEW_SNAPSHOT_VIEW_H
#define BERGFS_VIEW_SNAPSHOT_VIEW_H

#include "base/digest.h"
#include "catalog/catalog.h"
#include "view/estimate.h"
#include "view/partitions.h"
#include "view/selection.h"

struct view_subject {
    const struct table_version *version;
    const struct snapshot *snapshot;
    const struct selection *selection;
    const struct snapshot *since; /* to compare with; NULL for the head that it replaced */
    bool csv_guard;
};

/* Does no I/O: manifests are read on first need. Takes references of its own. */
struct snapshot_view *snapshot_view_new(struct view_subject subject);
struct snapshot_view *snapshot_view_ref(struct snapshot_view *view);
void snapshot_view_unref(struct snapshot_view *view);
DEFINE_AUTO(snapshot_view_unref)
/* Roughly what it keeps in memory now. */
size_t snapshot_view_bytes(struct snapshot_view *view);

enum snapshot_file {
    VIEW_SNAPSHOT_JSON,
    VIEW_SCHEMA_JSON,
    VIEW_SPEC_JSON,
    VIEW_INDEXES_JSON,
    VIEW_DIGEST,
    VIEW_FILES_JSONL,
    VIEW_CHANGES_JSONL,
    VIEW_ROWS_CSV,
    VIEW_ROWS_JSONL,
    VIEW_SAMPLE_CSV,
    VIEW_ADDED_CSV,
    VIEW_REMOVED_CSV,
    VIEW_ADDED_JSONL,
    VIEW_REMOVED_JSONL,
    VIEW_HISTORY_CSV,
    VIEW_COUNT,
    VIEW_COLUMNS_TSV,
    VIEW_PARTITIONS_TSV,
};

/* False for a comparison whose other side has expired. */
bool snapshot_view_has(const struct snapshot_view *view, enum snapshot_file file);
/* Scans no data. */
int snapshot_view_estimate(struct snapshot_view *view, enum snapshot_file file,
                           struct size_estimate *out, struct error *err);
/* Streams the file, always with the same bytes. The first ones come early. */
int snapshot_view_render(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                         struct error *err);

/* These three use what is remembered of each data file's share of a file (shares.h). */

/* 1 with the exact size, if less than half is left to render for that; else 0. */
int snapshot_view_add_up(struct snapshot_view *view, enum snapshot_file file, int64_t *size,
                         struct error *err);
/* Streams the bytes from `offset` on. */
int snapshot_view_render_from(struct snapshot_view *view, enum snapshot_file file, int64_t offset,
                              struct sink sink, struct error *err);
/* How many of the bytes before `offset` that would not have to render. */
int64_t snapshot_view_skippable(struct snapshot_view *view, enum snapshot_file file,
                                int64_t offset);

/*
 * data/: files by index, valid while the view lives. A snapshot with no data files has one all the
 * same, with no rows, so that readers find its columns.
 */
int snapshot_view_data_count(struct snapshot_view *view, size_t *count, struct error *err);
/* After snapshot_view_data_count has succeeded, these three do no I/O. */
void snapshot_view_data_name(struct snapshot_view *view, size_t index, struct buffer *name);
bool snapshot_view_data_find(struct snapshot_view *view, const char *name, size_t *index);
/* Equal just for entries with the same bytes, across the snapshots of one table. */
struct sha256_text snapshot_view_data_identity(struct snapshot_view *view, size_t index);

enum passing { PASSES_UNLIKELY, PASSES_LIKELY, PASSES_SURELY /* as opening has shown */ };

/* `passing`, unless NULL, is set to whether the stored file passes through. */
int snapshot_view_data_estimate(struct snapshot_view *view, size_t index, struct size_estimate *out,
                                enum passing *passing, struct error *err);
/* Sets `stored` to the file if it passes through, or to NULL if it has to be rendered. */
int snapshot_view_data_open(struct snapshot_view *view, size_t index, struct object **stored,
                            struct error *err);
int snapshot_view_data_render(struct snapshot_view *view, size_t index, struct sink sink,
                              struct error *err);

/* partitions/: valid while the view lives. */
const struct partition_folder *snapshot_view_partitions(struct snapshot_view *view,
                                                        struct error *err);

#endif
