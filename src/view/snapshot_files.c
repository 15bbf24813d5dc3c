/* The files directly in a snapshot's directory: a row of `kinds` each. */
#include "model/extensions.h"
#include "view/changes.h"
#include "view/documents.h"
#include "view/file_lines.h"
#include "view/fingerprint.h"
#include "view/row_stream.h"
#include "view/view_state.h"

#define SAMPLE_ROWS 100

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
        view_schema_json(out, view->schema);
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
    *out = (struct size_estimate){.at_most = (int64_t)text.size, .cheap = true, .exact = true};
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
    *out = (struct size_estimate){.at_most = sizeof(struct sha256_text), .exact = true};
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

static int size_of_file_lines(struct snapshot_view *view, enum snapshot_file file,
                              struct size_estimate *out, struct error *err)
{
    struct workload work = {0};
    if (file == VIEW_FILES_JSONL) {
        AUTO(manifest_list_unref)
        const struct manifest_list *list = manifest_list_load(view->version, view->snapshot, err);
        if (!list)
            return -1;
        workload_add_manifests(&work, list->manifests, list->count);
    } else {
        SCOPED(manifest_changes_free) struct manifest_changes changes = {0};
        if (manifest_changes_load(&changes, view->version, view->snapshot, err) < 0)
            return -1;
        for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++)
            workload_add_manifests(&work, changes.unshared[side].items,
                                   changes.unshared[side].count);
    }
    *out = estimate_file_lines(view->schema, work);
    return 0;
}

static int render_file_lines(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                             struct error *err)
{
    return (file == VIEW_FILES_JSONL ? file_lines_render : change_lines_render)(
        view->version, view->snapshot, view->schema, sink, err);
}

/* The files that surely hold the first rows: with deletes, that could be all of them. */
static struct file_list files_of_sample(const struct plan *plan)
{
    struct file_list files = {.items = plan->data.items};
    for (int64_t wanted = SAMPLE_ROWS; wanted > 0 && files.count < plan->data.count; files.count++)
        wanted -= plan->deletes.count ? 0 : MAX(files.items[files.count]->record_count, 0);
    return files;
}

static int size_of_rows(struct snapshot_view *view, enum snapshot_file file,
                        struct size_estimate *out, struct error *err)
{
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return -1;
    struct file_list files = file == VIEW_SAMPLE_CSV ? files_of_sample(plan) : plan->data;
    struct workload shown = {0};
    workload_add_files(&shown, &files);
    struct workload read = shown;
    workload_add_files(&read, &plan->deletes);
    if (file == VIEW_SAMPLE_CSV) {
        /* Room for the first rows to be far larger than the rest. */
        shown.bytes *= MIN(SAMPLE_ROWS * SAMPLE_ROWS / MAX(shown.rows, 1), 1);
        shown.rows = MIN(shown.rows, SAMPLE_ROWS * SAMPLE_ROWS);
    }
    *out = estimate_text(view->version, view->schema, read, shown);
    return 0;
}

static int render_all_rows(struct snapshot_view *view, enum snapshot_file file, struct sink sink,
                           struct error *err)
{
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return -1;
    const struct row_selection rows = {.plan = plan,
                                       .schema = view->schema,
                                       .files = &plan->data,
                                       .limit = file == VIEW_SAMPLE_CSV ? SAMPLE_ROWS : 0};
    return row_stream_render(&rows, file == VIEW_ROWS_JSONL ? ROWS_JSONL : view->csv_format, sink,
                             err);
}

static enum side side_of(enum snapshot_file file)
{
    return file == VIEW_ADDED_CSV ? SIDE_AFTER : SIDE_BEFORE;
}

static int size_of_changed_rows(struct snapshot_view *view, enum snapshot_file file,
                                struct size_estimate *out, struct error *err)
{
    SCOPED(file_changes_free) struct file_changes changes = {0};
    if (file_changes_load(&changes, view->version, view->snapshot, CHANGED_ROWS, err) < 0)
        return -1;
    enum side side = side_of(file);
    struct workload shown = {0};
    workload_add_files(&shown, &changes.files[side]);
    struct workload read = shown;
    if (changes.files[side].count) {
        workload_add_files(&read, &changes.files[!side]);
        workload_add_files(&read, &changes.plans[side]->deletes);
        workload_add_files(&read, &changes.plans[!side]->deletes);
    }
    *out = estimate_text(view->version, view->schema, read, shown);
    return 0;
}

static int render_changed_rows(struct snapshot_view *view, enum snapshot_file file,
                               struct sink sink, struct error *err)
{
    return changed_rows_render(view->version, view->snapshot, view->schema, side_of(file),
                               view->csv_format, sink, err);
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
    [VIEW_ROWS_CSV] = {size_of_rows, render_all_rows, false},
    [VIEW_ROWS_JSONL] = {size_of_rows, render_all_rows, false},
    [VIEW_SAMPLE_CSV] = {size_of_rows, render_all_rows, false},
    [VIEW_ADDED_CSV] = {size_of_changed_rows, render_changed_rows, true},
    [VIEW_REMOVED_CSV] = {size_of_changed_rows, render_changed_rows, true},
};

bool snapshot_view_has(const struct snapshot_view *view, enum snapshot_file file)
{
    return !kinds[file].is_comparison ||
           metadata_snapshot(view->version->metadata, view->snapshot->replaced_id) ||
           snapshot_is_first(view->snapshot);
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
