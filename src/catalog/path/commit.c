/*
 * Commits by creating v<N+1> only if it is absent.
 *
 * That alone is not enough once old files are deleted: a stalled writer could create v<N+1> a
 * second time. So:
 *  1. Files are deleted strictly oldest first, whoever let them fall out of the log.
 *  2. After creating v<N+1>, a writer checks that v<N> is still the file that it read. By rule 1,
 *     v<N+1> then never existed before.
 *  3. If that check fails, or the hint is ahead (another engine may not keep rule 1), the newest
 *     version says whether the commit is part of its history. Where it cannot, nobody knows.
 */
#include "catalog/path/path.h"

#include <inttypes.h>

#include "base/file.h"
#include "base/log.h"
#include "base/pool.h"

struct attempt {
    struct table_folder folder;
    const struct table_version *base;
    const struct metadata *next;
    int64_t number;
    char *path;
    struct file_stamp stamp;
    struct strings dropped;
};

static void attempt_free(struct attempt *attempt)
{
    table_folder_free(&attempt->folder);
    metadata_unref(attempt->next);
    free(attempt->path);
    strings_free(&attempt->dropped);
}

static enum publish_outcome lose(const struct attempt *attempt, struct error *err)
{
    error_fill(err, EBUSY, "another writer committed version %" PRId64 " of %s first",
               attempt->number, attempt->folder.root);
    return PUBLISH_LOST;
}

/* What the folder looks like, before or after creating the file. */
struct findings {
    bool base_holds; /* for a new table: that there is no other version */
    bool has_rival;  /* this version exists under another name */
    bool has_own_name, hint_is_ahead;
};

static int look_at_new_table(const struct attempt *attempt, struct findings *findings,
                             struct error *err)
{
    SCOPED(metadata_listing_free) struct metadata_listing listing = {0};
    if (metadata_listing_read(&attempt->folder, &listing, err) < 0)
        return -1;
    findings->base_holds = listing.files.count == findings->has_own_name;
    return 0;
}

static int look_around(struct attempt *attempt, struct findings *findings, struct error *err)
{
    const struct table_version *base = attempt->base;
    SCOPED(survey_free) struct survey survey = {.folder = &attempt->folder, .wants_hint = true};
    survey_add_version(&survey, attempt->number, base->metadata_file);
    size_t spellings = survey.count;
    if (base->metadata)
        survey_add(&survey, mem_strdup(base->metadata_file), true);
    if (survey_run(&survey, err) < 0)
        return -1;

    *findings = (struct findings){.hint_is_ahead = survey.hint.has_number &&
                                                   survey.hint.number >= attempt->number};
    for (const struct sighting *file = survey.files; file < survey.files + spellings; file++) {
        if (!text_equal(file->path, attempt->path)) {
            findings->has_rival |= file->found;
        } else if (file->found) {
            findings->has_own_name = true;
            attempt->stamp.size = file->stamp.size;
            attempt->stamp.modified_ms = file->stamp.modified_ms;
        }
    }
    if (!base->metadata)
        return look_at_new_table(attempt, findings, err);
    int holds = stamp_holds(&attempt->folder, &base->stamp, &survey.files[spellings], err);
    findings->base_holds = holds > 0;
    return MIN(holds, 0);
}

/* A sequence number is given once, so the snapshot that has it in `newest` settles the matter. */
static enum publish_outcome judge_by_snapshots(const struct attempt *attempt,
                                               const struct metadata *newest)
{
    const struct metadata *next = attempt->next, *base = attempt->base->metadata;
    int64_t first = base ? base->last_sequence_number + 1 : 1;
    if (newest->last_sequence_number < next->last_sequence_number)
        return PUBLISH_LOST;
    for (size_t i = newest->snapshots.count; i-- > 0;) {
        const struct snapshot *theirs = newest->snapshots.items[i];
        if (theirs->sequence_number < first || theirs->sequence_number > next->last_sequence_number)
            continue;
        const struct snapshot *ours = metadata_snapshot(next, theirs->id);
        return ours && text_equal(ours->manifest_list, theirs->manifest_list) ? PUBLISH_DONE
                                                                              : PUBLISH_LOST;
    }
    return PUBLISH_UNKNOWN;
}

static enum publish_outcome judge_by_history(const struct attempt *attempt,
                                             const struct metadata *newest)
{
    if (!text_equal(newest->table_uuid, attempt->next->table_uuid))
        return PUBLISH_LOST;
    enum publish_outcome outcome = judge_by_snapshots(attempt, newest);
    for (size_t i = 0; outcome == PUBLISH_UNKNOWN && i < newest->metadata_log.count; i++) {
        const struct metadata_log_entry *entry = &newest->metadata_log.items[i];
        struct metadata_name name;
        if (metadata_name_parse(entry->file, &name) && name.number == attempt->number)
            outcome = text_equal(path_base_name(entry->file), path_base_name(attempt->path)) &&
                              entry->timestamp_ms == attempt->next->last_updated_ms
                          ? PUBLISH_DONE
                          : PUBLISH_LOST;
    }
    return outcome;
}

/* Ours is the newest file. It stands if the file before it, touched or not, is still our base. */
static enum publish_outcome judge_as_newest(const struct attempt *attempt,
                                            const struct findings *findings, struct error *err)
{
    const struct table_version *base = attempt->base;
    if (findings->base_holds)
        return PUBLISH_DONE;
    if (!base->metadata)
        return PUBLISH_UNKNOWN;
    AUTO(table_version_unref)
    const struct table_version *before =
        path_read_version(&attempt->folder, base->metadata_file, NULL, base, err);
    if (before && !text_equal(before->metadata->table_uuid, base->metadata->table_uuid))
        return PUBLISH_LOST;
    return before && before->metadata->last_updated_ms == base->metadata->last_updated_ms
               ? PUBLISH_DONE
               : PUBLISH_UNKNOWN;
}

static void withdraw(const struct attempt *attempt)
{
    struct error err;
    if (store_remove(attempt->folder.store, attempt->path, &err) < 0)
        log_warning("a metadata file that lost a race stays: %s", err.message);
}

/* Rule 3. `superseded` tells whether later versions exist. */
static enum publish_outcome settle(const struct attempt *attempt, const struct findings *findings,
                                   bool *superseded, struct error *err)
{
    /* An engine that spells the name differently cannot know of us, so we give way. */
    if (findings->has_rival)
        withdraw(attempt);
    AUTO(table_version_unref)
    const struct table_version *newest = path_load_by_listing(&attempt->folder, attempt->base, err);
    if (!newest) {
        error_prepend(err, "cannot tell whether %s took effect", attempt->path);
        return PUBLISH_UNKNOWN;
    }
    *superseded = !text_equal(newest->metadata_file, attempt->path);
    enum publish_outcome outcome;
    if (!*superseded)
        outcome = judge_as_newest(attempt, findings, err);
    else if (newest->number == attempt->number)
        outcome = PUBLISH_LOST;
    else
        outcome = judge_by_history(attempt, newest->metadata);

    /* Where a later version cannot tell, its log no longer has this file, so that may go too. */
    if (outcome == PUBLISH_LOST || (outcome == PUBLISH_UNKNOWN && newest->number > attempt->number))
        withdraw(attempt);
    if (outcome == PUBLISH_UNKNOWN)
        error_fill(err, ETIMEDOUT,
                   "cannot tell whether %s took effect: the versions around it have been deleted",
                   attempt->path);
    return outcome == PUBLISH_LOST ? lose(attempt, err) : outcome;
}

/* Adds the paths of the unbroken run of versions that ends at `number`, highest first. */
static int find_older_versions(const struct table_folder *folder, int64_t number, const char *like,
                               struct strings *paths, struct error *err)
{
    for (; number >= 0; number--) {
        SCOPED(survey_free) struct survey survey = {.folder = folder};
        survey_add_version(&survey, number, like);
        if (survey_run(&survey, err) < 0)
            return -1;
        if (!survey_first_found(&survey))
            break;
        strings_add(paths, survey_first_found(&survey)->path);
    }
    return 0;
}

/* Rule 1: also what a slower or crashed writer has yet to delete goes first. */
static int delete_dropped(void *context, struct error *err)
{
    const struct attempt *attempt = context;
    const struct strings *dropped = &attempt->dropped;
    const char *last = path_base_name(dropped->items[dropped->count - 1]);
    struct metadata_name name;
    if (!metadata_name_parse(last, &name) || !name.by_path || name.number >= attempt->number - 1)
        return 0;
    SCOPED(strings_free) struct strings doomed = {0};
    strings_add_owned(&doomed, table_folder_file(&attempt->folder, last));
    if (find_older_versions(&attempt->folder, name.number - 1, last, &doomed, err) < 0)
        return -1;
    for (size_t i = doomed.count; i-- > 0;)
        if (table_io_remove(attempt->base->io, doomed.items[i], err) < 0)
            return -1;
    return 0;
}

/* The commit stands whatever happens here. Each half waits for the store, so they overlap. */
static void tidy_up(struct attempt *attempt, bool superseded)
{
    bool deletes = attempt->dropped.count && metadata_deletes_old_files(attempt->next);
    struct task *deletion = deletes ? task_start(POOL_IO, delete_dropped, attempt) : NULL;
    AUTO(free) char *path = table_folder_file(&attempt->folder, HINT_NAME);
    AUTO(free) char *hint = mem_printf("%" PRId64, attempt->number);
    struct error err;
    if (!superseded && store_replace(attempt->folder.store, path, slice_of(hint), &err) < 0)
        log_warning("the version hint is out of date: %s", err.message);
    if (deletion && task_finish(deletion, &err) < 0)
        log_warning("an old metadata file stays: %s", err.message);
}

static enum publish_outcome publish(struct attempt *attempt, const struct strings *written,
                                    struct error *err)
{
    struct findings findings;
    if (look_around(attempt, &findings, err) < 0)
        return PUBLISH_FAILED;
    if (findings.has_own_name || findings.has_rival || !findings.base_holds)
        return lose(attempt, err);

    SCOPED(buffer_free) struct buffer text = {0};
    if (metadata_file_encode(attempt->next, &text, err) < 0)
        return PUBLISH_FAILED;
    attempt->stamp.hash = stamp_hash(&attempt->folder, attempt->next, buffer_slice(&text));
    enum publish_outcome outcome =
        store_publish(attempt->folder.store, attempt->path, buffer_slice(&text), written, err);
    if (outcome != PUBLISH_DONE)
        return outcome;

    if (look_around(attempt, &findings, err) < 0) {
        error_prepend(err, "cannot tell whether %s took effect", attempt->path);
        return PUBLISH_UNKNOWN;
    }
    bool superseded = false;
    if (!findings.base_holds || !findings.has_own_name || findings.has_rival ||
        findings.hint_is_ahead)
        outcome = settle(attempt, &findings, &superseded, err);
    if (outcome == PUBLISH_DONE)
        tidy_up(attempt, superseded);
    return outcome;
}

enum publish_outcome path_commit(struct catalog *catalog, const struct commit_request *request,
                                 const struct table_version **committed, struct error *err)
{
    const struct table_version *base = request->base;
    SCOPED(attempt_free)
    struct attempt attempt = {.folder = table_folder_of(catalog, request->name),
                              .base = base,
                              .number = base->metadata ? base->number + 1 : 1};
    AUTO(free)
    char *base_file = base->metadata ? table_io_record(base->io, base->metadata_file) : NULL;
    attempt.next = edit_finish(request->edit, base_file, &attempt.dropped);
    attempt.path =
        table_folder_version(&attempt.folder, attempt.number, metadata_file_spelling(attempt.next));

    enum publish_outcome outcome = publish(&attempt, request->written, err);
    if (outcome != PUBLISH_DONE)
        return outcome;
    struct table_version *version =
        table_version_new(catalog, &(struct version_parts){.metadata = attempt.next,
                                                           .metadata_file = attempt.path,
                                                           .store = attempt.folder.store,
                                                           .found_at = attempt.folder.root,
                                                           .earlier = base});
    version->stamp = attempt.stamp;
    *committed = version;
    return PUBLISH_DONE;
}
