#include "journal/checkpoint.h"

#include "base/limits.h"
#include "base/log.h"
#include "base/metrics.h"
#include "journal/merge.h"

/* How often the table may change under a checkpoint before it is left for later. */
#define MOST_FRESH_STARTS 20

struct checkpoint {
    struct checkpoint_target *target;
    struct checkpoint_source *source;
    char *mark_key;
    const struct wal_record *const *records; /* those not yet released */
    size_t count;
    size_t span; /* how many of them the next commit tries to fold */

    /* Of the attempt under way. */
    const struct table_version *version;
    int64_t mark;
    const struct json *ids;
    bool overtaken;
};

static void release(struct checkpoint *checkpoint, int64_t last_number)
{
    struct checkpoint_target *target = checkpoint->target;
    size_t count = 0;
    while (count < checkpoint->count && checkpoint->records[count]->number <= last_number)
        count++;
    checkpoint->records += count;
    checkpoint->count -= count;
    checkpoint->span = checkpoint->count;
    for (const struct wal_record *const *record = checkpoint->records - count; count--; record++)
        target->done(target->context, *record);
    wal_release(checkpoint->source->wal, last_number);
}

/* A daemon that died after publishing the mark may not have lived to sync it. */
static int release_up_to_found_mark(struct checkpoint *checkpoint, struct error *err)
{
    struct table_io *io = checkpoint->version->io;
    if (store_is_local(table_io_store(io))) {
        SCOPED(strings_free) struct strings paths = {0};
        char *path = table_io_resolve(io, checkpoint->version->metadata_file, -1, err);
        if (!path)
            return -1;
        strings_add_owned(&paths, path);
        if (store_sync(table_io_store(io), &paths, err) < 0)
            return -1;
    }
    release(checkpoint, checkpoint->mark);
    return 0;
}

static int keep_stored_file(struct checkpoint *checkpoint, const struct record *record,
                            const struct data_file *file, const struct error *reason,
                            struct error *err)
{
    const struct journal_options *options = checkpoint->target->options;
    AUTO(spool_unref) struct spool *copy = spool_new();
    AUTO(object_unref)
    struct object *object =
        table_io_open(checkpoint->version->io, file->path, file->file_size, err);
    if (!object && err->code != ENOENT)
        return -1;
    AUTO(free) char *piece = mem_alloc(MIB);
    for (int64_t at = 0; object && at < object_size(object); at += MIB) {
        size_t size = MIN(object_size(object) - at, MIB);
        if (object_read(object, at, piece, size, err) < 0 ||
            spool_write(copy, at, (struct slice){piece, size}, err) < 0)
            return -1;
    }
    /* Under `append`, since a name under once/ could take only one of the files. */
    return options->reject(options->context, record->id ? NULL : record->name, NULL, copy, reason,
                           err);
}

static int keep_record(struct checkpoint *checkpoint, const struct wal_record *stored,
                       const struct error *reason, struct error *err)
{
    const struct journal_options *options = checkpoint->target->options;
    const struct metadata *metadata = checkpoint->version->metadata;
    struct slice bytes = {stored->bytes, stored->size};
    SCOPED(record_free) struct record record;
    SCOPED(new_files_free) struct new_files files = {0};
    if (record_read(&record, bytes, err) == 0 && record.kind == RECORD_FILES &&
        (!metadata_spec(metadata, record.spec_id) ||
         record_read_files(&record, metadata, &files, err) < 0))
        record.input = record.manifest; /* at least it names the files */
    for (size_t i = 0; i < files.files.count; i++)
        if (keep_stored_file(checkpoint, &record, files.files.items[i], reason, err) < 0)
            return -1;
    AUTO(spool_unref) struct spool *input = spool_of(record.input);
    if (files.files.count)
        return 0;
    AUTO(json_free)
    struct json *remembered = record.options ? json_copy(record.options) : json_new_object();
    if (record.id)
        json_set_string(remembered, "id", record.id);
    return options->reject(options->context, record.name, remembered, input, reason, err);
}

/* Moves the first `count` records to failed/. */
static int keep_as_failed(struct checkpoint *checkpoint, size_t count, struct error *err)
{
    const struct error reason = *err;
    log_warning("%s: %zu journaled append%s moved to commit/failed: %s",
                wal_directory(checkpoint->source->wal), count, count > 1 ? "s" : "",
                reason.message);
    for (size_t i = 0; i < count; i++) {
        const struct wal_record *record = checkpoint->records[i];
        if (record->number <= checkpoint->source->kept_through)
            continue;
        if (keep_record(checkpoint, record, &reason, err) < 0)
            return error_wrap(err, "cannot keep a record that failed (%.300s)", reason.message);
        checkpoint->source->kept_through = record->number;
        metrics_add("bergfs_journal_rejected_total", 1);
    }
    return 0;
}

static int guard(void *context, const struct metadata *head, struct error *err)
{
    struct checkpoint *checkpoint = context;
    bool overtaken =
        !head || properties_int(head->properties, checkpoint->mark_key, 0) != checkpoint->mark;
    JSON_EACH (id, checkpoint->ids)
        overtaken = overtaken || id_find(head, MAIN_BRANCH, json_key(id), &(struct id_record){0});
    checkpoint->overtaken |= overtaken;
    return overtaken ? error_set(err, EBUSY, "the table changed under the checkpoint") : 0;
}

/* Commits the merge, if there is one, and moves the mark. */
static int commit(struct checkpoint *checkpoint, struct merge *merge, int64_t new_mark,
                  struct error *err)
{
    struct checkpoint_target *target = checkpoint->target;
    struct transaction *transaction = transaction_new(target->queue, checkpoint->version);
    AUTO(free) char *mark_text = mem_printf("%lld", (long long)new_mark);
    transaction_set_property(transaction, checkpoint->mark_key, mark_text);
    for (size_t i = 0; i < target->retired.count; i++)
        transaction_set_property(transaction, target->retired.items[i], NULL);
    checkpoint->ids = merge ? merge->ids : NULL;
    transaction_set_guard(transaction, guard, checkpoint);
    if (merge)
        merge_add_to(merge, transaction);

    struct commit_result result = {0};
    int outcome = transaction_commit(transaction, &result, err);
    transaction_free(transaction);
    json_free(result.details);
    if (outcome < 0) {
        /* An overtaking commit may be an earlier try of this very transaction. */
        if (merge && result.status == COMMIT_FAILED &&
            (!checkpoint->overtaken || result.attempts == 1))
            merge_discard(merge, checkpoint->version->io);
        return -1;
    }
    if (result.snapshot != NO_SNAPSHOT)
        VECTOR_PUSH(&target->made, result.snapshot);
    strings_free(&target->retired);
    metrics_add("bergfs_journal_checkpoints_total", 1);
    release(checkpoint, new_mark);
    return 0;
}

/*
 * After a failure that no record was blamed for: an added path that is live by now, a column name
 * taken, a limit passed. Waiting would not help, so halves are tried until one record is left.
 */
static int narrow_down(struct checkpoint *checkpoint, struct error *err)
{
    if (err->code != EEXIST && err->code != EINVAL && err->code != EFBIG)
        return -1;
    if (checkpoint->span == 1)
        return keep_as_failed(checkpoint, 1, err);
    checkpoint->span /= 2;
    return 0;
}

/* Folds the first `span` records, or finds out which of them can no longer apply. */
static int fold(struct checkpoint *checkpoint, struct error *err)
{
    size_t span = checkpoint->span;
    SCOPED(merge_free) struct merge merge = {0};
    if (merge_records(&merge, checkpoint->version, checkpoint->records, span, err) == 0) {
        int64_t last_number = checkpoint->records[span - 1]->number;
        return commit(checkpoint, &merge, last_number, err) == 0 ? 0 : narrow_down(checkpoint, err);
    }
    merge_discard(&merge, checkpoint->version->io);
    if (merge.refused_first) {
        checkpoint->span = merge.refused_first;
        return 0;
    }
    return merge.refused_count ? keep_as_failed(checkpoint, merge.refused_count, err)
                               : narrow_down(checkpoint, err);
}

/* Releases some records, or learns something that the next step needs. */
static int step(struct checkpoint *checkpoint, struct error *err)
{
    AUTO(table_version_unref)
    const struct table_version *version = table_reload(checkpoint->target->table, err);
    if (!version)
        return -1;
    checkpoint->version = version;
    const char *table_uuid = wal_identity(checkpoint->source->wal)->table_uuid;
    if (strcmp(version->metadata->table_uuid, table_uuid) != 0) {
        error_fill(err, EBUSY, "it was written to the table %s, which another has replaced",
                   table_uuid);
        if (keep_as_failed(checkpoint, checkpoint->count, err) < 0)
            return -1;
        release(checkpoint, checkpoint->source->kept_through);
        return 0;
    }
    checkpoint->mark = properties_int(version->metadata->properties, checkpoint->mark_key, 0);
    int64_t first_number = checkpoint->records[0]->number;
    if (first_number <= checkpoint->mark)
        return release_up_to_found_mark(checkpoint, err);
    if (version->read_only_reason)
        return error_set(err, EROFS, "%s", version->read_only_reason);
    if (first_number <= checkpoint->source->kept_through)
        return commit(checkpoint, NULL, checkpoint->source->kept_through, err);
    return fold(checkpoint, err);
}

int checkpoint_run(struct checkpoint_target *target, struct checkpoint_source *source,
                   struct error *err)
{
    struct wal_records records = {0};
    wal_list(source->wal, &records);
    AUTO(free)
    char *mark_key =
        mem_printf(PROPERTY_JOURNAL_PREFIX "%s", wal_identity(source->wal)->journal_uuid.text);
    struct checkpoint checkpoint = {target,        source,        mark_key,
                                    records.items, records.count, .span = records.count};
    int result = 0;
    for (int fresh_starts = 0; checkpoint.count && result == 0;) {
        checkpoint.overtaken = false;
        result = step(&checkpoint, err);
        if (result < 0 && checkpoint.overtaken && ++fresh_starts < MOST_FRESH_STARTS)
            result = 0;
    }
    free(records.items);
    return result;
}
