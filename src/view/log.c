/* A table's `log`: a line for each snapshot, from one pass over its summary. */
#include "base/cancel.h"
#include "base/clock.h"
#include "base/pool.h"
#include "view/documents.h"

#define PART_LINES 1024
#define CACHE_LINE_BYTES 64

enum summary_key {
    OPERATION,
    ADDED_ROWS,
    DELETED_ROWS,
    POSITION_DELETES,
    EQUALITY_DELETES,
    TOTAL_ROWS,
    WRITER,
    ENGINE,
    SPARK_APPLICATION,
    TRINO_QUERY,
    FLINK_JOB,
    MESSAGE,
    INPUT,
    SUMMARY_KEY_COUNT,
};

#define KEY(literal)                                                                               \
    {                                                                                              \
        literal, sizeof(literal) - 1                                                               \
    }

static const struct slice key_names[] = {
    [OPERATION] = KEY("operation"),
    [ADDED_ROWS] = KEY("added-records"),
    [DELETED_ROWS] = KEY("deleted-records"),
    [POSITION_DELETES] = KEY("added-position-deletes"),
    [EQUALITY_DELETES] = KEY("added-equality-deletes"),
    [TOTAL_ROWS] = KEY("total-records"),
    [WRITER] = KEY(SUMMARY_WRITER),
    [ENGINE] = KEY("engine-name"),
    [SPARK_APPLICATION] = KEY("spark.app.id"),
    [TRINO_QUERY] = KEY("trino_query_id"),
    [FLINK_JOB] = KEY("flink.job-id"),
    [MESSAGE] = KEY(SUMMARY_MESSAGE),
    [INPUT] = KEY(SUMMARY_INPUT),
};

/* Each value is empty if its key is absent. */
struct summary {
    struct buffer values[SUMMARY_KEY_COUNT];
};

static void summary_free(struct summary *summary)
{
    for (size_t i = 0; i < SUMMARY_KEY_COUNT; i++)
        buffer_free(&summary->values[i]);
}

static int read_value(struct json_scan *scan, struct slice *out, struct error *err)
{
    enum json_kind kind;
    *out = (struct slice){0};
    if (json_scan_peek(scan, &kind, err) < 0)
        return -1;
    return kind == JSON_STRING ? json_scan_string(scan, out, err)
                               : json_scan_skip(scan, kind == JSON_NUMBER ? out : NULL, err);
}

/* SUMMARY_KEY_COUNT for a key that the log does not show. */
static enum summary_key find_key(struct slice key)
{
#pragma GCC unroll 16 /* so that each comparison is with a constant */
    for (enum summary_key i = 0; i < SUMMARY_KEY_COUNT; i++)
        if (slice_equal(key_names[i], key))
            return i;
    return SUMMARY_KEY_COUNT;
}

static void read_summary(struct summary *summary, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < SUMMARY_KEY_COUNT; i++)
        summary->values[i].size = 0;
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(snapshot->summary_text);
    struct error none; /* the text was checked when it was loaded, but may be empty */
    if (json_scan_enter(&scan, JSON_OBJECT, &none) < 0)
        return;
    struct slice key, value;
    while (json_scan_plain_member(&scan, &key, &value) ||
           (json_scan_member(&scan, &key, &none) > 0 && read_value(&scan, &value, &none) == 0)) {
        enum summary_key found = find_key(key);
        if (found < SUMMARY_KEY_COUNT)
            buffer_add_slice(&summary->values[found], value);
    }
}

static struct slice value_of(const struct summary *summary, enum summary_key key)
{
    return buffer_slice(&summary->values[key]);
}

static void add_cell(struct buffer *out, struct slice text)
{
    buffer_add_char(out, '\t');
    view_add_cell(out, text);
}

/* The sum of some counts. Writers leave out zeros, so only a summary with no total is silent. */
static void add_count(struct buffer *out, const struct summary *summary, enum summary_key first,
                      enum summary_key last)
{
    bool known = value_of(summary, TOTAL_ROWS).size;
    int64_t sum = 0, count;
    for (enum summary_key key = first; key <= last; key++)
        if (slice_to_int64(value_of(summary, key), &count))
            known = !__builtin_add_overflow(sum, count, &sum);
    buffer_add_char(out, '\t');
    if (known)
        buffer_add_int(out, sum);
}

static struct slice writer_of(const struct summary *summary)
{
    static const char *const engines[] = {
        [SPARK_APPLICATION] = "spark", [TRINO_QUERY] = "trino", [FLINK_JOB] = "flink"};
    for (enum summary_key key = WRITER; key <= FLINK_JOB; key++)
        if (value_of(summary, key).size)
            return engines[key] ? slice_of(engines[key]) : value_of(summary, key);
    return (struct slice){0};
}

static int compare_refs(const void *left, const void *right)
{
    const struct ref *a = left, *b = right;
    return a->snapshot != b->snapshot ? (a->snapshot < b->snapshot ? -1 : 1)
                                      : strcmp(a->name, b->name);
}

/* `refs` is sorted by compare_refs. */
static void add_refs(struct buffer *out, const struct ref *refs, size_t count, snapshot_id id)
{
    size_t first = 0;
    for (size_t end = count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (refs[middle].snapshot < id)
            first = middle + 1;
        else
            end = middle;
    }
    buffer_add_char(out, '\t');
    for (size_t i = first; i < count && refs[i].snapshot == id; i++) {
        if (i > first)
            buffer_add_char(out, ',');
        view_add_cell(out, slice_of(refs[i].name));
    }
}

static void add_line(struct buffer *out, const struct snapshot *snapshot,
                     const struct summary *summary, const struct ref *refs, size_t ref_count)
{
    buffer_add_text(out, snapshot_id_text(snapshot->id).text);
    buffer_add_char(out, '\t');
    time_format(out, snapshot->timestamp_ms);
    add_cell(out, value_of(summary, OPERATION));
    buffer_add_char(out, '\t');
    if (snapshot->parent_id != NO_SNAPSHOT)
        buffer_add_text(out, snapshot_id_text(snapshot->parent_id).text);
    add_count(out, summary, ADDED_ROWS, ADDED_ROWS);
    add_count(out, summary, DELETED_ROWS, EQUALITY_DELETES);
    add_cell(out, value_of(summary, TOTAL_ROWS));
    add_refs(out, refs, ref_count, snapshot->id);
    add_cell(out, writer_of(summary));
    add_cell(out, value_of(summary, value_of(summary, MESSAGE).size ? MESSAGE : INPUT));
    buffer_add_char(out, '\n');
}

struct log_parts {
    const struct metadata *metadata;
    const struct ref *refs;
    struct buffer *texts;
};

/* The log goes backwards through memory, which the processor does not foresee. */
static void prefetch_summary(const struct snapshot *snapshot)
{
    for (size_t at = 0; at < snapshot->summary_text.size; at += CACHE_LINE_BYTES)
        __builtin_prefetch(snapshot->summary_text.data + at);
}

static int write_part(void *context, size_t part, struct error *err)
{
    (void)err;
    const struct log_parts *parts = context;
    const struct metadata *metadata = parts->metadata;
    SCOPED(summary_free) struct summary summary = {0};
    struct buffer text = {0};
    size_t count = metadata->snapshots.count;
    for (size_t line = part * PART_LINES; line < MIN((part + 1) * PART_LINES, count); line++) {
        const struct snapshot *snapshot = metadata->snapshots.items[count - 1 - line];
        if (line + 1 < count)
            prefetch_summary(metadata->snapshots.items[count - 2 - line]);
        read_summary(&summary, snapshot);
        add_line(&text, snapshot, &summary, parts->refs, metadata->named_refs.count);
    }
    parts->texts[part] = text;
    return 0;
}

void view_log(struct buffer *out, const struct metadata *metadata)
{
    size_t ref_count = metadata->named_refs.count;
    AUTO(free) struct ref *refs = mem_zalloc(ref_count, sizeof(*refs));
    for (size_t i = 0; i < ref_count; i++)
        refs[i] = metadata->named_refs.items[i];
    qsort(refs, ref_count, sizeof(*refs), compare_refs);

    size_t count = (metadata->snapshots.count + PART_LINES - 1) / PART_LINES;
    AUTO(free) struct buffer *texts = mem_zalloc(count, sizeof *texts);
    struct cancel_token *token = cancel_enter(NULL); /* so that no part is left out */
    pool_for_each(POOL_CPU, count, write_part, &(struct log_parts){metadata, refs, texts},
                  &(struct error){0});
    cancel_enter(token);
    buffer_add_text(out, "snapshot\ttime\toperation\tparent\tadded-rows\tdeleted-rows\ttotal-rows\t"
                         "refs\twriter\tmessage\n");
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += texts[i].size;
    buffer_reserve(out, size);
    for (size_t i = 0; i < count; i++) {
        buffer_add_slice(out, buffer_slice(&texts[i]));
        buffer_free(&texts[i]);
    }
}
