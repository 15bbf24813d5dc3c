#include "fs/commit/results.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/lock.h"

struct result_line {
    TAILQ_ENTRY(result_line) link;
    struct results *results;
    struct refcount refs;
    char *name, *progress, *error, *kept;
    struct json *options;
    int64_t pid, began_ms;
    struct commit_result result;
};

struct results {
    pthread_mutex_t lock; /* also for the lines */
    TAILQ_HEAD(, result_line) lines;
    size_t finished;
};

static const char *const status_names[] = {
    [COMMIT_PENDING] = "running",     [COMMIT_COMMITTED] = "committed",
    [COMMIT_JOURNALED] = "journaled", [COMMIT_DUPLICATE] = "duplicate",
    [COMMIT_FAILED] = "failed",       [COMMIT_UNKNOWN] = "unknown",
};

struct results *results_new(void)
{
    struct results *results = NEW(struct results);
    pthread_mutex_init(&results->lock, NULL);
    TAILQ_INIT(&results->lines);
    return results;
}

struct result_line *result_line_ref(struct result_line *line)
{
    refcount_add(&line->refs);
    return line;
}

void result_line_unref(struct result_line *line)
{
    if (!line || !refcount_drop(&line->refs))
        return;
    free(line->name);
    free(line->progress);
    free(line->error);
    free(line->kept);
    json_free(line->options);
    json_free(line->result.details);
    free(line);
}

static void remove_line(struct results *results, struct result_line *line)
{
    TAILQ_REMOVE(&results->lines, line, link);
    result_line_unref(line);
}

void results_free(struct results *results)
{
    while (!TAILQ_EMPTY(&results->lines))
        remove_line(results, TAILQ_FIRST(&results->lines));
    pthread_mutex_destroy(&results->lock);
    free(results);
}

struct result_line *results_begin(struct results *results, const char *name,
                                  const struct json *options, int64_t pid)
{
    struct result_line *line = NEW(struct result_line);
    *line = (struct result_line){.results = results,
                                 .name = mem_strdup(name),
                                 .options = json_first(options) ? json_copy(options) : NULL,
                                 .pid = pid,
                                 .began_ms = clock_now_ms(),
                                 .result.snapshot = NO_SNAPSHOT};
    HOLD(&results->lock);
    TAILQ_INSERT_TAIL(&results->lines, line, link);
    return line;
}

void result_line_progress(void *line, const char *progress)
{
    struct result_line *own = line;
    HOLD(&own->results->lock);
    mem_replace_text(&own->progress, progress);
}

static bool is_finished(const struct result_line *line)
{
    return line->result.status != COMMIT_PENDING && line->result.status != COMMIT_UNKNOWN;
}

/* Spares `newest`, so that a transaction that began long ago is still seen to end. */
static void forget_oldest(struct results *results, const struct result_line *newest)
{
    struct result_line *line = TAILQ_FIRST(&results->lines);
    while (line == newest || !is_finished(line))
        line = TAILQ_NEXT(line, link);
    remove_line(results, line);
    results->finished--;
}

static struct commit_result copy_result(const struct commit_result *result)
{
    struct commit_result copy = *result;
    copy.details = result->details ? json_copy(result->details) : NULL;
    return copy;
}

void result_line_end(struct result_line *line, const struct commit_result *result,
                     const struct error *failure, const char *kept)
{
    struct results *results = line->results;
    HOLD(&results->lock);
    bool was_finished = is_finished(line);
    json_free(line->result.details);
    line->result = copy_result(result);
    bool went_wrong = result->status == COMMIT_FAILED || result->status == COMMIT_UNKNOWN;
    mem_replace_text(&line->error, went_wrong ? failure->message : NULL);
    mem_replace_text(&line->kept, kept);
    mem_replace_text(&line->progress, NULL);
    if (!was_finished && is_finished(line) && ++results->finished > RESULTS_REMEMBERED)
        forget_oldest(results, line);
}

struct commit_result result_line_outcome(struct result_line *line)
{
    HOLD(&line->results->lock);
    return copy_result(&line->result);
}

void result_line_drop(struct result_line *line, const struct commit_result *result)
{
    HOLD(&line->results->lock);
    line->result = copy_result(result);
    remove_line(line->results, line);
}

static void set_if_any(struct json *object, const char *key, const char *text)
{
    if (text)
        json_set_string(object, key, text);
}

static void write_line(const struct result_line *line, struct buffer *out)
{
    const struct commit_result *result = &line->result;
    AUTO(json_free) struct json *object = json_new_object();
    SCOPED(buffer_free) struct buffer time = {0};
    time_format(&time, line->began_ms);
    json_set_string(object, "name", line->name);
    json_set_int(object, "pid", line->pid);
    json_set_string(object, "status", status_names[result->status]);
    json_set(object, "snapshot-id",
             result->snapshot == NO_SNAPSHOT ? json_new_null()
                                             : snapshot_id_to_json(result->snapshot));
    json_set_int(object, "rows", result->rows);
    json_set_int(object, "attempts", result->attempts);
    json_set_string(object, "time", buffer_text(&time));
    if (line->options)
        json_set(object, "options", json_copy(line->options));
    set_if_any(object, "progress", line->progress);
    set_if_any(object, "error", line->error);
    set_if_any(object, "kept", line->kept);
    JSON_EACH (member, result->details)
        json_set(object, json_key(member), json_copy(member));
    json_write(out, object, JSON_COMPACT);
    buffer_add_char(out, '\n');
}

int64_t result_line_pid(const struct result_line *line)
{
    return line->pid;
}

void result_line_write(struct result_line *line, struct buffer *out)
{
    HOLD(&line->results->lock);
    write_line(line, out);
}

void results_write(struct results *results, struct buffer *out)
{
    HOLD(&results->lock);
    for (struct result_line *line = TAILQ_FIRST(&results->lines); line;
         line = TAILQ_NEXT(line, link))
        write_line(line, out);
}
