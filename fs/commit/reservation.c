#include "fs/commit/reservation.h"

#include "base/descriptors.h"
#include "base/limits.h"

/* For a kept input's reason, and for the folders of a table's first. */
#define ENTRY_OVERHEAD_BYTES (48 * KIB)

static int64_t input_size(const struct job *job)
{
    return spool_size(job->inputs.items[0].spool);
}

static int reserve_room(struct job *job, struct error *err)
{
    int64_t waiting = job->area->unkept;
    if (waiting && !job->reserved_bytes)
        return error_set(
            err, ENOSPC,
            "%lld failed input%s still to be kept; make room in state_dir or in failed/",
            (long long)waiting, waiting > 1 ? "s are" : " is");
    int64_t more =
        MIN(input_size(job), LIMIT_RESERVED_BYTES) + ENTRY_OVERHEAD_BYTES - job->reserved_bytes;
    if (more <= 0)
        return 0;
    if (ballast_take(job->area->ballast, more, err) < 0)
        return -1;
    job->reserved_bytes += more;
    return 0;
}

int reservation_extend(struct job *job, struct error *err)
{
    struct table_writer *writer = job->area->writer;
    if (!job->has_descriptors && descriptors_are_scarce()) {
        area_free_descriptors(job->area);
        if (descriptors_check(DESCRIPTORS_FOR_COMMIT, err) < 0)
            return -1;
    }
    job->has_descriptors = true;
    if (writer->settings->journal && job->base && job->base->metadata &&
        journal_takes(&job->inputs.items[0], &job->in_force) &&
        (table_writer_recover(writer, err) < 0 ||
         journal_await_room(writer->journal, input_size(job), err) < 0))
        return -1;
    return job->close_is_unheard ? reserve_room(job, err) : 0;
}

void reservation_release(struct job *job)
{
    if (job->reserved_bytes)
        ballast_give_back(job->area->ballast, job->reserved_bytes);
    job->reserved_bytes = 0;
}

static bool is_out_of_room(const struct error *err)
{
    return err->code == ENOSPC || err->code == EDQUOT;
}

char *reservation_keep_input(struct job *job, const char *reason, struct error *err)
{
    struct table_writer *writer = job->area->writer;
    struct kept_reason why = {job->name, !job->incomplete, reason, job->options, job->strict};
    const struct spool *input = job->inputs.items[0].spool;
    char *entry = kept_add(&writer->state, &why, input, writer->settings->kept_bytes, err);
    if (entry || !job->reserved_bytes || !is_out_of_room(err))
        return entry;
    ballast_begin_spending(job->area->ballast, job->reserved_bytes);
    entry = kept_add(&writer->state, &why, input, writer->settings->kept_bytes, err);
    ballast_end_spending(job->area->ballast);
    return entry;
}

bool reservation_should_wait(const struct job *job, const struct error *err)
{
    return job->close_is_unheard && input_size(job) <= LIMIT_RESERVED_BYTES &&
           (is_out_of_room(err) || err->code == EFBIG || err->code == EMFILE ||
            err->code == ENFILE);
}
