/*
 * One input, from its open to its verdict. A document or a rollback line runs in the write that
 * completes it; rows are checked as they come and run at the close, or with `every=` as a stream.
 * For one thread at a time.
 */
#ifndef BERGFS_FS_COMMIT_SUBMISSION_H
#define BERGFS_FS_COMMIT_SUBMISSION_H

#include "fs/commit/area.h"

/* What the address borrows must outlive it. */
struct submission *submission_open(struct commit_area *area, const struct address *address,
                                   const struct author *author, struct error *err);
/* It must not be pending. */
void submission_free(struct submission *submission);

/* Of a write. */
struct sender {
    pid_t thread;
    uid_t uid;
    bool ignores_close; /* or cannot be told how it went */
};

/* A failure ends the submission, and every later call repeats it. */
int submission_write(struct submission *submission, struct sender sender, int64_t offset,
                     struct slice bytes, struct error *err);
int submission_resize(struct submission *submission, int64_t size, struct error *err);
/* What fsync does: commits the complete rows of a stream. */
int submission_sync(struct submission *submission, struct error *err);
/* Where the next bytes go. */
int64_t submission_size(const struct submission *submission);
/* What was written, unless to a stream. Lent. */
const struct spool *submission_input(const struct submission *submission);

/* Whether it has begun and has no verdict yet. */
bool submission_is_pending(const struct submission *submission);
bool submission_has_ended(const struct submission *submission);
/* Repeats its failure, if it has failed. */
int submission_check(const struct submission *submission, struct error *err);

/*
 * Before the first write: sends it to another address, and has nothing run before the close, not
 * even a document. Returns a reference to its line. submission_prepare comes next.
 */
struct result_line *submission_hold(struct submission *submission, const struct address *address);
int submission_prepare(struct submission *submission, struct error *err);
/* For one that is held: what follows is another input of the same transaction. */
int submission_next_file(struct submission *submission, const char *name, struct error *err);

/* The input is complete: runs it, if it is pending. A failure here keeps the input. */
int submission_close(struct submission *submission, struct error *err);
/* Nothing will commit, unless it has already. With `keep`, the input is kept as incomplete, and
 * the complete rows of a stream do commit. */
void submission_abandon(struct submission *submission, const struct error *reason, bool keep);

#endif
