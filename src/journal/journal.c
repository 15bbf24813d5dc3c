#include "journal/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/background_job.h"
#include "base/clock.h"
#include "base/directory_lock.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/metrics.h"
#include "journal/checkpoint.h"
#include "journal/claims.h"
#include "journal/entry.h"
#include "txn/draft/reading.h"

#define CHECKPOINT_BYTES (LIMIT_JOURNAL_BYTES / 4)
#define BRIEF_PATIENCE_MS 100 /* with a store that is down */
#define MOST_RETRY_MS 1000
#define RECORD_HEAD_BYTES KIB /* as a rule, at most */
#define REST_AFTER_MS 10000
#define REST_PATIENCE_MS 10000 /* checkpoints that pile up take more descriptors than they free */
#define REMEMBERED_SNAPSHOTS 1024
/* A finished journal's mark stays this long, in case a copy of its segments turns up. */
#define MARK_LIFETIME_S (7 * 24 * 3600)

struct journal {
    struct journal_options options;
    struct claims claims;
    struct checkpoint_target target; /* only for `checkpoints`, as is the next */
    struct strings retired_directories;
    struct background_job *checkpoints;

    pthread_mutex_t lock;                       /* guards all below */
    VECTOR(struct checkpoint_source *) sources; /* oldest first */
    struct wal *own;                            /* the one that this daemon appends to */
    struct strings held_elsewhere;          /* directories that another daemon may yet let go of */
    int64_t records, bytes;                 /* that wait, or are being written */
    int64_t rest_due_ms;                    /* for `own` */
    snapshot_id made[REMEMBERED_SNAPSHOTS]; /* a ring */
    size_t made_count;
    bool closing;
};

static void count_waiting(struct journal *journal, int64_t records, int64_t bytes)
{
    journal->records += records;
    journal->bytes += bytes;
    metrics_add("bergfs_journal_waiting_records", records);
}

static void forget_record(void *context, const struct wal_record *stored)
{
    struct journal *journal = context;
    SCOPED(record_free) struct record record;
    if (record_read(&record, (struct slice){stored->bytes, stored->size}, &(struct error){0}) == 0)
        claims_drop(&journal->claims, &record);
    HOLD(&journal->lock);
    count_waiting(journal, -1, -(int64_t)stored->size);
}

/* Once the table has dropped their marks. */
static void remove_retired_directories(struct journal *journal)
{
    if (journal->target.retired.count)
        return;
    for (size_t i = 0; i < journal->retired_directories.count; i++) {
        directory_lock_remove_file(journal->retired_directories.items[i]);
        rmdir(journal->retired_directories.items[i]);
    }
    strings_free(&journal->retired_directories);
}

/* With the lock held and no record waiting. Only its own journal can get more. */
static void give_back_descriptors(struct journal *journal)
{
    size_t kept = 0;
    for (size_t i = 0; i < journal->sources.count; i++) {
        struct checkpoint_source *source = journal->sources.items[i];
        if (source->wal == journal->own) {
            journal->sources.items[kept++] = source;
        } else {
            wal_close(source->wal);
            free(source);
        }
    }
    journal->sources.count = kept;
    int64_t left_ms = journal->rest_due_ms - clock_monotonic_ms();
    if (journal->own && left_ms <= 0)
        wal_rest(journal->own);
    else if (journal->own)
        background_job_schedule(journal->checkpoints, left_ms);
}

static int checkpoint_sources(void *context, struct error *err)
{
    struct journal *journal = context;
    struct checkpoint_target *target = &journal->target;
    int result = 0;
    HOLD(&journal->lock);
    for (size_t i = 0; result == 0 && journal->records && i < journal->sources.count; i++) {
        struct checkpoint_source *source = journal->sources.items[i];
        pthread_mutex_unlock(&journal->lock);
        result = checkpoint_run(target, source, err);
        remove_retired_directories(journal);
        pthread_mutex_lock(&journal->lock);
    }
    for (size_t i = 0; i < target->made.count; i++)
        journal->made[journal->made_count++ % REMEMBERED_SNAPSHOTS] = target->made.items[i];
    target->made.count = 0;
    if (!journal->records && !journal->closing)
        give_back_descriptors(journal);
    if (result < 0)
        log_warning("journaled appends wait in %s: %s", journal->options.directory, err->message);
    return result;
}

static void add_source(struct journal *journal, struct wal *wal)
{
    struct checkpoint_source *source = NEW(struct checkpoint_source);
    source->wal = wal;
    VECTOR_PUSH(&journal->sources, source);
}

static void claim_recovered(struct journal *journal, const struct wal_record *stored)
{
    SCOPED(record_free) struct record record;
    struct error ignored; /* the checkpoint reports it */
    if (record_read(&record, (struct slice){stored->bytes, stored->size}, &ignored) == 0) {
        claims_take(&journal->claims, NULL, &record, &(struct strings){0}, NULL, &ignored);
        claims_settle(&journal->claims, &record, true);
    }
}

/* Takes over the journals that no daemon holds. Called with the lock held. */
static void adopt(struct journal *journal)
{
    struct wals adopted = {0};
    wal_adopt_all(&journal->held_elsewhere, &adopted);
    for (size_t i = 0; i < adopted.count; i++) {
        struct wal_records stored = {0};
        wal_list(adopted.items[i], &stored);
        for (size_t k = 0; k < stored.count; k++) {
            count_waiting(journal, 1, (int64_t)stored.items[k]->size);
            claim_recovered(journal, stored.items[k]);
        }
        free(stored.items);
        add_source(journal, adopted.items[i]);
        background_job_hurry(journal->checkpoints);
    }
    free(adopted.items);
}

/* Called with the lock held, which it drops meanwhile. */
static int await_checkpoint(struct journal *journal, bool unless_failing, struct error *err)
{
    if (!journal->records)
        return 0;
    pthread_mutex_unlock(&journal->lock);
    bool briefly = unless_failing && background_job_is_failing(journal->checkpoints);
    int result =
        background_job_run(journal->checkpoints, briefly ? BRIEF_PATIENCE_MS : FOREVER, err);
    pthread_mutex_lock(&journal->lock);
    return journal->records ? result : 0;
}

int journal_checkpoint(struct journal *journal, struct error *err)
{
    HOLD(&journal->lock);
    adopt(journal);
    return await_checkpoint(journal, false, err);
}

void journal_checkpoint_for_read(struct journal *journal)
{
    HOLD(&journal->lock);
    adopt(journal);
    await_checkpoint(journal, true, &(struct error){0}); /* else the last published state shows */
}

bool journal_is_awake(struct journal *journal)
{
    HOLD(&journal->lock);
    return journal->records || (journal->own && !wal_is_resting(journal->own));
}

void journal_rest(struct journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    journal->rest_due_ms = 0;
    pthread_mutex_unlock(&journal->lock);
    if (!background_job_is_failing(journal->checkpoints))
        background_job_run(journal->checkpoints, REST_PATIENCE_MS, &(struct error){0});
}

bool journal_is_empty(struct journal *journal)
{
    HOLD(&journal->lock);
    return journal->records == 0;
}

bool journal_made_snapshot(struct journal *journal, const struct snapshot *snapshot)
{
    HOLD(&journal->lock);
    for (size_t i = 0; i < MIN(journal->made_count, REMEMBERED_SNAPSHOTS); i++)
        if (journal->made[i] == snapshot->id)
            return true;
    return false;
}

/* Called with the lock held, which it drops meanwhile. */
static int await_room(struct journal *journal, int64_t size, struct error *err)
{
    while (journal->records && journal->bytes + size > LIMIT_JOURNAL_BYTES) {
        if (await_checkpoint(journal, true, err) == 0)
            continue;
        if (err->code != EINTR)
            error_fill(err, ENOSPC,
                       "the journal holds its limit of %d MiB and cannot be published: %s",
                       (int)(LIMIT_JOURNAL_BYTES / MIB), err->message);
        return -1;
    }
    return 0;
}

int journal_await_room(struct journal *journal, int64_t input_bytes, struct error *err)
{
    HOLD(&journal->lock);
    return await_room(journal, MIN(input_bytes, MIB) + RECORD_HEAD_BYTES, err);
}

/* Counts a record as waiting, and returns the journal to write it to. */
static struct wal *admit(struct journal *journal, const char *table_uuid, int64_t size,
                         struct error *err)
{
    HOLD(&journal->lock);
    if (await_room(journal, size, err) < 0)
        return NULL;
    journal->rest_due_ms = clock_monotonic_ms() + REST_AFTER_MS;
    if (!journal->own || strcmp(wal_identity(journal->own)->table_uuid, table_uuid) != 0 ||
        !wal_wake(journal->own)) {
        if (!(journal->own = wal_create(journal->options.directory, table_uuid, err)))
            return NULL;
        add_source(journal, journal->own);
    }
    count_waiting(journal, 1, size);
    return journal->own;
}

static int write_record(struct journal *journal, const struct record *record,
                        const char *table_uuid, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    record_write(&bytes, record);
    struct wal *wal = admit(journal, table_uuid, (int64_t)bytes.size, err);
    if (!wal)
        return -1;
    int result = wal_append(wal, buffer_slice(&bytes), err);

    HOLD(&journal->lock);
    if (result < 0) {
        count_waiting(journal, -1, -(int64_t)bytes.size);
        background_job_schedule(journal->checkpoints, REST_AFTER_MS);
        return -1;
    }
    metrics_add("bergfs_journal_appends_total", 1);
    background_job_schedule(journal->checkpoints, journal->options.checkpoint_ms);
    if (journal->bytes >= CHECKPOINT_BYTES)
        background_job_hurry(journal->checkpoints);
    return 0;
}

/* As claims_take. The id comes first: a repeat's files are live, and its columns may have gone. */
static int prepare_and_claim(struct journal *journal, struct entry *entry,
                             const struct journal_append *append, snapshot_id *snapshot,
                             struct error *err)
{
    struct table *table = journal->target.table;
    if (entry_begin(entry, append, err) < 0)
        return -1;
    int taken = claims_check_id(&journal->claims, table, &entry->record, snapshot, err);
    if (taken)
        return taken;
    if (entry_prepare(entry, append, err) < 0)
        return -1;
    return claims_take(&journal->claims, table, &entry->record, &entry->paths, snapshot, err);
}

int journal_append(struct journal *journal, const struct journal_append *append,
                   struct commit_result *result, struct error *err)
{
    *result =
        (struct commit_result){.status = COMMIT_FAILED, .snapshot = NO_SNAPSHOT, .attempts = 1};
    SCOPED(entry_free) struct entry entry = {0};
    int taken = prepare_and_claim(journal, &entry, append, &result->snapshot, err);
    if (taken > 0) {
        result->status = COMMIT_DUPLICATE;
    } else if (taken == 0) {
        bool written =
            write_record(journal, &entry.record, append->base->metadata->table_uuid, err) == 0;
        claims_settle(&journal->claims, &entry.record, written);
        result->status = written                  ? COMMIT_JOURNALED
                         : err->code == ETIMEDOUT ? COMMIT_UNKNOWN
                                                  : COMMIT_FAILED;
        result->rows = written ? entry.rows : 0;
        if (written)
            reading_add_to_details(&result->details, &entry.report);
    }
    if (result->status == COMMIT_JOURNALED || result->status == COMMIT_DUPLICATE)
        commit_result_set_changes(result, (struct row_changes){.added = result->rows});
    if (result->status == COMMIT_FAILED || result->status == COMMIT_DUPLICATE)
        new_files_discard(&entry.files, append->base->io);
    return result->status == COMMIT_JOURNALED || result->status == COMMIT_DUPLICATE ? 0 : -1;
}

static void note_directory(struct journal *journal, const char *uuid)
{
    AUTO(free) char *directory = path_join(journal->options.directory, uuid);
    struct stat status;
    if (wal_exists(directory)) {
        strings_add(&journal->held_elsewhere, directory);
    } else if (stat(directory, &status) == 0 &&
               clock_now_ms() / 1000 - status.st_mtime > MARK_LIFETIME_S) {
        strings_add_owned(&journal->target.retired, mem_printf(PROPERTY_JOURNAL_PREFIX "%s", uuid));
        strings_add(&journal->retired_directories, directory);
    }
}

static int list_claimed_files(void *journal, struct strings *paths, struct error *err)
{
    (void)err;
    claims_list_paths(&((struct journal *)journal)->claims, paths);
    return 0;
}

struct journal *journal_open(struct table *table, struct commit_queue *queue,
                             const struct journal_options *options, struct error *err)
{
    SCOPED(strings_free) struct strings names = {0};
    if (file_list_dir(options->directory, &names, err) < 0 && err->code != ENOENT)
        return NULL;
    struct journal *journal = NEW(struct journal);
    *journal = (struct journal){
        .options = *options,
        .claims = CLAIMS_INITIALIZER,
        .target = {table, queue, &journal->options, .done = forget_record, .context = journal},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .checkpoints = background_job_new(
            checkpoint_sources, journal,
            MAX(MIN(options->checkpoint_ms, MOST_RETRY_MS), BRIEF_PATIENCE_MS / 2)),
    };
    journal->options.directory = mem_strdup(options->directory);
    for (size_t i = 0; i < names.count; i++)
        note_directory(journal, names.items[i]);
    commit_queue_set_pending_lister(queue, list_claimed_files, journal);
    HOLD(&journal->lock);
    adopt(journal);
    if (journal->held_elsewhere.count)
        log_info("another mount holds the journal %s", journal->held_elsewhere.items[0]);
    return journal;
}

void journal_close(struct journal *journal)
{
    pthread_mutex_lock(&journal->lock);
    journal->closing = true;
    pthread_mutex_unlock(&journal->lock);
    background_job_free(journal->checkpoints);
    checkpoint_sources(journal, &(struct error){0});
    if (journal->records)
        log_warning("%lld journaled appends stay in %s until the next mount",
                    (long long)journal->records, journal->options.directory);
    count_waiting(journal, -journal->records, 0);

    commit_queue_set_pending_lister(journal->target.queue, NULL, NULL);
    for (size_t i = 0; i < journal->sources.count; i++) {
        wal_close(journal->sources.items[i]->wal);
        free(journal->sources.items[i]);
    }
    free(journal->sources.items);
    free(journal->target.made.items);
    strings_free(&journal->target.retired);
    strings_free(&journal->retired_directories);
    strings_free(&journal->held_elsewhere);
    claims_free(&journal->claims);
    free((char *)journal->options.directory);
    free(journal);
}

bool journal_directory_has_records(const char *directory)
{
    SCOPED(strings_free) struct strings names = {0};
    file_list_dir(directory, &names, &(struct error){0});
    for (size_t i = 0; i < names.count; i++) {
        AUTO(free) char *path = path_join(directory, names.items[i]);
        if (wal_exists(path))
            return true;
    }
    return false;
}
