/*
 * Work that runs in rounds, one at a time, on demand or when it is due. A job has a thread only
 * during a round. Thread-safe.
 */
#ifndef BERGFS_BASE_BACKGROUND_JOB_H
#define BERGFS_BASE_BACKGROUND_JOB_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define FOREVER (INT64_MAX / 2)

/* A round that fails is run again after `retry_ms`, which may be FOREVER. */
struct background_job *background_job_new(int (*run)(void *context, struct error *err),
                                          void *context, int64_t retry_ms);
/* Cancels (base/cancel.h) the round that is under way, and any later one. */
void background_job_cancel(struct background_job *job);
/* Waits for a round that is under way. */
void background_job_free(struct background_job *job);

/* Has a round begin within that time. */
void background_job_schedule(struct background_job *job, int64_t delay_ms);
/* Has one begin now, unless one runs or the last one failed. */
void background_job_hurry(struct background_job *job);
/*
 * Asks for a round and waits for it, until `patience_ms` after the oldest unanswered request: so a
 * round that hangs holds up only the first callers. Fails as the last round did, or with EINTR.
 */
int background_job_run(struct background_job *job, int64_t patience_ms, struct error *err);
bool background_job_is_failing(struct background_job *job);

#endif
