/*
 * Transaction ids. An id is taken on a branch while the commit that carried it is among the head's
 * ancestors and not reverted; a rollback's parent is its target, so what it undid is not.
 *
 * A summary has `bergfs.id.<id>` with the digest of the input, and `bergfs.reverts`. What has no
 * summary to stand in lies in the property `bergfs.ids.<snapshot>`, which continues the ancestry
 * after that snapshot (-1: before the first one):
 *
 *   {"commits": [{"snapshot": 7, "since": <ms>, "ids": {<id>: <digest>}, "reverts": "3"}],
 *    "next": 2}
 *
 * `commits` are expired ancestors and commits that made no snapshot, newest first. `next` is the
 * nearest ancestor that has not expired, where that is not the parent.
 */
#ifndef BERGFS_TXN_DRAFT_IDS_H
#define BERGFS_TXN_DRAFT_IDS_H

#include "txn/draft/draft.h"

#define PROPERTY_IDS_PREFIX "bergfs.ids."
#define ID_MEMORY_MS ((int64_t)7 * 24 * 3600 * 1000) /* past expiry */

void ids_add_to_summary(const struct draft *draft, struct json *summary);
void ids_record_without_snapshot(struct draft *draft);
/*
 * Notes that the draft reverts `target`, which replaced `before` (NULL if nothing). If it was a
 * rollback, the ids that it freed are taken again, and those that it took again are freed.
 */
void ids_note_revert(struct draft *draft, const struct snapshot *target,
                     const struct snapshot *before);
/* Adds the ids that a snapshot carries, with their digests, to an object. */
void ids_of_snapshot(const struct snapshot *snapshot, struct json *ids);
/*
 * A catalog that shows only the head forgets each summary with the next commit. There, this has the
 * ids remembered as if they had expired. `own` is the draft's snapshot, which is in the edit.
 */
void ids_outlive_head(struct draft *draft, const struct snapshot *own);
/* Call before removing the snapshots in `expired`, a set keyed by snapshot_key. */
void ids_outlive_expiry(struct draft *draft, const struct map *expired);

enum standing { SNAPSHOT_STANDS, SNAPSHOT_REVERTED, SNAPSHOT_ELSEWHERE };
/* Whether a snapshot's changes are part of `head`. */
enum standing snapshot_standing(const struct metadata *metadata, const struct snapshot *head,
                                snapshot_id id);

static inline struct slice snapshot_key(const struct snapshot *snapshot)
{
    return (struct slice){(const char *)&snapshot->id, sizeof snapshot->id};
}

struct id_record {
    struct sha256_text digest;
    snapshot_id snapshot; /* may have expired; NO_SNAPSHOT if the transaction made none */
};

/* Whether the id is taken on a branch: in its ancestry, and not reverted. */
bool id_find(const struct metadata *metadata, const char *branch, const char *id,
             struct id_record *out);
/* Adds the ids that are taken there, in no order. One may come twice. */
void ids_list(const struct metadata *metadata, const char *branch, struct strings *out);
/* For an id that is taken: 0 if it was with the same input, else EEXIST. */
int id_check_input(const char *id, const struct id_record *taken, const struct sha256_text *digest,
                   struct error *err);
/* The digests that a transaction with this one input has. */
int id_digest_rows(const struct spool *rows, struct sha256_text *out, struct error *err);
struct sha256_text id_digest_document(const struct json *document);

#endif
