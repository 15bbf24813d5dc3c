#include "txn/commit/summary.h"

#include "model/extensions.h"
#include "scan/delete_index.h"
#include "txn/draft/ids.h"

#define SUMMARY_ACTIONS "bergfs.actions"

enum count {
    DATA_FILES,
    RECORDS,
    BYTES,
    DELETE_FILES,
    POSITION_DELETES,
    EQUALITY_DELETES,
    POSITION_DELETE_FILES,
    EQUALITY_DELETE_FILES,
    VECTORS,
    COUNTS
};

static const struct {
    const char *added, *removed, *total;
} count_keys[COUNTS] = {
    {"added-data-files", "deleted-data-files", "total-data-files"},
    {"added-records", "deleted-records", "total-records"},
    {"added-files-size", "removed-files-size", "total-files-size"},
    {"added-delete-files", "removed-delete-files", "total-delete-files"},
    {"added-position-deletes", "removed-position-deletes", "total-position-deletes"},
    {"added-equality-deletes", "removed-equality-deletes", "total-equality-deletes"},
    {"added-position-delete-files", "removed-position-delete-files", NULL},
    {"added-equality-delete-files", "removed-equality-delete-files", NULL},
    {"added-dvs", "removed-dvs", NULL},
};

/* Wide enough that no recorded numbers overflow it. */
struct tally {
    int128 of[COUNTS];
};

static void tally_files(struct tally *tally, const struct file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        bool by_position = file->content == CONTENT_POSITION_DELETES;
        bool is_vector = is_deletion_vector(file);
        tally->of[BYTES] += is_vector ? file->details->content_size : file->file_size;
        if (file->content == CONTENT_DATA) {
            tally->of[DATA_FILES]++;
            tally->of[RECORDS] += file->record_count;
        } else {
            tally->of[DELETE_FILES]++;
            tally->of[is_vector     ? VECTORS
                      : by_position ? POSITION_DELETE_FILES
                                    : EQUALITY_DELETE_FILES]++;
            tally->of[by_position ? POSITION_DELETES : EQUALITY_DELETES] += file->record_count;
        }
    }
}

static void set_count(struct json *summary, const char *key, int128 count)
{
    json_set_string(summary, key, snapshot_id_text(MIN(MAX(count, 0), INT64_MAX)).text);
}

/* From the source's summary; where that lacks one, from its manifests. */
static int read_totals(struct draft *draft, struct tally *totals, struct error *err)
{
    bool complete = true;
    for (int i = 0; draft->source && complete && i < COUNTS && count_keys[i].total; i++) {
        int64_t total = 0;
        complete = snapshot_summary_int(draft->source, count_keys[i].total, &total);
        totals->of[i] = total;
    }
    if (complete && !draft->plan)
        return 0;
    const struct plan *plan = draft_plan(draft, WITHOUT_METRICS, err);
    if (!plan)
        return -1;
    *totals = (struct tally){0};
    tally_files(totals, &plan->data);
    tally_files(totals, &plan->deletes);
    return 0;
}

static int add_totals(struct json *summary, struct draft *draft, const struct file_list *removed,
                      struct error *err)
{
    struct tally totals = {0}, gone = {0};
    if (read_totals(draft, &totals, err) < 0)
        return -1;
    tally_files(&totals, &draft->added);
    tally_files(&gone, removed);
    for (int i = 0; i < COUNTS && count_keys[i].total; i++)
        set_count(summary, count_keys[i].total, totals.of[i] - gone.of[i]);
    return 0;
}

static void collect_partitions(struct draft *draft, const struct file_list *files, struct map *seen)
{
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < files->count; i++) {
        const struct spec *spec = metadata_spec(draft_view(draft), files->items[i]->spec_id);
        if (!spec)
            continue;
        key.size = 0;
        spec_add_partition_key(&key, spec, files->items[i]->partition);
        if (!map_get(seen, buffer_slice(&key)))
            map_put(seen, (struct slice){arena_copy(&draft->arena, buffer_slice(&key)), key.size},
                    spec);
    }
}

static void add_changes(struct json *summary, struct draft *draft, const struct file_list *added,
                        const struct file_list *removed)
{
    struct tally more = {0}, fewer = {0};
    tally_files(&more, added);
    tally_files(&fewer, removed);
    for (int i = 0; i < COUNTS; i++) {
        if (more.of[i])
            set_count(summary, count_keys[i].added, more.of[i]);
        if (fewer.of[i])
            set_count(summary, count_keys[i].removed, fewer.of[i]);
    }
    SCOPED(map_free) struct map partitions = {0};
    collect_partitions(draft, added, &partitions);
    collect_partitions(draft, removed, &partitions);
    set_count(summary, "changed-partition-count", partitions.count);
}

static void index_files(struct draft *draft, struct map *map, const struct file_list *files)
{
    for (size_t i = 0; i < files->count; i++)
        map_put(map, data_file_identity(files->items[i], &draft->arena), files->items[i]);
}

/* Strikes the draft's files off `before`; those that were not there go to `added`. */
static void strike_files(struct draft *draft, struct map *before, const struct file_list *files,
                         struct file_list *added)
{
    for (size_t i = 0; i < files->count; i++) {
        struct slice identity = data_file_identity(files->items[i], &draft->arena);
        if (!map_get(&draft->removed, identity) && !map_remove(before, identity))
            VECTOR_PUSH(added, files->items[i]);
    }
}

/*
 * A rollback counts against the head that it replaces. If that cannot be read, which may be just
 * why it is rolled back, the counts are left out.
 */
static int add_rollback_changes(struct json *summary, struct draft *draft, struct error *err)
{
    const struct plan *target = draft_plan(draft, WITHOUT_METRICS, err);
    if (!target)
        return -1;
    const struct plan *replaced = draft_plan_of(draft, draft->head, WITHOUT_METRICS, err);
    if (!replaced)
        return err->code == EINTR ? -1 : 0;
    SCOPED(map_free) struct map before = {0};
    SCOPED(file_list_free) struct file_list added = {0};
    SCOPED(file_list_free) struct file_list removed = {0};
    index_files(draft, &before, &replaced->data);
    index_files(draft, &before, &replaced->deletes);
    strike_files(draft, &before, &target->data, &added);
    strike_files(draft, &before, &target->deletes, &added);
    for (size_t i = 0; i < draft->added.count; i++)
        VECTOR_PUSH(&added, draft->added.items[i]);
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&before, &cursor));)
        VECTOR_PUSH(&removed, entry->value);
    add_changes(summary, draft, &added, &removed);
    return 0;
}

static const char *operation_of(const struct draft *draft)
{
    if (draft->rolled_back)
        return "overwrite";
    if (!draft->removed.count && !draft->new_deletes.count)
        return "append";
    if (!draft->rows_changed)
        return "replace";
    return draft->added.count > draft->new_deletes.count ? "overwrite" : "delete";
}

static void add_action_names(struct json *summary, const struct intent *intent)
{
    SCOPED(strings_free) struct strings names = {0};
    for (size_t i = 0; i < intent->steps.count; i++)
        if (!strings_contain(&names, intent->steps.items[i].action->name))
            strings_add(&names, intent->steps.items[i].action->name);
    AUTO(free) char *text = strings_join(&names, ",");
    if (!text_equal(text, "append"))
        json_set_string(summary, SUMMARY_ACTIONS, text);
}

static void add_own_keys(struct json *summary, const struct draft *draft)
{
    const struct intent *intent = draft->intent;
    if (intent->options.message)
        json_set_string(summary, SUMMARY_MESSAGE, intent->options.message);
    if (intent->input_name)
        json_set_string(summary, SUMMARY_INPUT, intent->input_name);
    if (intent->writer)
        json_set_string(summary, SUMMARY_WRITER, intent->writer);
    if (draft->head && draft->head != draft->source)
        json_set_string(summary, SUMMARY_REPLACED, snapshot_id_text(draft->head->id).text);
    set_count(summary, SUMMARY_SPEC_ID, draft_view(draft)->spec->id);
    set_count(summary, SUMMARY_INDEXES_ID, draft->indexes_version);
    if (json_count(draft->partitions)) {
        AUTO(free) char *partitions = json_to_text(draft->partitions);
        json_set_string(summary, SUMMARY_PARTITIONS, partitions);
    }
    add_action_names(summary, intent);
    ids_add_to_summary(draft, summary);
}

struct json *summary_build(struct draft *draft, const struct file_list *removed, struct error *err)
{
    AUTO(json_free) struct json *summary = json_new_object();
    json_set_string(summary, "operation", operation_of(draft));
    if (!draft->rolled_back)
        add_changes(summary, draft, &draft->added, removed);
    else if (add_rollback_changes(summary, draft, err) < 0)
        return NULL;
    if (add_totals(summary, draft, removed, err) < 0)
        return NULL;
    add_own_keys(summary, draft);
    return TAKE(summary);
}
