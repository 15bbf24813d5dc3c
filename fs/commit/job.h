/*
 * A commit as commit/ shows it: its inputs, its line in the results, and its entry in failed/.
 *
 * 1. A job begins with its line, and ends in exactly one of job_run, job_fail and a job_drop.
 * 2. It goes to the journal if it only appends and there is one; else it becomes a transaction.
 * 3. An input whose writer may not hear of a failure is kept before the line says `failed`, unless
 *    there is no room or descriptor for that.
 * 4. Such a job, and one whose outcome is unknown, lives on in its area until that is settled or
 *    the mount ends.
 */
#ifndef BERGFS_FS_COMMIT_JOB_H
#define BERGFS_FS_COMMIT_JOB_H

#include "fs/commit/area.h"
#include "fs/commit/bad_rows.h"

/* Owns what it points to. */
struct job {
    struct commit_area *area;
    char *name, *user;
    struct json *options; /* as they were given, or NULL */
    bool strict;
    struct transaction_options in_force; /* see job_gather_options */
    struct result_line *line;
    const struct table_version *base; /* NULL for the one at the time it runs */
    VECTOR(struct input) inputs;
    bool keep_if_failed; /* the writer may not hear of it; needs a single input */
    bool incomplete;     /* for the kept input's reason */
    char *retried;       /* the kept entry that it runs again, or NULL */
    int claim;           /* on that entry, or -1 */
    int terminal;        /* that hears of a failure or a warning, or -1 */
    bool close_is_unheard, has_descriptors; /* these three are for reservation.h */
    int64_t reserved_bytes;
    struct error *unkept; /* why it failed, while its input is still to be kept */
    struct bad_row_entries bad_rows;
    struct transaction *transaction;
    struct commit_result result;
};

/* Ending a job frees it. */
struct job *job_begin(struct commit_area *area, const struct address *address,
                      const struct author *author);
/* For some rows of a stream, whose writer will not hear how they fare. */
struct job *job_begin_piece(const struct job *stream, const struct json *options,
                            struct spool *rows);
/* Takes a reference to the spool. The result is valid until the next input. */
struct input *job_add_input(struct job *job, const char *name, struct spool *spool,
                            struct error *err);
/* Reads the input, if its name leaves the role open. */
int job_decide_role(const struct job *job, struct input *input, struct error *err);
/* Sets `in_force`, for a job with one input: with its document's, and the defaults of its base. */
int job_gather_options(struct job *job, struct error *err);
/* After that: whether its base has its id. */
bool job_seems_repeated(const struct job *job);
/* Whether a journal could take it, as far as its own options go. It needs no fresh base then. */
bool job_only_appends(const struct job *job);
int job_run(struct job *job, struct error *err);
/* Gives -1. Adds to the message what became of the input. */
int job_fail(struct job *job, struct error *reason);
/* It was no transaction after all, or a stream, whose pieces have their own lines. */
void job_drop(struct job *job);
/* For a stream whose last piece has an unknown outcome, which whoever holds its line is told. */
void job_drop_in_doubt(struct job *job, struct error *reason);

/* Runs a document that the daemon made. `name` is for the results. */
int job_run_document(struct commit_area *area, const char *name, const struct json *document,
                     const struct author *author, struct error *err);
/*
 * Runs a kept input again, under its first name if `to` has none. The options of `to` replace those
 * of the same name that it remembers. Success removes the entry.
 */
int job_retry(struct commit_area *area, const char *entry, const struct address *to,
              const struct author *author, struct error *err);

bool job_any_unknown(struct commit_area *area);
/* A round of the area's `settle`. It fails while an outcome is still unknown. */
int job_settle_unknown(void *context, struct error *err);
/* When that has stopped: ends the jobs that are still unknown. */
void job_give_up_unknown(struct commit_area *area);

#endif
