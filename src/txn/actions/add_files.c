/* add-files, and the steps that add files which somebody else wrote or described. */
#include "store/location.h"
#include "txn/actions/file_description.h"
#include "txn/actions/file_index.h"
#include "txn/draft/evolution.h"
#include "txn/draft/ids.h"
#include "write/open_files.h"

struct addition {
    const struct new_files *lent; /* with the schema that they are for; */
    const struct schema *schema;
    struct output *described; /* or the action's own, of which it wrote none */
    struct output *copies;
    struct map returning;   /* recorded paths that need a new name */
    struct map searched[3]; /* manifest lists, by the status looked for */
    struct arena arena;
    struct map copy_of;  /* recorded path -> that of its copy */
    struct strings held; /* real paths */
};

/* The files that one application adds. */
struct arrival {
    struct draft *draft;
    struct file_index index;
    struct addition *addition;
};

static void addition_free(void *state)
{
    struct addition *addition = state;
    open_files_release(&addition->held);
    strings_free(&addition->held);
    map_free(&addition->copy_of);
    map_free(&addition->returning);
    for (size_t i = 0; i < COUNT_OF(addition->searched); i++)
        map_free(&addition->searched[i]);
    arena_free(&addition->arena);
    schema_unref(addition->schema);
}

static void arrival_free(struct arrival *arrival)
{
    file_index_free(&arrival->index);
}

void lent_files_attach(struct step *step, const struct new_files *files,
                       const struct schema *schema)
{
    struct addition *addition = step_state(step, sizeof *addition, addition_free);
    addition->lent = files;
    addition->schema = schema_ref(schema);
}

static int refuse_live(const struct file_index *index, const struct file_list *live,
                       struct error *err)
{
    for (size_t i = 0; i < live->count; i++) {
        const struct data_file *found;
        if (file_index_find(index, live->items[i], &found, err) < 0)
            return -1;
        if (found)
            return error_set(err, EEXIST, "%s is already in the table", found->path);
    }
    return 0;
}

static int note_if_returning(struct arrival *arrival, const struct data_file *old,
                             struct error *err)
{
    const struct data_file *found;
    if (file_index_find(&arrival->index, old, &found, err) < 0)
        return -1;
    if (found)
        map_put(&arrival->addition->returning, slice_of(found->path), found->path);
    return 0;
}

static int search_snapshot(struct arrival *arrival, const struct table_version *version,
                           const struct snapshot *snapshot, enum entry_status status,
                           struct error *err)
{
    struct map *searched = &arrival->addition->searched[status];
    if (snapshot->manifest_list && map_get(searched, slice_of(snapshot->manifest_list)))
        return 0;
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(version, snapshot, err);
    if (!list)
        return -1;
    for (size_t i = 0; i < list->count; i++) {
        const struct manifest_file *listed = &list->manifests[i];
        if (listed->added_snapshot != snapshot->id || listed->holds_deletes ||
            !listed->files[status])
            continue;
        AUTO(manifest_unref)
        const struct manifest *manifest = manifest_load(version, listed, WITHOUT_METRICS, err);
        if (!manifest)
            return -1;
        for (size_t j = 0; j < manifest->count; j++)
            if (manifest->entries[j].status == status &&
                note_if_returning(arrival, &manifest->entries[j], err) < 0)
                return -1;
    }
    if (snapshot->manifest_list)
        map_put(searched,
                slice_of(arena_strdup(&arrival->addition->arena, snapshot->manifest_list)),
                searched);
    return 0;
}

static bool only_appends(const struct snapshot *snapshot)
{
    SCOPED(buffer_free) struct buffer operation = {0};
    return snapshot_summary(snapshot, "operation", &operation) &&
           slice_is(buffer_slice(&operation), "append");
}

/*
 * When Java expires a snapshot, it deletes what an ancestor of the head removed, and what any other
 * snapshot added, without looking whether that is live again.
 */
static int find_returning(struct arrival *arrival, struct error *err)
{
    struct draft *draft = arrival->draft;
    const struct table_version *version = draft_version(draft, err);
    if (!version)
        return -1;
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&draft->removed, &cursor));)
        if (note_if_returning(arrival, entry->value, err) < 0)
            return -1;
    const struct metadata *view = draft_view(draft);
    SCOPED(map_free) struct map ancestors = {0};
    const struct snapshot *at = draft->source;
    while (at && !map_put(&ancestors, snapshot_key(at), at))
        at = metadata_snapshot(view, at->parent_id);
    for (size_t i = 0; i < view->snapshots.count; i++) {
        const struct snapshot *snapshot = view->snapshots.items[i];
        bool is_ancestor = map_get(&ancestors, snapshot_key(snapshot));
        if (is_ancestor && only_appends(snapshot))
            continue;
        if (search_snapshot(arrival, version, snapshot, is_ancestor ? ENTRY_DELETED : ENTRY_ADDED,
                            err) < 0 &&
            err->code != ENOENT)
            return -1;
    }
    return 0;
}

static int rename_to_copy(struct addition *addition, struct draft *draft, struct data_file *file,
                          struct error *err)
{
    const char *copy = map_get(&addition->copy_of, slice_of(file->path));
    if (!copy) {
        if (draft_may_work(draft, err) < 0)
            return -1;
        if (!addition->copies)
            addition->copies = draft_new_output(draft);
        copy = revive_file(addition->copies, file, err);
        if (!copy)
            return -1;
        map_put(&addition->copy_of, slice_of(file->path), copy);
    }
    file->path = copy;
    return 0;
}

static int add_unless_live(struct addition *addition, struct draft *draft, struct error *err)
{
    SCOPED(file_list_free) struct file_list live = {0};
    if (!draft_live_files(draft, WITHOUT_METRICS, &live, err))
        return -1;
    size_t first = draft->added.count;
    if ((addition->lent ? draft_add_written(draft, addition->lent, addition->schema, err)
                        : draft_add_output(draft, addition->described, err)) < 0)
        return -1;
    SCOPED(arrival_free)
    struct arrival arrival = {
        .draft = draft, .addition = addition, .index.io = draft->attempt->head->io};
    for (size_t i = first; i < draft->added.count; i++)
        if (file_index_add(&arrival.index, draft->added.items[i], err) < 0)
            return -1;
    if (refuse_live(&arrival.index, &live, err) < 0 || find_returning(&arrival, err) < 0)
        return -1;
    for (size_t i = first; i < draft->added.count; i++) {
        struct data_file *file = (struct data_file *)draft->added.items[i];
        if (__builtin_add_overflow(draft->rows, file->record_count, &draft->rows))
            return error_set(err, EINVAL, "the record counts are impossibly large");
        draft->changed.added += file->record_count;
        if (map_get(&addition->returning, slice_of(file->path)) &&
            rename_to_copy(addition, draft, file, err) < 0)
            return -1;
    }
    return 0;
}

/* A file inside the table must not be taken for an orphan meanwhile, and must become durable. */
static void hold_files(struct addition *addition, struct draft *draft, const struct json *entries)
{
    struct table_io *io = draft->attempt->head->io;
    JSON_EACH (entry, addition->held.count ? NULL : entries) {
        const char *path = json_string(json_string(entry) ? entry : json_get(entry, "path"));
        AUTO(free) char *real = path ? user_path_resolve(io, path) : NULL;
        if (!real || !location_below(real, table_io_root(io)))
            continue;
        open_files_hold(real);
        strings_add(&addition->held, real);
        strings_add(&draft->intent->lent_files, real);
    }
}

static int create_for_files(struct draft *draft, const struct json *entries, struct error *err)
{
    AUTO(schema_unref)
    struct schema *schema = files_infer_schema(draft->attempt->head->io, entries, err);
    return schema ? draft_create_table(draft, schema, NULL, err) : -1;
}

int action_add_files(struct draft *draft, struct step *step, struct error *err)
{
    struct addition *addition = step_state(step, sizeof *addition, addition_free);
    const struct json *entries = argument(step, "files");
    hold_files(addition, draft, entries);
    if (!draft_view(draft)->schema && create_for_files(draft, entries, err) < 0)
        return -1;
    if (!addition->described || !draft_can_reuse(draft, addition->described)) {
        if (draft_may_work(draft, err) < 0)
            return -1;
        struct output *output = draft_new_output(draft);
        if (files_describe(output->target.io, draft_view(draft), entries, &output->files, err) < 0)
            return -1;
        addition->described = output;
    }
    return add_unless_live(addition, draft, err);
}

int action_add_described(struct draft *draft, struct step *step, struct error *err)
{
    return add_unless_live(step->state, draft, err);
}

int action_append_written(struct draft *draft, struct step *step, struct error *err)
{
    const struct addition *addition = step->state;
    draft->rows += addition->lent->rows;
    draft->changed.added += addition->lent->rows;
    return draft_add_written(draft, addition->lent, addition->schema, err);
}

int add_files_describe(const struct table_version *version, const struct json *action,
                       struct new_files *out, struct error *err)
{
    const struct metadata *metadata = version->metadata;
    if (files_describe(version->io, metadata, json_get(action, "files"), out, err) < 0)
        return -1;
    SCOPED(file_index_free) struct file_index index = {.io = version->io};
    for (size_t i = 0; i < out->files.count; i++)
        if (file_index_add(&index, out->files.items[i], err) < 0)
            return -1;
    AUTO(plan_free)
    const struct plan *plan = plan_load(version, metadata->current, WITHOUT_METRICS, err);
    return plan ? refuse_live(&index, &plan->data, err) : -1;
}
