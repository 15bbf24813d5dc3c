#include "fs/commit/submission.h"

#include "base/limits.h"
#include "fs/commit/reservation.h"
#include "fs/commit/stream.h"
#include "fs/proc/program.h"
#include "txn/actions/document_probe.h"
#include "txn/arrival.h"

enum phase { PHASE_EMPTY, PHASE_PENDING, PHASE_SUCCEEDED, PHASE_FAILED };

struct submission {
    struct commit_area *area;
    struct address address;
    char *user;
    int64_t pid;
    const struct table_version *base; /* an overwrite's, until the job has it */
    struct spool *spool;
    enum phase phase;
    struct error failure;
    bool ran_in_write; /* and succeeded */
    bool is_held;
    int64_t earlier_bytes; /* of the files before this one */

    /* While pending. */
    struct job *job;
    struct input *input;
    bool in_order; /* every write so far went to the end, so the input can be read as it comes */
    struct document_probe probe;
    struct stream *stream; /* then the spool stays empty */
    int64_t streamed_bytes;
};

static struct quota *quota_of(const struct submission *submission)
{
    return submission->area->quota;
}

struct submission *submission_open(struct commit_area *area, const struct address *address,
                                   const struct author *author, struct error *err)
{
    struct input meaning;
    if (commit_name_parse(address->name, address->strict, &meaning, err) < 0 ||
        quota_take(area->quota, QUOTA_TRANSACTIONS, 1, err) < 0) {
        job_fail(job_begin(area, address, author), err);
        return NULL;
    }
    struct submission *submission = NEW(struct submission);
    submission->area = area;
    submission->address = *address;
    submission->user = author->user ? mem_strdup(author->user) : NULL;
    submission->pid = author->pid;
    submission->spool = spool_new();
    submission->in_order = true;
    if (meaning.action == ROWS_OVERWRITE &&
        !(submission->base = table_writer_fresh_base(area->writer, err))) {
        job_fail(job_begin(area, address, author), err);
        submission_free(submission);
        return NULL;
    }
    return submission;
}

void submission_free(struct submission *submission)
{
    quota_give_back(quota_of(submission), QUOTA_TRANSACTIONS, 1);
    quota_give_back(quota_of(submission), QUOTA_BYTES,
                    submission->earlier_bytes + spool_size(submission->spool));
    if (submission->base)
        table_version_unref(submission->base);
    document_probe_free(&submission->probe);
    spool_unref(submission->spool);
    free(submission->user);
    free(submission);
}

const struct spool *submission_input(const struct submission *submission)
{
    return submission->spool;
}

int64_t submission_size(const struct submission *submission)
{
    return submission->streamed_bytes + spool_size(submission->spool);
}

bool submission_is_pending(const struct submission *submission)
{
    return submission->phase == PHASE_PENDING;
}

bool submission_has_ended(const struct submission *submission)
{
    return submission->phase >= PHASE_SUCCEEDED;
}

int submission_check(const struct submission *submission, struct error *err)
{
    if (submission->phase != PHASE_FAILED)
        return 0;
    *err = submission->failure;
    return -1;
}

/* Notes how the job ended. */
static int end(struct submission *submission, int result, const struct error *err)
{
    submission->phase = result < 0 ? PHASE_FAILED : PHASE_SUCCEEDED;
    if (result < 0)
        submission->failure = *err;
    submission->job = NULL;
    submission->input = NULL;
    return result;
}

static int fail(struct submission *submission, struct error *err)
{
    if (submission->stream)
        stream_commit(submission->stream, STREAM_IS_CUT, &(struct error){0});
    bool is_in_doubt =
        submission->stream && stream_total(submission->stream)->status == COMMIT_UNKNOWN;
    stream_free(TAKE(submission->stream));
    if (is_in_doubt)
        job_drop_in_doubt(submission->job, err);
    else
        job_fail(submission->job, err);
    return end(submission, -1, err);
}

static void begin_job(struct submission *submission, struct sender sender)
{
    struct author author = {submission->pid, submission->user, sender.thread, sender.uid};
    submission->phase = PHASE_PENDING;
    submission->job = job_begin(submission->area, &submission->address, &author);
    submission->job->close_is_unheard = sender.ignores_close || program_is_shell(sender.thread);
    submission->job->base = TAKE(submission->base);
}

static int add_input(struct submission *submission, struct error *err)
{
    submission->input =
        job_add_input(submission->job, submission->address.name, submission->spool, err);
    return submission->input ? 0 : -1;
}

static int begin(struct submission *submission, struct sender sender, struct error *err)
{
    begin_job(submission, sender);
    return add_input(submission, err);
}

struct result_line *submission_hold(struct submission *submission, const struct address *address)
{
    submission->address = *address;
    submission->is_held = true;
    begin_job(submission, (struct sender){0});
    return result_line_ref(submission->job->line);
}

int submission_prepare(struct submission *submission, struct error *err)
{
    struct job *job = submission->job;
    if (add_input(submission, err) < 0 ||
        (submission->input->action == ROWS_OVERWRITE && !job->base &&
         !(job->base = table_writer_fresh_base(job->area->writer, err))))
        return fail(submission, err);
    return 0;
}

static int feed_ingest(void *ingest, struct slice bytes, struct error *err)
{
    return ingest_feed(ingest, bytes, err);
}

/* The input has just turned out to be rows. */
static int check_target(struct submission *submission, struct error *err)
{
    struct job *job = submission->job;
    struct input *input = submission->input;
    if (!job->base)
        job->base = job_only_appends(job) ? table_writer_append_base(job->area->writer, err)
                                          : table_writer_fresh_base(job->area->writer, err);
    if (!job->base || job_gather_options(job, err) < 0)
        return -1;
    return arrival_check_target(job->base, input, &job->in_force, err);
}

static int begin_rows(struct submission *submission, struct error *err)
{
    struct job *job = submission->job;
    struct input *input = submission->input;
    if (check_target(submission, err) < 0)
        return -1;
    /* A repeat needs no data files, and need not fit today's schema. */
    if (!job_seems_repeated(job))
        arrival_follow(job->base, input, &job->in_force);
    return 0;
}

static int follow_rows(struct submission *submission, struct slice bytes, struct error *err)
{
    struct input *input = submission->input;
    size_t size = spool_size(input->spool);
    bool decided_now = size == bytes.size || submission->probe.text.size;
    document_probe_free(&submission->probe);
    if (decided_now && begin_rows(submission, err) < 0)
        return -1;
    if (!submission->job->base->metadata)
        return arrival_check_start(input, decided_now ? size : bytes.size,
                                   &submission->job->in_force, err);
    if (!input->ingest)
        return 0;
    if (size == bytes.size)
        return ingest_feed(input->ingest, bytes, err);
    return spool_send(input->spool, (struct sink){feed_ingest, input->ingest}, err);
}

/* Reads the bytes that were just appended. 1 if they complete a document or a rollback line. */
static int follow(struct submission *submission, struct slice bytes, struct error *err)
{
    struct input *input = submission->input;
    if (input->role == ROLE_ROLLBACK)
        return memchr(bytes.data, '\n', bytes.size) ||
               spool_size(input->spool) > LIMIT_ROLLBACK_BYTES;
    if (input->role == ROLE_UNDECIDED) {
        if (document_probe_feed(&submission->probe, bytes, err) < 0)
            return -1;
        if (submission->probe.verdict == PROBE_UNDECIDED)
            return 0;
        if (document_probe_finish(&submission->probe, &input->document, err) < 0)
            return -1;
        input->role = input->document ? ROLE_DOCUMENT : ROLE_ROWS;
    }
    return input->document ? 1 : follow_rows(submission, bytes, err);
}

/* The bytes read so far may no longer be the input: all is decided anew at the close. */
static int stop_following(struct submission *submission, struct error *err)
{
    struct input *input = submission->input;
    submission->in_order = false;
    if (input->ingest)
        ingest_free(TAKE(input->ingest));
    json_free(TAKE(input->document));
    return commit_name_parse(submission->address.name, submission->address.strict, input, err);
}

/* As follow. */
static int take_bytes(struct submission *submission, int64_t offset, struct slice bytes,
                      struct error *err)
{
    if (offset != spool_size(submission->spool) && stop_following(submission, err) < 0)
        return -1;
    struct ingest *ingest = submission->input->ingest;
    if (ingest)
        return quota_append(quota_of(submission), submission->spool, bytes,
                            (struct sink){feed_ingest, ingest}, err);
    if (quota_write(quota_of(submission), submission->spool, offset, bytes, err) < 0)
        return -1;
    return submission->in_order ? follow(submission, bytes, err) : 0;
}

static int refuse_change(const struct submission *submission, struct error *err)
{
    if (submission_check(submission, err) < 0)
        return -1;
    return error_set(err, EINVAL,
                     "this transaction has committed; open the name again for another");
}

static bool is_stream(const struct submission *submission)
{
    return json_get(submission->address.options, "every") &&
           submission->input->role != ROLE_ROLLBACK;
}

static int write_to_stream(struct submission *submission, int64_t offset, struct slice bytes,
                           struct error *err)
{
    if (offset != submission->streamed_bytes)
        return error_set(err, EINVAL, "a stream can only be added to");
    submission->input->role = ROLE_ROWS;
    if (!submission->stream && (check_target(submission, err) < 0 ||
                                !(submission->stream = stream_new(submission->job, err))))
        return -1;
    if (reservation_extend(submission->job, err) < 0 ||
        stream_write(submission->stream, bytes, err) < 0)
        return -1;
    submission->streamed_bytes += (int64_t)bytes.size;
    return 0;
}

static int close_stream(struct submission *submission, struct error *err)
{
    if (stream_commit(submission->stream, STREAM_IS_COMPLETE, err) < 0)
        return fail(submission, err);
    submission->job->result = *stream_total(submission->stream);
    submission->job->result.details = json_copy(submission->job->result.details);
    stream_free(TAKE(submission->stream));
    job_drop(submission->job);
    return end(submission, 0, err);
}

int submission_sync(struct submission *submission, struct error *err)
{
    if (submission->stream && stream_commit(submission->stream, STREAM_GOES_ON, err) < 0)
        return fail(submission, err);
    return submission_check(submission, err);
}

int submission_write(struct submission *submission, struct sender sender, int64_t offset,
                     struct slice bytes, struct error *err)
{
    /* The line end after a document may come in a write of its own. */
    if (!bytes.size || (submission->ran_in_write && !slice_trim(bytes).size))
        return 0;
    if (submission_has_ended(submission))
        return refuse_change(submission, err);
    if (submission->phase == PHASE_EMPTY && begin(submission, sender, err) < 0)
        return fail(submission, err);
    if (is_stream(submission))
        return write_to_stream(submission, offset, bytes, err) < 0 ? fail(submission, err) : 0;
    int complete = take_bytes(submission, offset, bytes, err);
    if (complete > 0 && submission->is_held)
        complete = stop_following(submission, err);
    if (complete < 0 || (!complete && reservation_extend(submission->job, err) < 0))
        return fail(submission, err);
    if (!complete)
        return 0;
    submission->ran_in_write = job_run(submission->job, err) == 0;
    return end(submission, submission->ran_in_write ? 0 : -1, err);
}

int submission_resize(struct submission *submission, int64_t size, struct error *err)
{
    if (size == spool_size(submission->spool))
        return submission_check(submission, err);
    if (submission_has_ended(submission))
        return refuse_change(submission, err);
    if (json_get(submission->address.options, "every"))
        return error_set(err, EINVAL, "a stream can only be added to");
    if ((submission->phase == PHASE_EMPTY && begin(submission, (struct sender){0}, err) < 0) ||
        stop_following(submission, err) < 0 ||
        quota_resize(quota_of(submission), submission->spool, size, err) < 0)
        return fail(submission, err);
    return 0;
}

int submission_next_file(struct submission *submission, const char *name, struct error *err)
{
    if (submission_has_ended(submission))
        return refuse_change(submission, err);
    if (submission->input->role == ROLE_ROLLBACK || submission->stream) {
        error_fill(err, EINVAL, "%s takes one input, not several files",
                   submission->stream ? "every=" : "rollback");
        return fail(submission, err);
    }
    submission->earlier_bytes += spool_size(submission->spool);
    spool_unref(submission->spool);
    submission->spool = spool_new();
    submission->in_order = false;
    if (add_input(submission, err) < 0)
        return fail(submission, err);
    mem_replace_text(&submission->input->name, name);
    if (submission->input->action == ROWS_OVERWRITE)
        submission->input->action = ROWS_APPEND; /* only the first replaces anything */
    return 0;
}

int submission_close(struct submission *submission, struct error *err)
{
    if (!submission_is_pending(submission))
        return submission_check(submission, err);
    if (submission->stream)
        return close_stream(submission, err);
    if (!spool_size(submission->spool) && !submission->earlier_bytes) {
        job_drop(submission->job);
        return end(submission, 0, err);
    }
    submission->job->keep_if_failed = submission->job->inputs.count == 1;
    return end(submission, job_run(submission->job, err), err);
}

void submission_abandon(struct submission *submission, const struct error *reason, bool keep)
{
    struct error failure = *reason;
    if (submission_is_pending(submission)) {
        if (!keep && !submission->is_held)
            stream_free(TAKE(submission->stream));
        int64_t size = spool_size(submission->spool);
        submission->job->keep_if_failed = keep && size && size <= LIMIT_INCOMPLETE_BYTES;
        submission->job->incomplete = true;
        fail(submission, &failure);
    } else if (!submission_has_ended(submission)) {
        end(submission, -1, &failure);
    }
}
