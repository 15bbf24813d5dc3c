#include "txn/intake/private.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/lock.h"

#define REFRESH_PATIENCE_MS 250
#define SETTLE_PATIENCE_MS 2000
#define SETTLE_REPEAT_MS 2000

static bool refresh_table(void *context)
{
    struct intake *intake = context;
    struct error ignored; /* the checkpoints report a store that is down */
    table_version_unref(table_reload(intake->table, &ignored));
    return false;
}

struct intake *intake_new(struct table *table, struct intake_settings *settings)
{
    struct intake *intake = NEW(struct intake);
    intake->table = table;
    intake->settings = settings;
    state_folder_init(&intake->state, settings->state_dir, catalog_identity(table_catalog(table)),
                      table_name(table));
    intake->queue = commit_queue_new(table, settings->timeout_ms);
    intake->results = results_new();
    pthread_mutex_init(&intake->journal_lock, NULL);
    pthread_mutex_init(&intake->unsettled_lock, NULL);
    intake->refresh = chore_new(refresh_table, intake, 0);
    intake->refreshed_ms = clock_monotonic_ms() - settings->refresh_ms;
    intake->settle = chore_new(job_settle_unknown, intake, SETTLE_REPEAT_MS);
    return intake;
}

void intake_free(struct intake *intake)
{
    chore_free(intake->refresh);
    chore_free(intake->settle);
    job_give_up_unknown(intake);
    if (intake->journal)
        journal_close(intake->journal);
    commit_queue_free(intake->queue);
    results_free(intake->results);
    state_folder_free(&intake->state);
    pthread_mutex_destroy(&intake->journal_lock);
    pthread_mutex_destroy(&intake->unsettled_lock);
    free(intake);
}

const struct state_folder *intake_state(const struct intake *intake)
{
    return &intake->state;
}

static int keep_rejected_record(void *context, const char *name, struct spool *input,
                                const struct error *reason, struct error *err)
{
    struct intake *intake = context;
    struct kept_reason why = {name ? name : "append", true, reason->message};
    AUTO(free)
    char *entry = kept_add(&intake->state, &why, input, intake->settings->kept_bytes, err);
    if (!entry)
        return -1;
    struct commit_result result = {.status = COMMIT_FAILED, .snapshot = NO_SNAPSHOT};
    result_line_end(results_begin(intake->results, why.name, 0), &result, reason, entry);
    return 0;
}

static int open_journal(struct intake *intake, struct error *err)
{
    struct journal_options options = {.directory = intake->state.journal,
                                      .checkpoint_ms = intake->settings->checkpoint_ms,
                                      .reject = keep_rejected_record,
                                      .context = intake};
    if (state_folder_create(&intake->state, err) < 0)
        return -1;
    struct journal *journal = journal_open(intake->table, intake->queue, &options, err);
    intake->journal = journal;
    return journal ? 0 : -1;
}

int intake_recover(struct intake *intake, struct error *err)
{
    if (intake->journal_looked_for)
        return 0;
    HOLD(&intake->journal_lock);
    if (!intake->journal_looked_for &&
        (intake->settings->journal || state_folder_has_journal(&intake->state)) &&
        open_journal(intake, err) < 0)
        return error_wrap(err, "cannot open the journal");
    intake->journal_looked_for = true;
    return 0;
}

int intake_checkpoint(struct intake *intake, struct error *err)
{
    if (intake_recover(intake, err) < 0)
        return -1;
    if (!intake->journal || journal_checkpoint(intake->journal, err) == 0)
        return 0;
    if (err->code == ETIMEDOUT)
        err->code = EIO; /* what waited for the checkpoint certainly did not commit */
    return error_wrap(err, "cannot publish the journal first");
}

void intake_before_read(struct intake *intake)
{
    if (intake->journal)
        journal_checkpoint_for_read(intake->journal);
}

static bool has_unsettled(struct intake *intake)
{
    HOLD(&intake->unsettled_lock);
    return intake->unsettled.count > 0;
}

bool intake_is_idle(struct intake *intake)
{
    return !has_unsettled(intake) && (!intake->journal || journal_is_empty(intake->journal));
}

void intake_write_results(struct intake *intake, struct buffer *out)
{
    if (has_unsettled(intake))
        chore_request(intake->settle, SETTLE_PATIENCE_MS);
    results_write(intake->results, out);
}

void intake_refresh(struct intake *intake)
{
    chore_request(intake->refresh, REFRESH_PATIENCE_MS);
    intake->refreshed_ms = clock_monotonic_ms();
}

const struct table_version *intake_append_base(struct intake *intake, struct error *err)
{
    if (intake->settings->journal) {
        if (clock_monotonic_ms() - intake->refreshed_ms >= intake->settings->refresh_ms)
            intake_refresh(intake);
        AUTO(table_version_unref) const struct table_version *known = table_known(intake->table);
        if (known && known->metadata)
            return TAKE(known);
    }
    return table_commit_base(intake->table, err);
}

const struct table_version *intake_fresh_base(struct intake *intake, struct error *err)
{
    if (intake_checkpoint(intake, err) < 0)
        return NULL;
    const struct table_version *version = table_reload(intake->table, err);
    return version || err->code != ENOENT ? version : table_commit_base(intake->table, err);
}

int intake_run_document(struct intake *intake, const char *name, const struct json *document,
                        const struct author *author, struct error *err)
{
    struct job *job = job_begin(intake, name, author);
    VECTOR_PUSH(&job->inputs, (struct job_input){.name = mem_strdup(name),
                                                 .meaning.role = ROLE_DOCUMENT,
                                                 .document = json_copy(document)});
    return job_run(job, err);
}

static struct spool *spool_of_entry(struct intake *intake, const char *entry, struct error *err)
{
    int fd = kept_open(&intake->state, entry, err);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        return spool_of_file(fd, status.st_size);
    if (fd >= 0)
        error_fill_errno(err, "cannot read failed/%s", entry);
    file_close(&fd);
    return NULL;
}

int intake_retry(struct intake *intake, const char *entry, const char *name,
                 const struct author *author, struct error *err)
{
    SCOPED(file_close) int claim = kept_claim(&intake->state, entry, err);
    AUTO(spool_unref) struct spool *input = claim < 0 ? NULL : spool_of_entry(intake, entry, err);
    if (!input)
        return -1;
    struct kept_reason first;
    AUTO(json_free)
    struct json *reason = name ? NULL : kept_read_reason(&intake->state, entry, &first, err);
    if (!name && !reason)
        return -1;
    if (!name && !first.complete)
        return error_set(err, EPERM,
                         "failed/%s may be cut short; to commit it as it is, move it to commit/%s",
                         entry, first.name);
    struct job *job = job_begin(intake, name ? name : first.name, author);
    job->retried = mem_strdup(entry);
    job->claim = claim;
    claim = -1;
    return job_add_input(job, job->name, input, err) ? job_run(job, err) : job_fail(job, err);
}
