/* The files directly in a snapshot's directory: a row of `kinds` each. */
#include "model/extensions.h"
#include "view/changed_rows.h"
#include "view/column_totals.h"
#include "view/documents.h"
#include "view/file_lines.h"
#include "view/fingerprint.h"
#include "view/row_history.h"
#include "view/view_state.h"

#define LIKELY_TOTALS_LINE_BYTES 60

/* Iceberg does not record a snapshot's spec: for other engines, that of its newest manifest. */
static const struct spec *find_spec(struct snapshot_view *view, struct error *err)
{
    const struct metadata *metadata = view->version->metadata;
    const struct spec *spec = NULL;
    int64_t id;
    if (snapshot_summary_int(view->snapshot, SUMMARY_SPEC_ID, &id) && id == (int32_t)id)
        spec = metadata_spec(metadata, (int32_t)id);
    if (!spec && metadata->specs.count > 1) {
        AUTO(manifest_list_unref)
        const struct manifest_list *list = manifest_list_load(view->version, view->snapshot, err);
        if (!list)
            return NULL;
        spec = list->count ? metadata_spec(metadata, list->manifests[0].spec_id) : NULL;
    }
    return spec ? spec : metadata->specs.items[0];
}

static int write_document(struct snapshot_view *view, enum snapshot_file file, struct buffer *out,
                          struct error *err)
{
    const struct metadata *metadata = view->version->metadata;
    if (file == VIEW_SNAPSHOT_JSON) {
        view_snapshot_json(out, view->snapshot);
    } else if (file == VIEW_SCHEMA_JSON) {
        view_schema_json(out, view->selection->shown);
    } else if (file == VIEW_COLUMNS_TSV) {
        return column_totals_write(out, view->version, view->snapshot, view->schema, err);
    } else if (file == VIEW_PARTITIONS_TSV) {
        const struct plan *plan = view_part(view, PART_PLAN, err);
        if (!plan)
            return -1;
        partition_totals_write(out, plan, view->snapshot);
    } else if (file == VIEW_INDEXES_JSON) {
        view_indexes_json(out, metadata, indexes_version_of(metadata, view->snapshot));
    } else {
        const struct spec *spec = find_spec(view, err);
        if (!spec)
            return -1;
        view_spec_json(out, spec);
    }
    return 0;
}

static int size_of_document(struct snapshot_view *view, enum snapshot_file file,
                            struct size_estimate *out, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    int result = write_document(view, file, &text, err);
    *out = estimate_exact((int64_t)text.size);
    return result;
}

static int render_document(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                           struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    return write_document(view, file, &text, err) < 0 ? -1
                                                      : sink_write(sink, buffer_slice(&text), err);
}

static int size_of_digest(struct snapshot_view *view, enum snapshot_file file,
                          struct size_estimate *out, struct error *err)
{
    (void)view, (void)file, (void)err;
    *out = estimate_exact(sizeof(struct sha256_text));
    return 0;
}

static int render_digest(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                         struct error *err)
{
    (void)file;
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return -1;
    struct sha256_text columns = fingerprint_columns(view->schema);
    struct sha256_text line = fingerprint_state(plan, &columns);
    line.text[sizeof(line.text) - 1] = '\n';
    return sink_write(sink, (struct slice){line.text, sizeof(line.text)}, err);
}

static struct comparison comparison_of(const struct snapshot_view *view)
{
    const struct row_filter *filter = view->selection->filter;
    return (struct comparison){
        view->version, {view->before, view->snapshot}, {filter, filter}, false};
}

static int size_of_file_lines(struct snapshot_view *view, enum snapshot_file file,
                              struct size_estimate *out, struct error *err)
{
    struct workload work = {0};
    if (file != VIEW_CHANGES_JSONL) {
        AUTO(manifest_list_unref)
        const struct manifest_list *list = manifest_list_load(view->version, view->snapshot, err);
        if (!list)
            return -1;
        workload_add_manifests(&work, list->manifests, list->count);
    } else {
        SCOPED(manifest_changes_free) struct manifest_changes changes = {0};
        const struct comparison comparison = comparison_of(view);
        if (view_check_before(view, err) < 0 ||
            manifest_changes_load(&changes, &comparison, err) < 0)
            return -1;
        for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++)
            workload_add_manifests(&work, changes.unshared[side].items,
                                   changes.unshared[side].count);
    }
    *out = estimate_file_lines(view->schema, work);
    return 0;
}

/* They have less to say than files.jsonl, from the same manifests. */
static int size_of_totals(struct snapshot_view *view, enum snapshot_file file,
                          struct size_estimate *out, struct error *err)
{
    if (size_of_file_lines(view, file, out, err) < 0)
        return -1;
    if (file == VIEW_COLUMNS_TSV)
        out->likely = (int64_t)(view->schema->root.field_count + 1) * LIKELY_TOTALS_LINE_BYTES;
    else if (spec_is_unpartitioned(view->version->metadata->spec))
        out->likely = LIKELY_TOTALS_LINE_BYTES;
    else
        out->likely = out->likely / 10 + LIKELY_TOTALS_LINE_BYTES;
    return 0;
}

static int render_file_lines(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                             struct error *err)
{
    if (file == VIEW_FILES_JSONL)
        return file_lines_render(view->version, view->snapshot, view->selection, sink, err);
    const struct comparison comparison = comparison_of(view);
    if (view_check_before(view, err) < 0)
        return -1;
    return change_lines_render(&comparison, view->selection, sink, err);
}

static enum side side_of(enum snapshot_file file)
{
    return file == VIEW_ADDED_CSV || file == VIEW_ADDED_JSONL ? SIDE_AFTER : SIDE_BEFORE;
}

static int size_of_changed_rows(struct snapshot_view *view, enum snapshot_file file,
                                struct size_estimate *out, struct error *err)
{
    const struct changed_rows *rows = view_part(view, PART_CHANGES, err);
    if (!rows)
        return -1;
    const struct file_changes *changes = &rows->files;
    enum side side = side_of(file);
    struct workload shown = {0}, other = {0};
    workload_add_files(&shown, &changes->files[side]);
    workload_add_files(&other, &changes->files[!side]);
    struct workload read = shown;
    if (changes->files[side].count) {
        workload_add_files(&read, &changes->files[!side]);
        workload_add_files(&read, &changes->plans[side]->deletes);
        workload_add_files(&read, &changes->plans[!side]->deletes);
    }
    const struct type *root = &view->selection->shown->root;
    enum row_format format = view_format_of(view, file);
    *out = estimate_text(view->version, root, format, read, shown);
    /* Most of the rows that both sides have are carried over by a rewrite. */
    struct workload likely =
        workload_of_rows(shown, MAX(shown.rows - other.rows, shown.rows / 100));
    out->likely = estimate_text(view->version, root, format, read, likely).likely;
    return 0;
}

static int render_changed_rows(struct snapshot_view *view, enum snapshot_file file,
                               struct sink sink, struct error *err)
{
    const struct changed_rows *rows = view_part(view, PART_CHANGES, err);
    if (!rows)
        return -1;
    enum row_format format = view_format_of(view, file);
    SCOPED(buffer_free) struct buffer header = {0};
    render_header(&header, format, &view->selection->shown->root);
    return changed_rows_render(rows, side_of(file), row_printer_of(&format, buffer_slice(&header)),
                               sink, err);
}

static int size_of_history(struct snapshot_view *view, enum snapshot_file file,
                           struct size_estimate *out, struct error *err)
{
    (void)file, (void)err;
    *out = row_history_estimate(view->version, view->snapshot, view->selection);
    return 0;
}

static int render_history(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                          struct error *err)
{
    (void)file;
    return row_history_render(view->version, view->snapshot, view->selection, view->csv_format,
                              sink, err);
}

static const struct {
    int (*estimate)(struct snapshot_view *view, enum snapshot_file file, struct size_estimate *out,
                    struct error *err);
    int (*render)(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                  struct error *err);
    bool is_comparison;
} kinds[] = {
    [VIEW_SNAPSHOT_JSON] = {size_of_document, render_document, false},
    [VIEW_SCHEMA_JSON] = {size_of_document, render_document, false},
    [VIEW_SPEC_JSON] = {size_of_document, render_document, false},
    [VIEW_INDEXES_JSON] = {size_of_document, render_document, false},
    [VIEW_DIGEST] = {size_of_digest, render_digest, false},
    [VIEW_FILES_JSONL] = {size_of_file_lines, render_file_lines, false},
    [VIEW_CHANGES_JSONL] = {size_of_file_lines, render_file_lines, true},
    [VIEW_ROWS_CSV] = {rows_estimate, rows_render, false},
    [VIEW_ROWS_JSONL] = {rows_estimate, rows_render, false},
    [VIEW_SAMPLE_CSV] = {rows_estimate, rows_render, false},
    [VIEW_ADDED_CSV] = {size_of_changed_rows, render_changed_rows, true},
    [VIEW_REMOVED_CSV] = {size_of_changed_rows, render_changed_rows, true},
    [VIEW_ADDED_JSONL] = {size_of_changed_rows, render_changed_rows, true},
    [VIEW_REMOVED_JSONL] = {size_of_changed_rows, render_changed_rows, true},
    [VIEW_HISTORY_CSV] = {size_of_history, render_history, false},
    [VIEW_COUNT] = {count_estimate, count_render, false},
    [VIEW_COLUMNS_TSV] = {size_of_totals, render_document, false},
    [VIEW_PARTITIONS_TSV] = {size_of_totals, render_document, false},
};

bool snapshot_view_has(const struct snapshot_view *view, enum snapshot_file file)
{
    return !kinds[file].is_comparison || !view->lost_before;
}

int snapshot_view_estimate(struct snapshot_view *view, enum snapshot_file file,
                           struct size_estimate *out, struct error *err)
{
    return kinds[file].estimate(view, file, out, err);
}

int snapshot_view_render(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                         struct error *err)
{
    return kinds[file].render(view, file, sink, err);
}
