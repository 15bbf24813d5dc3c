#include "view/row_history.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "view/changed_rows.h"

#define MOST_CHEAP_COMMITS 100
#define UNTOLD 1e15 /* in place of a total that a summary leaves out */

enum { LEAD_SNAPSHOT, LEAD_TIME, LEAD_CHANGE, LEAD_COUNT };

static const struct field lead_fields[LEAD_COUNT] = {
    {.name = "_snapshot", .type = {.kind = TYPE_DECIMAL, .precision = DECIMAL_MAX_PRECISION}},
    {.name = "_time", .type = {.kind = TYPE_STRING}},
    {.name = "_change", .type = {.kind = TYPE_STRING}},
};

struct history_printer {
    enum row_format format;
    struct value leads[LEAD_COUNT];
};

size_t row_history_length(const struct metadata *metadata, const struct snapshot *snapshot)
{
    size_t length = 0;
    /* The bound is for damaged metadata, in which parents could form a circle. */
    for (; snapshot && length < metadata->snapshots.count; length++) {
        const struct snapshot *replaced = metadata_snapshot(metadata, snapshot->replaced_id);
        if (!replaced && !snapshot_is_first(snapshot))
            break;
        snapshot = replaced;
    }
    return length;
}

static double summary_number(const struct snapshot *snapshot, const char *key, double otherwise)
{
    int64_t number;
    return snapshot_summary_int(snapshot, key, &number) && number >= 0 ? (double)number : otherwise;
}

static struct workload all_files_of(const struct snapshot *snapshot)
{
    return (struct workload){summary_number(snapshot, "total-records", UNTOLD),
                             summary_number(snapshot, "total-files-size", UNTOLD)};
}

/* An append changes only what it adds. Anything else may touch every file of both sides. */
static void add_commit(struct workload *work, const struct snapshot *snapshot,
                       const struct snapshot *replaced)
{
    SCOPED(buffer_free) struct buffer operation = {0};
    struct workload after = all_files_of(snapshot), before = {0};
    if (snapshot->replaced_id == snapshot->parent_id &&
        snapshot_summary(snapshot, "operation", &operation) &&
        slice_is(buffer_slice(&operation), "append"))
        after = (struct workload){summary_number(snapshot, "added-records", after.rows),
                                  summary_number(snapshot, "added-files-size", after.bytes)};
    else if (replaced)
        before = all_files_of(replaced);
    work->rows += before.rows + after.rows;
    work->bytes += before.bytes + after.bytes;
}

static struct type with_leads(const struct type *root)
{
    struct type type = {.kind = TYPE_STRUCT, .field_count = LEAD_COUNT + root->field_count};
    type.fields = mem_zalloc(type.field_count, sizeof(*type.fields));
    for (size_t i = 0; i < type.field_count; i++)
        type.fields[i] = i < LEAD_COUNT ? lead_fields[i] : root->fields[i - LEAD_COUNT];
    return type;
}

struct size_estimate row_history_estimate(const struct table_version *version,
                                          const struct snapshot *snapshot,
                                          const struct selection *selection)
{
    struct workload work = {0};
    size_t length = row_history_length(version->metadata, snapshot);
    for (size_t i = 0; i < length; i++) {
        const struct snapshot *replaced =
            metadata_snapshot(version->metadata, snapshot->replaced_id);
        add_commit(&work, snapshot, replaced);
        snapshot = replaced;
    }
    struct type root = with_leads(&selection->shown->root);
    struct size_estimate estimate = estimate_text(version, &root, ROWS_CSV, work, work);
    free(root.fields);
    estimate.cheap &= length <= MOST_CHEAP_COMMITS;
    return estimate;
}

static void print_with_leads(const void *context, struct buffer *out, const struct column *batch)
{
    const struct history_printer *printer = context;
    struct type root = with_leads(batch->type);
    struct column *columns = mem_zalloc(root.field_count, sizeof(*columns));
    for (size_t i = 0; i < LEAD_COUNT; i++) {
        column_init(&columns[i], &lead_fields[i].type);
        for (size_t row = 0; row < batch->length; row++)
            column_append_value(&columns[i], &printer->leads[i]);
    }
    for (size_t i = 0; i < batch->child_count; i++)
        columns[LEAD_COUNT + i] = batch->children[i];
    const struct column whole = {.type = &root,
                                 .length = batch->length,
                                 .children = columns,
                                 .child_count = root.field_count};
    render_rows(out, printer->format, &whole);
    for (size_t i = 0; i < LEAD_COUNT; i++)
        column_free(&columns[i]);
    free(columns);
    free(root.fields);
}

/* The added rows come first, so that the whole file reads from newest to oldest. */
static int render_commit(const struct changed_rows *rows, const struct snapshot *snapshot,
                         enum row_format format, struct sink sink, struct error *err)
{
    SCOPED(buffer_free) struct buffer time = {0};
    time_format(&time, snapshot->timestamp_ms);
    struct history_printer history = {
        format,
        {{.decimal = snapshot->id}, {.bytes = buffer_slice(&time)}, {.bytes = SLICE("added")}}};
    const struct row_printer printer = {.print = print_with_leads, .context = &history};
    if (changed_rows_render(rows, SIDE_AFTER, printer, sink, err) < 0)
        return -1;
    history.leads[LEAD_CHANGE].bytes = SLICE("removed");
    return changed_rows_render(rows, SIDE_BEFORE, printer, sink, err);
}

static int send_header(const struct selection *selection, enum row_format format, struct sink sink,
                       struct error *err)
{
    SCOPED(buffer_free) struct buffer header = {0};
    struct type root = with_leads(&selection->shown->root);
    render_header(&header, format, &root);
    free(root.fields);
    return sink_write(sink, buffer_slice(&header), err);
}

int row_history_render(const struct table_version *version, const struct snapshot *snapshot,
                       const struct selection *selection, enum row_format format, struct sink sink,
                       struct error *err)
{
    const struct metadata *metadata = version->metadata;
    if (send_header(selection, format, sink, err) < 0)
        return -1;
    for (size_t left = row_history_length(metadata, snapshot); left; left--) {
        const struct snapshot *replaced = metadata_snapshot(metadata, snapshot->replaced_id);
        if (cancel_check(err) < 0)
            return -1;
        AUTO(changed_rows_free)
        struct changed_rows *rows = changed_rows_load(version, replaced, snapshot, selection, err);
        if (!rows || render_commit(rows, snapshot, format, sink, err) < 0)
            return -1;
        snapshot = replaced;
    }
    return 0;
}
