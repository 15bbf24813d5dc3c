#include "txn/arrival.h"

#include "base/limits.h"
#include "txn/draft/reading.h"

/* How much of a new table's input is checked before its end. */
#define START_BYTES (16 * KIB)

int arrival_check_target(const struct table_version *base, const struct input *input,
                         const struct transaction_options *options, struct error *err)
{
    const struct metadata *metadata = base->metadata;
    if (base->read_only_reason)
        return error_set(err, EROFS, "%s", base->read_only_reason);
    if (edit_check_version(base->metadata, err) < 0)
        return -1;
    if (input->since != NO_SNAPSHOT && !(metadata && metadata_snapshot(metadata, input->since)))
        return error_set(err, ENOENT, "there is no snapshot %s",
                         snapshot_id_text(input->since).text);
    if (options->branch && !text_equal(options->branch, MAIN_BRANCH) &&
        !(metadata && metadata_find_ref(metadata, options->branch)))
        return error_set(err, ENOENT, "there is no branch '%s'; set-ref makes one",
                         options->branch);
    if (input->action == ROWS_UPSERT && !(metadata && metadata->schema->identifier_count))
        return error_set(err, EINVAL, "upsert needs a table with a primary key");
    return 0;
}

void arrival_follow(const struct table_version *base, struct input *input,
                    const struct transaction_options *options)
{
    const struct metadata *metadata = base->metadata;
    if (!metadata || input->action == ROWS_DELETE ||
        transaction_options_any(options, OPTION_OWN_COLUMNS))
        return;
    struct write_target target = write_target_of(base->io, metadata);
    struct ingest_input rows = reading_input(input, options);
    input->ingest = ingest_new(&target, &rows);
}

int arrival_check_start(const struct input *input, size_t added,
                        const struct transaction_options *options, struct error *err)
{
    int64_t size = spool_size(input->spool);
    if (size - (int64_t)added >= START_BYTES)
        return 0;
    char start[START_BYTES];
    struct slice head = {start, MIN(size, START_BYTES)};
    if (spool_read(input->spool, 0, start, head.size, err) < 0)
        return -1;
    struct ingest_input rows = reading_input(input, options);
    return ingest_check_start(&rows, head, err);
}
