/*
 * Where one table takes in transactions: it owns the commit queue, the journal, the results and the
 * kept inputs. Inputs come as a submission (txn/intake/submission.h) or staged
 * (txn/intake/staged.h). Thread-safe.
 */
#ifndef BERGFS_TXN_INTAKE_INTAKE_H
#define BERGFS_TXN_INTAKE_INTAKE_H

#include "txn/intake/commit_name.h"
#include "txn/intake/kept.h"
#include "txn/intake/quota.h"

/* One for a mount; it outlives its intakes. */
struct intake_settings {
    const char *state_dir; /* or NULL */
    bool journal;
    int64_t timeout_ms, refresh_ms, checkpoint_ms;
    int64_t kept_bytes; /* for each table */
    struct quota quota;
};

struct author {
    int64_t pid;
    const char *user; /* or NULL */
};

/* Does no I/O. The table must outlive the intake. */
struct intake *intake_new(struct table *table, struct intake_settings *settings);
/* Checkpoints, and keeps the inputs whose outcome is still unknown. No input may be left. */
void intake_free(struct intake *intake);

/* Starts to publish what earlier mounts left in the journal. */
int intake_recover(struct intake *intake, struct error *err);
/* Publishes journaled rows, so that the mount reads its own writes. Gives up on a slow store. */
void intake_before_read(struct intake *intake);
/* Whether no outcome is unknown and nothing is journaled. */
bool intake_is_idle(struct intake *intake);
/* The text of commit/results, after a brief try at settling what is unknown. */
void intake_write_results(struct intake *intake, struct buffer *out);
/* Locates the kept inputs, for txn/intake/kept.h. */
const struct state_folder *intake_state(const struct intake *intake);

/* Runs a document that the daemon made. `name` is for the results. */
int intake_run_document(struct intake *intake, const char *name, const struct json *document,
                        const struct author *author, struct error *err);
/* Runs a kept input again: as `name`, or with NULL as it first ran. Success removes the entry. */
int intake_retry(struct intake *intake, const char *entry, const char *name,
                 const struct author *author, struct error *err);

#endif
