/* What the files of this folder share. */
#ifndef BERGFS_TXN_INTAKE_PRIVATE_H
#define BERGFS_TXN_INTAKE_PRIVATE_H

#include "base/chore.h"
#include "txn/intake/intake.h"
#include "txn/intake/results.h"
#include "txn/journal/journal.h"

struct intake {
    struct table *table;
    struct intake_settings *settings;
    struct state_folder state;
    struct commit_queue *queue;
    struct results *results;

    pthread_mutex_t journal_lock; /* for opening it */
    atomic_bool journal_looked_for;
    struct journal *_Atomic journal; /* NULL unless asked for or left by an earlier mount */
    _Atomic int64_t journaled;       /* counts the appends sent to it */
    struct chore *refresh;           /* keeps the store off the path of a journaled append */
    _Atomic int64_t refreshed_ms;

    pthread_mutex_t unsettled_lock;
    VECTOR(struct job *) unsettled; /* only `settle` removes any */
    struct chore *settle;
};

/* intake.c. Each base is a new reference. */
/* For appends: no older than `refresh`, unless there is a journal and the store is slow. */
const struct table_version *intake_append_base(struct intake *intake, struct error *err);
/* The table as it is now, journaled rows included. */
const struct table_version *intake_fresh_base(struct intake *intake, struct error *err);
int intake_checkpoint(struct intake *intake, struct error *err);
/* Loads the table again, but waits only briefly for a slow store. */
void intake_refresh(struct intake *intake);

/* One complete input. Its job owns all of it. */
struct job_input {
    char *name;
    struct commit_name meaning; /* the role is decided when the job runs, at the latest */
    struct spool *spool;        /* NULL for a document that the daemon made */
    struct ingest *ingest;      /* may be NULL */
    struct json *document;
};

/* One transaction, from its line in the results to its verdict. Owns what it points to. */
struct job {
    struct intake *intake;
    char *name, *user;
    struct result_line *line;
    const struct table_version *base; /* NULL for the one at the time it runs */
    VECTOR(struct job_input) inputs;
    bool keep_if_failed; /* the writer may not hear of it; needs a single input */
    bool incomplete;     /* for the kept input's reason */
    char *retried;       /* the kept entry that it runs again, or NULL */
    int claim;           /* on that entry, or -1 */
    struct transaction *transaction;
    struct commit_result result;
};

/* job.c. A job ends, and is freed, in job_run, job_fail or job_drop. */
struct job *job_begin(struct intake *intake, const char *name, const struct author *author);
/* Takes a reference to the spool. The result is valid until the next input. */
struct job_input *job_add_input(struct job *job, const char *name, struct spool *spool,
                                struct error *err);
/* Reads the input, if its name leaves the role open. */
int job_decide_role(const struct job *job, struct job_input *input, struct error *err);
/* Whether its base has its id on main. */
bool job_seems_repeated(const struct job *job);
int job_run(struct job *job, struct error *err);
/* Gives -1. Adds to the message what became of the input. */
int job_fail(struct job *job, struct error *reason);
/* It was no transaction after all. */
void job_drop(struct job *job);
/* The chore `settle`; its context is the intake. */
bool job_settle_unknown(void *context);
/* When the chore has stopped: ends the jobs that are still unknown. */
void job_give_up_unknown(struct intake *intake);

#endif
