#include "fs/commit/stream.h"

#include "base/cancel.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "txn/pieces.h"

struct stream {
    const struct job *job;
    struct background_job *commits;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t taken;
    struct pieces *pieces;
    struct error *failure; /* that ended it, or NULL */
    struct commit_result total;
};

static int check_options(const struct transaction_options *options, struct error *err)
{
    if (options->id || options->expected.is_set)
        return error_set(err, EINVAL, "a stream makes many commits, so every= cannot go with %s",
                         options->id ? "an id" : "expect-snapshot");
    return 0;
}

/* With the lock held. NULL if no row waits. */
static struct job *take_piece(struct stream *stream, struct error *err)
{
    const struct job *whole = stream->job;
    AUTO(json_free)
    struct json *options = whole->options ? json_copy(whole->options) : json_new_object();
    AUTO(spool_unref) struct spool *rows = NULL;
    if (pieces_take(stream->pieces, &rows, options, err) < 0 && !stream->failure) {
        stream->failure = NEW(struct error);
        *stream->failure = *err;
    }
    pthread_cond_broadcast(&stream->taken);
    return rows ? job_begin_piece(whole, options, rows) : NULL;
}

static void add_to_total(struct commit_result *total, const struct commit_result *piece)
{
    total->status = piece->status;
    total->snapshot = piece->snapshot == NO_SNAPSHOT ? total->snapshot : piece->snapshot;
    total->rows += piece->rows;
    total->attempts += piece->attempts;
    JSON_EACH (member, piece->details) {
        int64_t count, earlier = 0;
        json_int64(json_get(total->details, json_key(member)), &earlier);
        json_set(total->details, json_key(member),
                 json_int64(member, &count) ? json_new_int(earlier + count) : json_copy(member));
    }
}

/* With the lock held. The rows that came meanwhile are kept behind those that failed. */
static void end_after_failure(struct stream *stream, const struct error *cause)
{
    struct error err;
    pieces_end(stream->pieces, false, &err);
    struct job *rest = take_piece(stream, &err);
    free(stream->failure);
    stream->failure = NEW(struct error);
    *stream->failure = *cause;
    error_prepend(stream->failure, "the stream has ended");
    err = *stream->failure;
    log_failure(stream->job->area->table->path, &err);
    if (rest)
        job_fail(rest, &err);
}

static int commit_piece(void *context, struct error *err)
{
    struct stream *stream = context;
    pthread_mutex_lock(&stream->lock);
    struct job *piece = stream->failure ? NULL : take_piece(stream, err);
    pthread_mutex_unlock(&stream->lock);
    if (!piece)
        return 0;
    struct result_line *line = result_line_ref(piece->line);
    int result = job_run(piece, err);
    struct commit_result outcome = result_line_outcome(line);
    result_line_unref(line);
    mounted_table_touch(stream->job->area->table);

    HOLD(&stream->lock);
    add_to_total(&stream->total, &outcome);
    json_free(outcome.details);
    if (result < 0)
        end_after_failure(stream, err);
    return 0;
}

struct stream *stream_new(const struct job *job, struct error *err)
{
    if (check_options(&job->in_force, err) < 0)
        return NULL;
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .job = job,
        .commits = background_job_new(commit_piece, stream, FOREVER),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .taken = PTHREAD_COND_INITIALIZER,
        .pieces = pieces_new(job->base, &job->inputs.items[0], &job->in_force),
        .total = {.status = COMMIT_COMMITTED,
                  .snapshot = NO_SNAPSHOT,
                  .details = json_new_object()},
    };
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    background_job_free(stream->commits);
    pieces_free(stream->pieces);
    json_free(stream->total.details);
    free(stream->failure);
    pthread_mutex_destroy(&stream->lock);
    pthread_cond_destroy(&stream->taken);
    free(stream);
}

static int check(const struct stream *stream, struct error *err)
{
    if (!stream->failure)
        return 0;
    *err = *stream->failure;
    return -1;
}

int stream_write(struct stream *stream, struct slice bytes, struct error *err)
{
    HOLD(&stream->lock);
    while (!stream->failure && pieces_waiting(stream->pieces) >= LIMIT_PIECE_BYTES) {
        background_job_schedule(stream->commits, 0);
        lock_wait_ms(&stream->taken, &stream->lock, CANCEL_POLL_MS);
        if (cancel_check(err) < 0)
            return -1;
    }
    if (check(stream, err) < 0 || pieces_feed(stream->pieces, bytes, err) < 0)
        return -1;
    background_job_schedule(stream->commits, stream->job->in_force.every_ms);
    return 0;
}

int stream_commit(struct stream *stream, enum stream_end end, struct error *err)
{
    pthread_mutex_lock(&stream->lock);
    struct error ending;
    bool ends_well = end == STREAM_GOES_ON || stream->failure ||
                     pieces_end(stream->pieces, end == STREAM_IS_COMPLETE, &ending) == 0;
    pthread_mutex_unlock(&stream->lock);

    struct cancel_token *token = cancel_enter(NULL);
    int result = background_job_run(stream->commits, FOREVER, err);
    cancel_enter(token);
    HOLD(&stream->lock);
    if (result < 0 || check(stream, err) < 0)
        return -1;
    if (!ends_well)
        *err = ending;
    return ends_well ? 0 : -1;
}

const struct commit_result *stream_total(const struct stream *stream)
{
    return &stream->total;
}
