/*
 * A transaction applied to one head: an edit, plus the files and definitions of the snapshot that
 * it will make. Each action sees what the earlier ones did. Nothing here is visible to anyone else.
 */
#ifndef BERGFS_TXN_DRAFT_DRAFT_H
#define BERGFS_TXN_DRAFT_DRAFT_H

#include "base/map.h"
#include "scan/plan.h"
#include "txn/draft/attempt.h"
#include "txn/draft/intent.h"

/* Rows that came and went; one that only moved to another file is neither. */
struct row_changes {
    int64_t added, deleted;
    bool uncounted; /* that would have taken too much reading */
};

struct draft {
    struct intent *intent;
    struct attempt *attempt;
    struct edit *edit;
    struct arena arena;
    struct step
        *step; /* being applied. An action moves it on to each later step that it takes too */
    const char *branch;
    const struct snapshot *head; /* of the branch, or NULL */
    const struct snapshot
        *source; /* whose files it starts from: the head, or a rollback's target */

    struct file_list added;
    struct map removed;     /* data_file_identity -> a file of `source` */
    struct map new_deletes; /* a data file's path -> the entry with all its position deletes */
    size_t file_changes;    /* grows with every change to these three */
    int32_t indexes_version;
    struct json *partitions;      /* as in SUMMARY_PARTITIONS */
    struct strings reverted;      /* snapshot ids */
    struct json *retaken_ids;     /* id -> digest, of the commits that a revert brings back */
    VECTOR(struct ref) late_refs; /* to point at the new snapshot */

    bool edited;   /* `edit` has changes of this draft */
    bool reshaped; /* the schema, the spec, the indexes or the declared partitions changed */
    bool rolled_back, rows_changed, dry_run;
    bool may_work, needs_work; /* see draft_may_work */
    bool needs_own_attempt;    /* see draft_must_be_first */
    bool is_duplicate;
    snapshot_id snapshot; /* the one made, or duplicated */
    int64_t rows;         /* these three are for `results` */
    struct row_changes changed;
    struct json *details;

    /* Made on demand, and kept to the end since `removed` points into them. */
    const struct table_version *version;
    const struct plan *plan, *pruned_plan;
    enum manifest_detail plan_detail;
    bool has_pruned, saw_all_manifests;
    struct map seen_manifests; /* the paths of those in its pruned plans */
    VECTOR(const struct table_version *) versions;
    VECTOR(const struct plan *) plans;
};

void draft_begin(struct draft *draft, struct intent *intent, struct attempt *attempt,
                 bool may_work);
void draft_free(struct draft *draft);
/* Checks the id and the expectation, then applies the steps. */
int draft_apply(struct draft *draft, struct error *err);

/* How many steps in a row, from the one being applied on, pass the test. */
size_t draft_count_steps(const struct draft *draft, bool (*test)(const struct step *step));

bool draft_makes_snapshot(const struct draft *draft);
bool draft_changes_table(const struct draft *draft);
/* The metadata so far; valid until the next change. */
const struct metadata *draft_view(const struct draft *draft);
/* The edit, to make a change with. */
struct edit *draft_edit(struct draft *draft);
/* Starts again from the head of the branch, after the draft has moved it. */
void draft_follow_branch(struct draft *draft);
/* Takes the files, indexes and declared partitions of a snapshot, which may be NULL. */
void draft_start_from(struct draft *draft, const struct snapshot *snapshot);
/*
 * Long work would hold up the commit queue. There this fails, and the transaction leaves the queue,
 * is applied outside it, and comes back with the results in its steps.
 */
int draft_may_work(struct draft *draft, struct error *err);
/* Fails if other drafts came earlier in the attempt; the transaction then gets one of its own. */
int draft_must_be_first(struct draft *draft, struct error *err);
/* Says so in the details, and leaves the id unused. */
void draft_mark_dry_run(struct draft *draft);

/* files.c */

/* A version with the metadata so far, for reading manifests and rows. Lent. */
const struct table_version *draft_version(struct draft *draft, struct error *err);
/* The files of `source`. Lent. */
const struct plan *draft_plan(struct draft *draft, enum manifest_detail detail, struct error *err);
/* The same for any snapshot, or for NULL. */
const struct plan *draft_plan_of(struct draft *draft, const struct snapshot *snapshot,
                                 enum manifest_detail detail, struct error *err);
/* Adds the data files that are live now, and returns draft_plan. */
const struct plan *draft_live_files(struct draft *draft, enum manifest_detail detail,
                                    struct file_list *out, struct error *err);
/* The same with metrics, but it may leave out the manifests that the filter rules out. */
int draft_matching_files(struct draft *draft, const struct row_filter *filter,
                         struct file_list *out, struct error *err);
/* For reading rows: it has every delete file, but perhaps not every data file. Lent. */
const struct plan *draft_reading_plan(struct draft *draft, struct error *err);
/* False for a manifest of `source` that cannot hold a removed file, as no plan had it. */
bool draft_has_seen(const struct draft *draft, const struct manifest_file *listed);
/* The plan's entry for a file that the draft has removed, or NULL. */
const struct data_file *draft_find_removed(struct draft *draft, const struct data_file *file);
/* Appends a key that stands for the live rows of a file: its path and those of its deletes. */
void draft_add_rows_key(struct buffer *key, const struct plan *plan, const struct data_file *file);
/* The same and their ids, for keeping a copy of those rows from one application to the next. */
void draft_add_rewrite_key(struct buffer *key, const struct plan *plan,
                           const struct data_file *file);
/* Borrows an entry of position_deletes_write. From then on draft_plan applies it. */
void draft_replace_deletes(struct draft *draft, const struct data_file *deletes);
/* Once all steps are applied: adds the new deletes, and removes those that are no longer needed. */
int draft_settle_deletes(struct draft *draft, struct error *err);
void draft_add_file(struct draft *draft, const struct data_file *file, int32_t spec_id);
/* Of a file that draft_live_files gave. */
void draft_remove_file(struct draft *draft, const struct data_file *file);
/* Removes the delete files that no longer apply to anything. */
int draft_drop_dangling_deletes(struct draft *draft, struct error *err);
/* Adds the real paths of the files that it adds and that may not be durable yet. */
void draft_list_written(const struct draft *draft, struct strings *out);

/* outputs.c */

/* A place for files of the present schema and spec. It belongs to the intent. */
struct output *draft_new_output(struct draft *draft);
/* The same for a schema and spec that the table has had for good. */
struct output *draft_new_output_for(struct draft *draft, const struct table_version *version,
                                    const struct schema *schema, const struct spec *spec);
/* False if a rival has given its field ids or its spec another meaning: write it again. */
bool draft_can_reuse(const struct draft *draft, const struct output *output);
/* The same for rows that were made from the table's, which must have all of its columns. */
bool draft_can_reuse_exactly(const struct draft *draft, const struct output *output);
int draft_add_output(struct draft *draft, const struct output *output, struct error *err);
/* The same, and sets `added` to the draft's entries for those files. */
int draft_add_output_listed(struct draft *draft, const struct output *output,
                            struct file_list *added, struct error *err);
/* Files of settled specs, written for `schema`; EINVAL if the table cannot take them now. */
int draft_add_written(struct draft *draft, const struct new_files *files,
                      const struct schema *schema, struct error *err);

#endif
