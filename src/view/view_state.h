/* The inside of a snapshot view, for the files that implement it. */
#ifndef BERGFS_VIEW_VIEW_STATE_H
#define BERGFS_VIEW_VIEW_STATE_H

#include <pthread.h>

#include "format/text/render.h"
#include "view/snapshot_view.h"

/* What is worked out on first need, and then kept. */
enum view_part {
    PART_PLAN,       /* struct plan */
    PART_DATA,       /* struct data_folder */
    PART_PARTITIONS, /* struct partition_tree */
    PART_CHANGES,    /* struct changed_rows */
    PART_COUNT,
};

struct data_folder {
    const struct plan *plan;
    struct data_names *names;
    /* For fingerprint_file: of a file that matches whole, and of one that the condition cuts. */
    struct sha256_text columns, columns_and_condition;
    /* For each file: its real size once it is known to pass through, else 0. */
    _Atomic int64_t *stored_sizes;
};

struct snapshot_view {
    struct refcount refs;
    const struct table_version *version;
    const struct snapshot *snapshot;
    const struct selection *selection;
    const struct schema *schema;   /* the selection's whole one */
    const struct snapshot *before; /* that it is compared with; NULL for an empty table */
    bool lost_before;              /* that has expired */
    enum row_format csv_format;

    /* Set once, under `lock`; one thread at a time builds each, while the others wait. */
    const void *_Atomic parts[PART_COUNT];
    bool building[PART_COUNT];
    pthread_mutex_t lock;
    pthread_cond_t built;
    atomic_size_t bytes;
};

/* Lent for the life of the view. A failure is not kept: the next call tries again. */
const void *view_part(struct snapshot_view *view, enum view_part part, struct error *err);
/* ENOENT if there is nothing to compare with. */
int view_check_before(const struct snapshot_view *view, struct error *err);
/* Whether the manifest proves that the selection has every live row of the file. */
bool view_has_all_of(const struct snapshot_view *view, const struct data_file *file);
enum row_format view_format_of(const struct snapshot_view *view, enum snapshot_file file);

/* snapshot_rows.c */
int rows_estimate(struct snapshot_view *view, enum snapshot_file file, struct size_estimate *out,
                  struct error *err);
int rows_render(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                struct error *err);
int count_estimate(struct snapshot_view *view, enum snapshot_file file, struct size_estimate *out,
                   struct error *err);
int count_render(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                 struct error *err);

#endif
