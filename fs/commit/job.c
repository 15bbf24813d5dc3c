#include "fs/commit/job.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "fs/commit/reservation.h"
#include "fs/commit/table_life.h"
#include "fs/proc/proc.h"
#include "txn/actions/document_probe.h"
#include "txn/draft/reading.h"
#include "txn/draft/warning.h"

struct job *job_begin(struct commit_area *area, const struct address *address,
                      const struct author *author)
{
    struct job *job = NEW(struct job);
    job->area = area;
    job->name = mem_strdup(address->name);
    job->options = address->options ? json_copy(address->options) : NULL;
    job->strict = address->strict;
    job->user = author->user ? mem_strdup(author->user) : NULL;
    job->line = results_begin(area->results, job->name, job->options, author->pid);
    job->bad_rows = (struct bad_row_entries){.writer = area->writer, .options = job->options};
    job->claim = -1;
    job->terminal =
        area->table->mount->options->quiet ? -1 : terminal_find(author->thread, author->uid);
    job->result.snapshot = NO_SNAPSHOT;
    return job;
}

static void job_free(struct job *job)
{
    if (job->transaction)
        transaction_free(job->transaction);
    for (size_t i = 0; i < job->inputs.count; i++)
        input_free(&job->inputs.items[i]);
    if (job->base)
        table_version_unref(job->base);
    json_free(job->result.details);
    transaction_options_free(&job->in_force);
    json_free(job->options);
    file_close(&job->claim);
    file_close(&job->terminal);
    reservation_release(job);
    free(job->unkept);
    free(job->inputs.items);
    free(job->retried);
    free(job->user);
    free(job->name);
    free(job);
}

void job_drop(struct job *job)
{
    result_line_drop(job->line, &job->result);
    job_free(job);
}

void job_drop_in_doubt(struct job *job, struct error *reason)
{
    reason->code = ETIMEDOUT;
    job->result.status = COMMIT_UNKNOWN;
    result_line_end(job->line, &job->result, reason, NULL);
    job_drop(job);
}

struct input *job_add_input(struct job *job, const char *name, struct spool *spool,
                            struct error *err)
{
    VECTOR_PUSH(&job->inputs, (struct input){.name = mem_strdup(name),
                                             .spool = spool_ref(spool),
                                             .keeper = bad_rows_keeper(&job->bad_rows)});
    struct input *input = &job->inputs.items[job->inputs.count - 1];
    /* The files of a staged directory need no name that says anything. */
    bool strict = job->strict &&
                  (text_equal(name, job->name) || commit_name_parse(name, true, input, err) == 0);
    return commit_name_parse(name, strict, input, err) < 0 ? NULL : input;
}

struct job *job_begin_piece(const struct job *stream, const struct json *options,
                            struct spool *rows)
{
    struct job *job =
        job_begin(stream->area, &(struct address){stream->name, options, stream->strict},
                  &(struct author){.pid = result_line_pid(stream->line), .user = stream->user});
    if (stream->terminal >= 0)
        job->terminal = fcntl(stream->terminal, F_DUPFD_CLOEXEC, 0);
    job->keep_if_failed = job->close_is_unheard = true;
    job_add_input(job, job->name, rows, &(struct error){0}); /* as the stream's name was taken */
    job->inputs.items[0].role = ROLE_ROWS;
    return job;
}

/* A retry that failed leaves its entry, with the new reason. */
static void update_retried(const struct job *job, const struct error *failure)
{
    const struct state_folder *state = &job->area->writer->state;
    struct kept_reason reason;
    struct error err;
    AUTO(json_free) struct json *first = kept_read_reason(state, job->retried, &reason, &err);
    reason.error = failure->message;
    if (!first || kept_write_reason(state, job->retried, &reason, &err) < 0)
        log_failure(job->retried, &err);
}

static void leave_to_area(struct job *job)
{
    struct commit_area *area = job->area;
    file_close(&job->terminal);
    pthread_mutex_lock(&area->unsettled_lock);
    VECTOR_PUSH(&area->unsettled, job);
    pthread_mutex_unlock(&area->unsettled_lock);
    if (area->settle)
        background_job_schedule(area->settle, 0);
}

/* Returns the entry, or NULL after adding to the message why there is none. */
static char *keep_input(struct job *job, struct error *failure)
{
    struct error err, cause = *failure;
    char *entry = reservation_keep_input(job, cause.message, &err);
    if (entry)
        return entry;
    if (reservation_should_wait(job, &err)) {
        job->unkept = NEW(struct error);
        *job->unkept = cause;
        job->area->unkept++;
        result_line_ref(job->line);
    }
    error_fill(failure, cause.code, "%s (the input could not be kept%s: %s)", cause.message,
               job->unkept ? " yet" : "", err.message);
    return NULL;
}

/* Ends the job if its input can be kept now, or if this is the last try. */
static bool try_to_keep(struct job *job, bool is_last_try)
{
    struct error err;
    AUTO(free) char *entry = reservation_keep_input(job, job->unkept->message, &err);
    if (!entry && !is_last_try)
        return false;
    if (entry)
        result_line_end(job->line, &job->result, job->unkept, entry);
    else
        log_warning("%s: a failed input is LOST: %s", job->area->table->path, err.message);
    job->area->unkept--;
    result_line_unref(job->line);
    job_free(job);
    return true;
}

static void warn_of_clock(struct job *job)
{
    struct error err;
    if (job->base && job->base->metadata && metadata_check_clock(job->base->metadata, &err) < 0)
        warning_add(&job->result.details, err.message);
}

static void warn_of_name(struct job *job)
{
    const struct input *input = job->inputs.items;
    if (job->inputs.count != 1 || input->role != ROLE_ROWS || input->action != ROWS_APPEND)
        return;
    AUTO(free) char *warning = commit_name_warning(job->name);
    if (warning)
        warning_add(&job->result.details, warning);
}

/* Records the verdict and frees the job. An interrupt does not stop it. */
static void conclude(struct job *job, struct error *failure)
{
    struct cancel_token *token = cancel_enter(NULL);
    bool failed = job->result.status == COMMIT_FAILED || job->result.status == COMMIT_UNKNOWN;
    AUTO(free) char *aside = bad_rows_conclude(&job->bad_rows, &job->result);
    bool keeps = failed && job->keep_if_failed && !job->in_force.dry_run;
    AUTO(free) char *entry = keeps ? keep_input(job, failure) : NULL;
    if (!failed) {
        warn_of_name(job);
        warn_of_clock(job);
    }
    struct error err;
    if (job->retried && failed)
        update_retried(job, failure);
    else if (job->retried && !json_is_true(json_get(job->result.details, "dry-run")) &&
             kept_remove(&job->area->writer->state, job->retried, &err) < 0)
        log_warning("failed/%s has committed, but is still there: %s", job->retried, err.message);
    result_line_end(job->line, &job->result, failure,
                    entry                    ? entry
                    : failed && job->retried ? job->retried
                                             : aside);
    const char *sentence = failed ? failure->message : warning_of(job->result.details);
    if (sentence && !failed)
        log_warning("%s: %s", job->area->table->path, sentence);
    if (sentence)
        terminal_tell(job->terminal, sentence);
    if (job->unkept)
        leave_to_area(job);
    else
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
static int blame(const struct job *job, const struct input *input, struct error *err)
{
    return text_equal(input->name, job->name) ? -1 : error_wrap(err, "%s", input->name);
}

int job_decide_role(const struct job *job, struct input *input, struct error *err)
{
    if (input->role != ROLE_UNDECIDED)
        return 0;
    if (document_probe_spool(input->spool, &input->document, err) < 0)
        return blame(job, input, err);
    input->role = input->document ? ROLE_DOCUMENT : ROLE_ROWS;
    return 0;
}

/* Those of its directory, and the id that a name under once/ is. */
static struct json *options_of_address(const struct job *job, struct error *err)
{
    struct json *options = job->options ? json_copy(job->options) : json_new_object();
    if (!text_starts_with(job->name, ONCE_PREFIX))
        return options;
    const char *id = job->name + strlen(ONCE_PREFIX);
    const char *other = json_string(json_get(options, "id"));
    if (other && !text_equal(other, id) && !job->retried) {
        error_fill(err, EINVAL, "a name under once/ is the id, so it takes no id= as well");
        json_free(options);
        return NULL;
    }
    json_set_string(options, "id", id);
    return options;
}

static int gather_given_options(const struct job *job, struct transaction_options *out,
                                struct error *err)
{
    AUTO(json_free) struct json *options = options_of_address(job, err);
    if (!options || transaction_options_add(out, options, err) < 0)
        return -1;
    return transaction_options_add_document(out, job->inputs.items[0].document, err);
}

int job_gather_options(struct job *job, struct error *err)
{
    const struct input *input = &job->inputs.items[0];
    if (input->ingest)
        return 0; /* it has them, and points into them */
    transaction_options_free(&job->in_force);
    SCOPED(strings_free) struct strings actions = {0};
    strings_add(&actions, row_action_name(input->action));
    if (gather_given_options(job, &job->in_force, err) < 0 ||
        transaction_options_check_use(&job->in_force, &actions, err) < 0)
        return -1;
    return transaction_options_add_defaults(&job->in_force, job->base->metadata, err);
}

bool job_seems_repeated(const struct job *job)
{
    const struct transaction_options *options = &job->in_force;
    return options->id && job->base->metadata &&
           id_find(job->base->metadata, options->branch ? options->branch : MAIN_BRANCH,
                   options->id, &(struct id_record){0});
}

bool job_only_appends(const struct job *job)
{
    SCOPED(transaction_options_free) struct transaction_options options = {0};
    return job->inputs.count == 1 &&
           (!job->inputs.items[0].document || job->area->writer->settings->journal) &&
           gather_given_options(job, &options, &(struct error){0}) == 0 &&
           journal_takes(&job->inputs.items[0], &options);
}

static int prepare(struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->inputs.count; i++)
        if (job_decide_role(job, &job->inputs.items[i], err) < 0)
            return -1;
    if (table_writer_recover(job->area->writer, err) < 0)
        return -1;
    if (!job->base)
        job->base = job_only_appends(job) ? table_writer_append_base(job->area->writer, err)
                                          : table_writer_fresh_base(job->area->writer, err);
    if (job->base && job->base->read_only_reason)
        return error_set(err, EROFS, "%s", job->base->read_only_reason);
    return job->base ? 0 : -1;
}

static int run_in_journal(struct job *job, struct error *err)
{
    struct journal_append append = {.base = job->base,
                                    .name = job->name,
                                    .writer = job->user,
                                    .options = &job->in_force,
                                    .input = &job->inputs.items[0]};
    /* Another mount may have freed the id, and a duplicate's rows are not looked at again. */
    if (job_seems_repeated(job))
        table_writer_refresh(job->area->writer);
    job->area->journaled++;
    return journal_append(job->area->writer->journal, &append, &job->result, err);
}

static int run_in_queue(struct job *job, struct error *err)
{
    job->transaction = transaction_new(job->area->writer->queue, job->base);
    transaction_describe(job->transaction, job->name, job->user);
    transaction_set_host(job->transaction, area_host(job->area));
    transaction_on_progress(job->transaction, result_line_progress, job->line);
    AUTO(json_free) struct json *options = options_of_address(job, err);
    if (!options || transaction_set_options(job->transaction, options, err) < 0)
        return -1;
    for (size_t i = 0; i < job->inputs.count; i++)
        if (transaction_add_input(job->transaction, &job->inputs.items[i], err) < 0)
            return blame(job, &job->inputs.items[i], err);
    /* The records of a table that is gone wait, and must not keep a new one from being made. */
    if (table_writer_checkpoint(job->area->writer, err) < 0 &&
        (job->base->metadata || err->code != ENOENT))
        return -1;
    return transaction_commit(job->transaction, &job->result, err);
}

static void settle_later(struct job *job, const struct error *err)
{
    result_line_end(job->line, &job->result, err, NULL);
    if (job->retried)
        update_retried(job, err);
    terminal_tell(job->terminal, err->message);
    leave_to_area(job);
}

int job_run(struct job *job, struct error *err)
{
    if (prepare(job, err) < 0)
        return job_fail(job, err);
    bool journaled =
        job->area->writer->settings->journal && job->base->metadata && job_only_appends(job);
    if (journaled && job_gather_options(job, err) < 0)
        return job_fail(job, err);
    journaled =
        journaled && journal_takes(&job->inputs.items[0], &job->in_force) &&
        !reading_may_evolve(&job->inputs.items[0], &job->in_force, job->base->metadata->schema);
    int result = journaled ? run_in_journal(job, err) : run_in_queue(job, err);
    if (result < 0 && job->result.status != COMMIT_UNKNOWN)
        return job_fail(job, err);
    if (result < 0 && job->transaction && transaction_can_settle(job->transaction))
        settle_later(job, err);
    else
        conclude(job, err);
    return result;
}

/* Ends the job if its outcome is known now. */
static bool try_to_settle(struct job *job)
{
    if (job->unkept)
        return try_to_keep(job, false);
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

bool job_any_unknown(struct commit_area *area)
{
    HOLD(&area->unsettled_lock);
    return area->unsettled.count > 0;
}

int job_settle_unknown(void *context, struct error *err)
{
    struct commit_area *area = context;
    HOLD(&area->unsettled_lock);
    for (size_t i = 0; i < area->unsettled.count && !cancel_requested();) {
        struct job *job = area->unsettled.items[i];
        pthread_mutex_unlock(&area->unsettled_lock);
        bool settled = try_to_settle(job);
        pthread_mutex_lock(&area->unsettled_lock);
        if (settled)
            area->unsettled.items[i] = area->unsettled.items[--area->unsettled.count];
        else
            i++;
    }
    return area->unsettled.count ? error_set(err, ETIMEDOUT, "an outcome is unknown") : 0;
}

void job_give_up_unknown(struct commit_area *area)
{
    for (size_t i = 0; i < area->unsettled.count; i++) {
        struct job *job = area->unsettled.items[i];
        if (job->unkept ? try_to_keep(job, true) : try_to_settle(job))
            continue;
        struct error err;
        error_fill(&err, ETIMEDOUT,
                   "the outcome was still unknown when the mount ended: "
                   "look for it in the table's log before you retry");
        log_failure(job->name, &err);
        conclude(job, &err);
    }
    free(area->unsettled.items);
}

int job_run_document(struct commit_area *area, const char *name, const struct json *document,
                     const struct author *author, struct error *err)
{
    struct job *job = job_begin(area, &(struct address){.name = name}, author);
    VECTOR_PUSH(&job->inputs, (struct input){.name = mem_strdup(name),
                                             .role = ROLE_DOCUMENT,
                                             .document = json_copy(document)});
    return job_run(job, err);
}

static struct spool *spool_of_entry(struct commit_area *area, const char *entry, struct error *err)
{
    int fd = kept_open(&area->writer->state, entry, err);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        return spool_of_file(fd, status.st_size);
    if (fd >= 0)
        error_fill_errno(err, "cannot read failed/%s", entry);
    file_close(&fd);
    return NULL;
}

int job_retry(struct commit_area *area, const char *entry, const struct address *to,
              const struct author *author, struct error *err)
{
    SCOPED(file_close) int claim = kept_claim(&area->writer->state, entry, err);
    AUTO(spool_unref) struct spool *input = claim < 0 ? NULL : spool_of_entry(area, entry, err);
    if (!input)
        return -1;
    struct kept_reason first;
    AUTO(json_free)
    struct json *reason = kept_read_reason(&area->writer->state, entry, &first, err);
    if (!reason)
        return error_wrap(err, "its options are not known, so it commits only as a copy");
    if (!to->name && !first.complete)
        return error_set(err, EPERM,
                         "failed/%s may be cut short; to commit it as it is, move it to commit/%s",
                         entry, first.name);
    AUTO(json_free)
    struct json *options = first.options ? json_copy(first.options) : json_new_object();
    JSON_EACH (option, to->options)
        json_set(options, json_key(option), json_copy(option));
    struct address address = {to->name ? to->name : first.name, options,
                              first.strict || (to->name && to->strict)};
    struct job *job = job_begin(area, &address, author);
    job->retried = mem_strdup(entry);
    job->claim = claim;
    claim = -1;
    return job_add_input(job, job->name, input, err) ? job_run(job, err) : job_fail(job, err);
}
