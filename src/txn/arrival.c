#include "txn/arrival.h"

#include "base/limits.h"
#include "scan/predicate.h"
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
    if ((input->action == ROWS_UPSERT || input->action == ROWS_DELETE) &&
        !(metadata && (metadata->schema->identifier_count || options->key.count)))
        return error_set(err, EINVAL, "%s needs a table with a primary key, or the option key=",
                         row_action_name(input->action));
    if (options->where && metadata) {
        AUTO(predicate_free)
        struct predicate *condition =
            predicate_parse_for(slice_of(options->where), metadata->schema, metadata, err);
        if (!condition && !options->reading.evolve)
            return error_wrap(err, "where=");
    }
    return 0;
}

void arrival_follow(const struct table_version *base, struct input *input,
                    const struct transaction_options *options)
{
    const struct metadata *metadata = base->metadata;
    if (!metadata || input->action == ROWS_DELETE ||
        (input->action == ROWS_UPSERT && options->every_ms) ||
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
