/* Complete inputs into a transaction or a journal record, and its verdict into results and failed/.
 */
#include "txn/fold.h"
#include "txn/intake/private.h"

#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "txn/intake/document_probe.h"

struct job *job_begin(struct intake *intake, const char *name, const struct author *author)
{
    struct job *job = NEW(struct job);
    job->intake = intake;
    job->name = mem_strdup(name);
    job->user = author->user ? mem_strdup(author->user) : NULL;
    job->line = results_begin(intake->results, name, author->pid);
    job->claim = -1;
    job->result.snapshot = NO_SNAPSHOT;
    return job;
}

static void job_free(struct job *job)
{
    if (job->transaction)
        transaction_free(job->transaction);
    for (size_t i = 0; i < job->inputs.count; i++) {
        struct job_input *input = &job->inputs.items[i];
        if (input->ingest)
            ingest_free(input->ingest);
        spool_unref(input->spool);
        json_free(input->document);
        free(input->name);
    }
    if (job->base)
        table_version_unref(job->base);
    json_free(job->result.details);
    file_close(&job->claim);
    free(job->inputs.items);
    free(job->retried);
    free(job->user);
    free(job->name);
    free(job);
}

void job_drop(struct job *job)
{
    result_line_drop(job->line);
    job_free(job);
}

struct job_input *job_add_input(struct job *job, const char *name, struct spool *spool,
                                struct error *err)
{
    VECTOR_PUSH(&job->inputs,
                (struct job_input){.name = mem_strdup(name), .spool = spool_ref(spool)});
    struct job_input *input = &job->inputs.items[job->inputs.count - 1];
    return commit_name_parse(input->name, &input->meaning, err) < 0 ? NULL : input;
}

/* A retry that failed leaves its entry, with the new reason. */
static void update_retried(const struct job *job, const struct error *failure)
{
    const struct state_folder *state = &job->intake->state;
    struct kept_reason reason;
    struct error err;
    AUTO(json_free) struct json *first = kept_read_reason(state, job->retried, &reason, &err);
    reason.error = failure->message;
    if (!first || kept_write_reason(state, job->retried, &reason, &err) < 0)
        log_failure(job->retried, &err);
}

/* Returns the entry, or NULL after adding to the message why there is none. */
static char *keep_input(const struct job *job, struct error *failure)
{
    struct kept_reason reason = {job->name, !job->incomplete, failure->message};
    struct error err;
    char *entry = kept_add(&job->intake->state, &reason, job->inputs.items[0].spool,
                           job->intake->settings->kept_bytes, &err);
    if (!entry) {
        struct error cause = *failure;
        error_fill(failure, cause.code, "%s (the input could not be kept: %s)", cause.message,
                   err.message);
    }
    return entry;
}

/* Records the verdict and frees the job. An interrupt does not stop it. */
static void conclude(struct job *job, struct error *failure)
{
    struct cancel_token *token = cancel_enter(NULL);
    bool failed = job->result.status == COMMIT_FAILED || job->result.status == COMMIT_UNKNOWN;
    AUTO(free) char *entry = failed && job->keep_if_failed ? keep_input(job, failure) : NULL;
    struct error err;
    if (job->retried && failed)
        update_retried(job, failure);
    else if (job->retried && kept_remove(&job->intake->state, job->retried, &err) < 0)
        log_warning("failed/%s has committed, but is still there: %s", job->retried, err.message);
    result_line_end(job->line, &job->result, failure, failed && !entry ? job->retried : entry);
    job_free(job);
    cancel_enter(token);
}

int job_fail(struct job *job, struct error *reason)
{
    if (reason->code == ETIMEDOUT)
        reason->code = EIO; /* that errno is for unknown outcomes alone */
    if (reason->code == EINTR)
        reason->code = ECANCELED; /* programs repeat a write on EINTR, and ignore it from close */
    job->result.status = COMMIT_FAILED;
    conclude(job, reason);
    return -1;
}

/* Names the file, where it is one of a directory's. */
static int blame(const struct job *job, const struct job_input *input, struct error *err)
{
    return text_equal(input->name, job->name) ? -1 : error_wrap(err, "%s", input->name);
}

int job_decide_role(const struct job *job, struct job_input *input, struct error *err)
{
    if (input->meaning.role != ROLE_UNDECIDED)
        return 0;
    if (document_probe_spool(input->spool, &input->document, err) < 0)
        return blame(job, input, err);
    input->meaning.role = input->document ? ROLE_DOCUMENT : ROLE_ROWS;
    return 0;
}

static int add_rollback(struct transaction *transaction, const struct spool *input,
                        struct error *err)
{
    char text[LIMIT_ROLLBACK_BYTES];
    size_t size = MIN(spool_size(input), LIMIT_ROLLBACK_BYTES);
    if (spool_read(input, 0, text, size, err) < 0)
        return -1;
    struct slice line = slice_trim((struct slice){text, size});
    if (spool_size(input) > LIMIT_ROLLBACK_BYTES || memchr(line.data, '\n', line.size))
        return error_set(err, EINVAL, "rollback takes one line: a snapshot id, a ref or a time");
    return transaction_add_rollback(transaction, line, err);
}

static int add_input(struct transaction *transaction, struct job_input *input, struct error *err)
{
    if (input->meaning.role == ROLE_DOCUMENT)
        return transaction_add_document(transaction, input->document, err);
    if (input->meaning.role == ROLE_ROLLBACK)
        return add_rollback(transaction, input->spool, err);
    transaction_add_rows(transaction, &(struct row_input){.action = input->meaning.action,
                                                          .spool = input->spool,
                                                          .name = path_base_name(input->name),
                                                          .ingest = TAKE(input->ingest),
                                                          .since = input->meaning.since});
    return 0;
}

static const char *job_id(const struct job *job)
{
    return text_starts_with(job->name, ONCE_PREFIX) ? job->name + strlen(ONCE_PREFIX) : NULL;
}

/* Of a job with one input. */
static const char *sole_id(const struct job *job)
{
    return job_id(job) ? job_id(job) : json_string(json_get(job->inputs.items[0].document, "id"));
}

bool job_seems_repeated(const struct job *job)
{
    const char *id = sole_id(job);
    return id && job->base->metadata &&
           id_find(job->base->metadata, MAIN_BRANCH, id, &(struct id_record){0});
}

static bool only_appends(const struct job *job)
{
    const struct job_input *input = &job->inputs.items[0];
    if (job->inputs.count != 1)
        return false;
    if (input->meaning.role == ROLE_DOCUMENT)
        return job->intake->settings->journal && journal_takes_document(input->document);
    return input->meaning.role == ROLE_ROWS && input->meaning.action == ROWS_APPEND;
}

static int prepare(struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->inputs.count; i++)
        if (job_decide_role(job, &job->inputs.items[i], err) < 0)
            return -1;
    if (intake_recover(job->intake, err) < 0)
        return -1;
    if (!job->base)
        job->base = only_appends(job) ? intake_append_base(job->intake, err)
                                      : intake_fresh_base(job->intake, err);
    if (job->base && job->base->read_only_reason)
        return error_set(err, EROFS, "%s", job->base->read_only_reason);
    return job->base ? 0 : -1;
}

static int run_in_journal(struct job *job, struct error *err)
{
    struct job_input *input = &job->inputs.items[0];
    struct journal_append append = {.base = job->base,
                                    .name = job->name,
                                    .writer = job->user,
                                    .id = sole_id(job),
                                    .rows = input->document ? NULL : input->spool,
                                    .ingest = TAKE(input->ingest),
                                    .document = input->document};
    /* Another mount may have freed the id, and a duplicate's rows are not looked at again. */
    if (job_seems_repeated(job))
        intake_refresh(job->intake);
    job->intake->journaled++;
    return journal_append(job->intake->journal, &append, &job->result, err);
}

static int run_in_queue(struct job *job, struct error *err)
{
    job->transaction = transaction_new(job->intake->queue, job->base);
    transaction_describe(job->transaction, job->name, job->user);
    transaction_on_progress(job->transaction, result_line_progress, job->line);
    if (job_id(job))
        transaction_set_id(job->transaction, job_id(job));
    for (size_t i = 0; i < job->inputs.count; i++)
        if (add_input(job->transaction, &job->inputs.items[i], err) < 0)
            return blame(job, &job->inputs.items[i], err);
    /* The records of a table that is gone wait, and must not keep a new one from being made. */
    if (intake_checkpoint(job->intake, err) < 0 && (job->base->metadata || err->code != ENOENT))
        return -1;
    return transaction_commit(job->transaction, &job->result, err);
}

static void settle_later(struct job *job, const struct error *err)
{
    struct intake *intake = job->intake;
    result_line_end(job->line, &job->result, err, NULL);
    if (job->retried)
        update_retried(job, err);
    pthread_mutex_lock(&intake->unsettled_lock);
    VECTOR_PUSH(&intake->unsettled, job);
    pthread_mutex_unlock(&intake->unsettled_lock);
    chore_request(intake->settle, 0);
}

int job_run(struct job *job, struct error *err)
{
    if (prepare(job, err) < 0)
        return job_fail(job, err);
    bool journaled = job->intake->settings->journal && job->base->metadata && only_appends(job);
    int result = journaled ? run_in_journal(job, err) : run_in_queue(job, err);
    if (result < 0 && job->result.status != COMMIT_UNKNOWN)
        return job_fail(job, err);
    if (result < 0 && job->transaction)
        settle_later(job, err);
    else
        conclude(job, err);
    return result;
}

/* Ends the job if its outcome is known now. */
static bool try_to_settle(struct job *job)
{
    struct error err;
    error_fill(&err, EIO, "the commit did not reach the table");
    transaction_settle(job->transaction, &job->result, &err);
    if (job->result.status == COMMIT_UNKNOWN)
        return false;
    if (job->result.status == COMMIT_FAILED)
        log_failure(job->name, &err);
    conclude(job, &err);
    return true;
}

bool job_settle_unknown(void *context)
{
    struct intake *intake = context;
    HOLD(&intake->unsettled_lock);
    for (size_t i = 0; i < intake->unsettled.count && !cancel_requested();) {
        struct job *job = intake->unsettled.items[i];
        pthread_mutex_unlock(&intake->unsettled_lock);
        bool settled = try_to_settle(job);
        pthread_mutex_lock(&intake->unsettled_lock);
        if (settled)
            intake->unsettled.items[i] = intake->unsettled.items[--intake->unsettled.count];
        else
            i++;
    }
    return intake->unsettled.count > 0;
}

void job_give_up_unknown(struct intake *intake)
{
    for (size_t i = 0; i < intake->unsettled.count; i++) {
        struct job *job = intake->unsettled.items[i];
        if (try_to_settle(job))
            continue;
        struct error err;
        error_fill(&err, ETIMEDOUT,
                   "the outcome was still unknown when the mount ended: "
                   "look for it in the table's log before you retry");
        log_failure(job->name, &err);
        conclude(job, &err);
    }
    free(intake->unsettled.items);
}
