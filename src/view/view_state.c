#include "view/view_state.h"

#include "base/cancel.h"
#include "base/lock.h"
#include "view/changed_rows.h"
#include "view/data_names.h"
#include "view/fingerprint.h"

struct snapshot_view *snapshot_view_new(struct view_subject subject)
{
    struct snapshot_view *view = NEW(struct snapshot_view);
    view->selection = selection_ref(subject.selection);
    view->schema = subject.selection->whole;
    view->version = table_version_for_schema(subject.version, view->schema);
    view->snapshot = snapshot_ref(subject.snapshot);
    const struct snapshot *before =
        subject.since ? subject.since
                      : metadata_snapshot(subject.version->metadata, view->snapshot->replaced_id);
    view->before = before ? snapshot_ref(before) : NULL;
    view->lost_before = !before && !snapshot_is_first(view->snapshot);
    view->csv_format = subject.csv_guard ? ROWS_CSV_GUARDED : ROWS_CSV;
    view->bytes = sizeof(*view);
    pthread_mutex_init(&view->lock, NULL);
    pthread_cond_init(&view->built, NULL);
    return view;
}

struct snapshot_view *snapshot_view_ref(struct snapshot_view *view)
{
    refcount_add(&view->refs);
    return view;
}

void snapshot_view_unref(struct snapshot_view *view)
{
    if (!view || !refcount_drop(&view->refs))
        return;
    struct data_folder *data = (struct data_folder *)view->parts[PART_DATA];
    if (data) {
        data_names_free(data->names);
        free((void *)data->stored_sizes);
        free(data);
    }
    partition_tree_free((struct partition_tree *)view->parts[PART_PARTITIONS]);
    plan_free(view->parts[PART_PLAN]);
    changed_rows_free((struct changed_rows *)view->parts[PART_CHANGES]);
    selection_unref(view->selection);
    if (view->before)
        snapshot_unref(view->before);
    snapshot_unref(view->snapshot);
    table_version_unref(view->version);
    pthread_cond_destroy(&view->built);
    pthread_mutex_destroy(&view->lock);
    free(view);
}

size_t snapshot_view_bytes(struct snapshot_view *view)
{
    return view->bytes;
}

int view_check_before(const struct snapshot_view *view, struct error *err)
{
    if (view->lost_before)
        return error_set(err, ENOENT, "the snapshot before %s has expired",
                         snapshot_id_text(view->snapshot->id).text);
    return 0;
}

bool view_has_all_of(const struct snapshot_view *view, const struct data_file *file)
{
    const struct row_filter *filter = view->selection->filter;
    return !filter || row_filter_test_file(filter, file,
                                           metadata_spec(view->version->metadata, file->spec_id)) ==
                          MATCHES_ALL;
}

enum row_format view_format_of(const struct snapshot_view *view, enum snapshot_file file)
{
    bool is_json =
        file == VIEW_ROWS_JSONL || file == VIEW_ADDED_JSONL || file == VIEW_REMOVED_JSONL;
    return is_json ? ROWS_JSONL : view->csv_format;
}

static const void *build_plan(struct snapshot_view *view, struct error *err)
{
    const struct row_filter *filter = view->selection->filter;
    const struct plan *plan = filter
                                  ? plan_load_matching(view->version, view->snapshot, filter, err)
                                  : plan_load(view->version, view->snapshot, WITHOUT_METRICS, err);
    if (plan)
        view->bytes += plan_bytes(plan);
    return plan;
}

static const void *build_data(struct snapshot_view *view, struct error *err)
{
    const struct plan *plan = view_part(view, PART_PLAN, err);
    if (!plan)
        return NULL;
    struct data_folder *data = NEW(struct data_folder);
    data->plan = plan;
    data->names = data_names_new(&plan->data);
    data->columns = fingerprint_columns(view->selection->shown);
    AUTO(free)
    char *both = mem_printf("%s %s", data->columns.text, view->selection->condition.text);
    data->columns_and_condition = sha256_of(slice_of(both));
    data->stored_sizes = mem_zalloc(plan->data.count, sizeof(*data->stored_sizes));
    view->bytes += data_names_bytes(data->names);
    return data;
}

static const void *build_partitions(struct snapshot_view *view, struct error *err)
{
    /* Its files are named by their index in data/. */
    const struct data_folder *data = view_part(view, PART_DATA, err);
    if (!data)
        return NULL;
    struct partition_tree *tree = partition_tree_new(data->plan, view->snapshot);
    view->bytes += tree->arena.bytes + data->plan->data.count * sizeof(size_t);
    return tree;
}

static const void *build_changes(struct snapshot_view *view, struct error *err)
{
    if (view_check_before(view, err) < 0)
        return NULL;
    const struct changed_rows *rows =
        changed_rows_load(view->version, view->before, view->snapshot, view->selection, err);
    if (rows)
        view->bytes +=
            plan_bytes(rows->files.plans[SIDE_BEFORE]) + plan_bytes(rows->files.plans[SIDE_AFTER]);
    return rows;
}

/* 1 if this thread is to build the part, 0 if it is there. */
static int claim(struct snapshot_view *view, enum view_part part, struct error *err)
{
    HOLD(&view->lock);
    while (view->building[part]) {
        if (cancel_check(err) < 0)
            return -1;
        lock_wait_ms(&view->built, &view->lock, CANCEL_POLL_MS);
    }
    view->building[part] = !view->parts[part];
    return view->building[part];
}

const void *view_part(struct snapshot_view *view, enum view_part part, struct error *err)
{
    static const void *(*const builders[])(struct snapshot_view *, struct error *) = {
        [PART_PLAN] = build_plan,
        [PART_DATA] = build_data,
        [PART_PARTITIONS] = build_partitions,
        [PART_CHANGES] = build_changes,
    };
    int claimed = view->parts[part] ? 0 : claim(view, part, err);
    if (claimed <= 0)
        return claimed < 0 ? NULL : view->parts[part];
    const void *built = builders[part](view, err);
    HOLD(&view->lock);
    view->parts[part] = built;
    view->building[part] = false;
    pthread_cond_broadcast(&view->built);
    return built;
}
