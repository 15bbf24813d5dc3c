/*
 * A shell hears of a failed write, but not of a failed close. So what the close will need, even if
 * only to keep the input, is secured in the write.
 */
#ifndef BERGFS_FS_COMMIT_RESERVATION_H
#define BERGFS_FS_COMMIT_RESERVATION_H

#include "fs/commit/job.h"

/* For a job with one input, after each write to it. */
int reservation_extend(struct job *job, struct error *err);
void reservation_release(struct job *job);

/* Keeps the job's input, if need be in the room that it holds. Returns the entry. */
char *reservation_keep_input(struct job *job, const char *reason, struct error *err);
/* After that has failed with `err`: whether the job should wait in memory, and try again. */
bool reservation_should_wait(const struct job *job, const struct error *err);

#endif
