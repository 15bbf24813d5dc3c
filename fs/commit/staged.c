#include "fs/commit/staged.h"

#include "fs/commit/job.h"

struct staged {
    struct quota *quota;
    struct spool *spool;
    struct error *failure; /* of a write, or NULL */

    /* The table when the file was made, which an overwrite must find unchanged. */
    const struct table_version *base;
    bool journal_was_ahead; /* of that base */
    int64_t journaled;
};

struct staged *staged_new(struct commit_area *area, struct error *err)
{
    struct quota *quota = area->quota;
    if (quota_take(quota, QUOTA_STAGED_FILES, 1, err) < 0)
        return NULL;
    struct staged *staged = NEW(struct staged);
    staged->quota = quota;
    staged->spool = spool_new();
    staged->journaled = area->journaled;
    staged->journal_was_ahead = table_writer_has_records(area->writer);
    /* Most staged files become appends, which must not cost a checkpoint each. */
    staged->base = area->writer->settings->journal ? table_writer_append_base(area->writer, err)
                                                   : table_writer_fresh_base(area->writer, err);
    if (staged->base)
        return staged;
    staged_free(staged);
    return NULL;
}

void staged_free(struct staged *staged)
{
    quota_give_back(staged->quota, QUOTA_STAGED_FILES, 1);
    quota_give_back(staged->quota, QUOTA_BYTES, spool_size(staged->spool));
    if (staged->base)
        table_version_unref(staged->base);
    spool_unref(staged->spool);
    free(staged->failure);
    free(staged);
}

int staged_write(struct staged *staged, int64_t offset, struct slice bytes, struct error *err)
{
    if (quota_write(staged->quota, staged->spool, offset, bytes, err) == 0)
        return 0;
    if (!staged->failure)
        staged->failure = NEW(struct error);
    *staged->failure = *err;
    return -1;
}

int staged_resize(struct staged *staged, int64_t size, struct error *err)
{
    if (quota_resize(staged->quota, staged->spool, size, err) < 0)
        return -1;
    if (!size)
        free(TAKE(staged->failure));
    return 0;
}

const struct spool *staged_input(const struct staged *staged)
{
    return staged->spool;
}

/* Whether checkpoints of this mount's journal are all that lies between two versions. */
static bool only_checkpoints_since(struct commit_area *area, const struct metadata *old,
                                   const struct metadata *new)
{
    snapshot_id old_head = old->current ? old->current->id : NO_SNAPSHOT;
    const struct snapshot *head = new->current;
    for (size_t steps = new->snapshots.count; steps &&head && head->id != old_head; steps--) {
        if (!journal_made_snapshot(area->writer->journal, head))
            return false;
        if (head->replaced_id == old_head)
            return true;
        head = metadata_snapshot(new, head->replaced_id);
    }
    return head && head->id == old_head;
}

/* Rows that were journaled before the file was made are no change, though published after. */
static const struct table_version *overwrite_base(struct commit_area *area,
                                                  const struct staged *staged, struct error *err)
{
    if (staged->journal_was_ahead && staged->journaled == area->journaled) {
        AUTO(table_version_unref)
        const struct table_version *now = table_writer_fresh_base(area->writer, err);
        if (!now || (now->metadata && staged->base->metadata &&
                     only_checkpoints_since(area, staged->base->metadata, now->metadata)))
            return TAKE(now);
    }
    return table_version_ref(staged->base);
}

/* The files of a directory follow its name, unless their own names say more than "rows". */
static int follow_directory_name(struct job *job, const struct input *directory, struct error *err)
{
    struct input *input = &job->inputs.items[job->inputs.count - 1];
    if (directory->role == ROLE_ROLLBACK)
        return error_set(err, EINVAL, "rollback takes one line, not a directory");
    if (job_decide_role(job, input, err) < 0)
        return -1;
    if (input->role != ROLE_ROWS || input->action != ROWS_APPEND ||
        directory->action == ROWS_APPEND)
        return 0;
    /* Only the first file of an overwrite replaces anything. */
    bool replaced = false;
    for (struct input *earlier = job->inputs.items; earlier < input; earlier++)
        replaced |= earlier->action == ROWS_OVERWRITE;
    if (directory->action != ROWS_OVERWRITE || !replaced) {
        input->action = directory->action;
        input->since = directory->since;
    }
    return 0;
}

static int add_entry(struct job *job, const struct input *meaning, const struct staged_entry *entry,
                     struct error *err)
{
    if (entry->file->failure)
        return error_set(err, entry->file->failure->code, "a write to %s failed: %s",
                         entry->name ? entry->name : "the staged file",
                         entry->file->failure->message);
    if (!spool_size(entry->file->spool))
        return 0;
    if (entry->name && commit_name_is_temporary(entry->name))
        return error_set(err, EINVAL, "%s still has a temporary name: rename or remove it",
                         entry->name);
    struct input *input =
        job_add_input(job, entry->name ? entry->name : job->name, entry->file->spool, err);
    if (!input || (entry->name && follow_directory_name(job, meaning, err) < 0))
        return -1;
    if (input->action == ROWS_OVERWRITE && input->since == NO_SNAPSHOT && !job->base &&
        !(job->base = overwrite_base(job->area, entry->file, err)))
        return -1;
    return 0;
}

int staged_commit(struct commit_area *area, const struct address *address,
                  const struct staged_entry *entries, size_t count, const struct author *author,
                  struct error *err)
{
    struct job *job = job_begin(area, address, author);
    struct input meaning;
    if (commit_name_parse(address->name, address->strict, &meaning, err) < 0)
        return job_fail(job, err);
    for (size_t i = 0; i < count; i++)
        if (add_entry(job, &meaning, &entries[i], err) < 0)
            return job_fail(job, err);
    if (job->inputs.count)
        return job_run(job, err);
    job_drop(job);
    return 0;
}
