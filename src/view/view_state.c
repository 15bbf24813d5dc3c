#include "view/view_state.h"

#include "base/cancel.h"
#include "base/lock.h"
#include "view/data_names.h"
#include "view/fingerprint.h"

struct snapshot_view *snapshot_view_new(const struct table_version *version,
                                        const struct snapshot *snapshot,
                                        const struct schema *schema, bool csv_guard)
{
    struct snapshot_view *view = NEW(struct snapshot_view);
    view->version = table_version_for_schema(version, schema);
    view->snapshot = snapshot_ref(snapshot);
    view->schema = schema_ref(schema);
    view->csv_format = csv_guard ? ROWS_CSV_GUARDED : ROWS_CSV;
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
    schema_unref(view->schema);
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

static const void *build_plan(struct snapshot_view *view, struct error *err)
{
    const struct plan *plan = plan_load(view->version, view->snapshot, WITHOUT_METRICS, err);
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
    *data =
        (struct data_folder){plan, data_names_new(&plan->data), fingerprint_columns(view->schema),
                             mem_zalloc(plan->data.count, sizeof(*data->stored_sizes))};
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
        [PART_PLAN] = build_plan, [PART_DATA] = build_data, [PART_PARTITIONS] = build_partitions};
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
