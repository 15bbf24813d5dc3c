#include "table_writer/table_writer.h"

#include "base/clock.h"
#include "base/lock.h"

#define REFRESH_PATIENCE_MS 250

/* Nobody reports its failure, as the checkpoints do that for a store that is down. */
static int refresh_table(void *context, struct error *err)
{
    struct table_writer *writer = context;
    int64_t began_ms = clock_monotonic_ms();
    AUTO(table_version_unref)
    const struct table_version *version = table_reload(writer->table, err);
    if (!version)
        return -1;
    writer->refreshed_ms = MAX(writer->refreshed_ms, began_ms);
    return 0;
}

struct table_writer *table_writer_new(struct table *table, const struct writer_settings *settings,
                                      rejection_listener *on_rejection, void *context)
{
    struct table_writer *writer = NEW(struct table_writer);
    *writer = (struct table_writer){.table = table,
                                    .settings = settings,
                                    .queue = commit_queue_new(table, settings->timeout_ms),
                                    .on_rejection = on_rejection,
                                    .context = context,
                                    .journal_lock = PTHREAD_MUTEX_INITIALIZER,
                                    .refresh = background_job_new(refresh_table, writer, FOREVER),
                                    .refreshed_ms = clock_monotonic_ms() - settings->refresh_ms};
    state_folder_init(&writer->state, settings->state_dir, catalog_identity(table_catalog(table)),
                      table_name(table));
    return writer;
}

void table_writer_free(struct table_writer *writer)
{
    background_job_cancel(writer->refresh);
    background_job_free(writer->refresh);
    if (writer->journal)
        journal_close(writer->journal);
    commit_queue_free(writer->queue);
    state_folder_free(&writer->state);
    pthread_mutex_destroy(&writer->journal_lock);
    free(writer);
}

static int keep_rejected_record(void *context, const char *name, const struct json *options,
                                struct spool *input, const struct error *reason, struct error *err)
{
    struct table_writer *writer = context;
    struct kept_reason why = {.name = name ? name : "append",
                              .complete = true,
                              .error = reason->message,
                              .options = options};
    AUTO(free)
    char *entry = kept_add(&writer->state, &why, input, writer->settings->kept_bytes, err);
    if (!entry)
        return -1;
    writer->on_rejection(writer->context, why.name, reason, entry);
    return 0;
}

static int open_journal(struct table_writer *writer, struct error *err)
{
    struct journal_options options = {.directory = writer->state.journal,
                                      .checkpoint_ms = writer->settings->checkpoint_ms,
                                      .reject = keep_rejected_record,
                                      .context = writer};
    if (state_folder_create(&writer->state, err) < 0)
        return -1;
    struct journal *journal = journal_open(writer->table, writer->queue, &options, err);
    writer->journal = journal;
    return journal ? 0 : -1;
}

int table_writer_recover(struct table_writer *writer, struct error *err)
{
    if (writer->journal_looked_for)
        return 0;
    HOLD(&writer->journal_lock);
    if (!writer->journal_looked_for &&
        (writer->settings->journal || state_folder_has_journal(&writer->state)) &&
        open_journal(writer, err) < 0)
        return error_wrap(err, "cannot open the journal");
    writer->journal_looked_for = true;
    return 0;
}

int table_writer_checkpoint(struct table_writer *writer, struct error *err)
{
    if (table_writer_recover(writer, err) < 0)
        return -1;
    if (!writer->journal || journal_checkpoint(writer->journal, err) == 0)
        return 0;
    if (err->code == ETIMEDOUT)
        err->code = EIO; /* what waited for the checkpoint certainly did not commit */
    return error_wrap(err, "cannot publish the journal first");
}

bool table_writer_has_records(struct table_writer *writer)
{
    return writer->journal && !journal_is_empty(writer->journal);
}

void table_writer_refresh(struct table_writer *writer)
{
    background_job_run(writer->refresh, REFRESH_PATIENCE_MS, &(struct error){0});
    writer->refreshed_ms = clock_monotonic_ms();
}

/* An append has the next refresh begin before it is due, so a steady writer never waits for one. */
static void keep_fresh(struct table_writer *writer)
{
    int64_t refresh_ms = writer->settings->refresh_ms;
    int64_t left_ms = writer->refreshed_ms + refresh_ms - clock_monotonic_ms();
    int64_t lead_ms = MIN(REFRESH_PATIENCE_MS, refresh_ms / 2);
    if (left_ms <= 0)
        table_writer_refresh(writer);
    else if (left_ms <= lead_ms)
        background_job_hurry(writer->refresh);
    else
        background_job_schedule(writer->refresh, left_ms - lead_ms);
}

const struct table_version *table_writer_append_base(struct table_writer *writer, struct error *err)
{
    if (writer->settings->journal) {
        keep_fresh(writer);
        AUTO(table_version_unref) const struct table_version *known = table_known(writer->table);
        if (known && known->metadata)
            return TAKE(known);
    }
    return table_commit_base(writer->table, err);
}

const struct table_version *table_writer_fresh_base(struct table_writer *writer, struct error *err)
{
    if (table_writer_checkpoint(writer, err) < 0)
        return NULL;
    const struct table_version *version = table_reload(writer->table, err);
    return version || err->code != ENOENT ? version : table_commit_base(writer->table, err);
}
