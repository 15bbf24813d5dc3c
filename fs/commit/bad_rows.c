#include "fs/commit/bad_rows.h"

#include "base/limits.h"
#include "base/log.h"
#include "txn/draft/reading.h"

#define MOST_REASON_BYTES ((size_t)(128 * KIB))

static void remove_entry(const struct bad_row_entries *entries, struct bad_row_entry *entry)
{
    struct error err;
    if (entry->name && kept_remove(&entries->writer->state, entry->name, &err) < 0)
        log_failure(entry->name, &err);
    free(TAKE(entry->name));
}

static struct bad_row_entry *entry_for(struct bad_row_entries *entries, const struct spool *source)
{
    for (size_t i = 0; i < entries->kept.count; i++)
        if (entries->kept.items[i].source == source)
            return &entries->kept.items[i];
    VECTOR_PUSH(&entries->kept, (struct bad_row_entry){.source = source});
    return &entries->kept.items[entries->kept.count - 1];
}

/* The rows are a transaction of their own, which replaces nothing and sets nothing aside again. */
static struct json *options_for_retry(const struct json *first, struct text_form form)
{
    static const char *const dropped[] = {"id", "expect-snapshot", "every", "where", "partitions"};
    struct json *options = first ? json_copy(first) : json_new_object();
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        json_remove(options, dropped[i]);
    json_set_string(options, "bad-rows", "0");
    reading_restate(options, form);
    return options;
}

static int keep(void *context, const struct spool *source, enum row_action action,
                const struct read_report *report, struct error *err)
{
    struct bad_row_entries *entries = context;
    if (!report->bad_rows && !entries->kept.count)
        return 0;
    struct bad_row_entry *entry = entry_for(entries, source);
    remove_entry(entries, entry);
    if (!report->bad_rows)
        return 0;
    SCOPED(buffer_free) struct buffer reasons = {0};
    size_t told = 0;
    for (; told < report->reasons.count && reasons.size < MOST_REASON_BYTES; told++)
        buffer_printf(&reasons, "%s%s", told ? "\n" : "", report->reasons.items[told]);
    if (told < report->reasons.count || told == MOST_REASONS)
        buffer_printf(&reasons, "\n%lld rows in all", (long long)report->bad_rows);
    AUTO(json_free) struct json *options = options_for_retry(entries->options, report->form);
    struct kept_reason reason = {
        .name = row_action_name(action == ROWS_OVERWRITE ? ROWS_APPEND : action),
        .complete = true,
        .error = buffer_text(&reasons),
        .options = options,
        .strict = true};
    entry->name = kept_add(&entries->writer->state, &reason, report->set_aside,
                           entries->writer->settings->kept_bytes, err);
    return entry->name ? 0
                       : error_wrap(err, "cannot keep the rows that do not fit (%.300s)",
                                    report->reasons.items[0]);
}

struct bad_row_keeper bad_rows_keeper(struct bad_row_entries *entries)
{
    return (struct bad_row_keeper){keep, entries};
}

char *bad_rows_conclude(struct bad_row_entries *entries, const struct commit_result *result)
{
    bool stay = result->status != COMMIT_FAILED && result->status != COMMIT_DUPLICATE &&
                !json_is_true(json_get(result->details, "dry-run"));
    char *first = NULL;
    for (size_t i = 0; i < entries->kept.count; i++) {
        struct bad_row_entry *entry = &entries->kept.items[i];
        if (!stay)
            remove_entry(entries, entry);
        if (!first)
            first = TAKE(entry->name);
        free(entry->name);
    }
    free(TAKE(entries->kept.items));
    entries->kept.count = entries->kept.capacity = 0;
    return first;
}
