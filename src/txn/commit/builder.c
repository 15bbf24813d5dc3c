#include "txn/commit/builder.h"

#include "base/clock.h"
#include "model/lineage.h"
#include "txn/commit/manifests.h"
#include "txn/commit/summary.h"
#include "txn/draft/ids.h"

/* An expired id that a snapshot still names as its parent would join two ancestries. */
static bool id_is_taken(const struct metadata *metadata, snapshot_id id)
{
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        if (metadata->snapshots.items[i]->id == id || metadata->snapshots.items[i]->parent_id == id)
            return true;
    return false;
}

static snapshot_id next_snapshot_id(const struct metadata *metadata)
{
    snapshot_id id = MAX(properties_int(metadata->properties, PROPERTY_LAST_SNAPSHOT_ID, 0), 0);
    do
        id++;
    while (id_is_taken(metadata, id));
    return id;
}

/* Existing entries count too: those of an upgraded table have no ids yet. */
static int assign_row_ids(struct manifest_set *set, struct error *err)
{
    const struct metadata *view = draft_view(set->draft);
    set->first_row_id = set->next_row_id =
        metadata_has_lineage(view) ? metadata_next_row_id(view) : NO_ROW_ID;
    for (size_t i = 0; metadata_has_lineage(view) && i < set->list.manifests.count; i++) {
        struct manifest_file *manifest = &set->list.manifests.items[i];
        if (manifest->holds_deletes || manifest->has_row_ids)
            continue;
        manifest->has_row_ids = true;
        manifest->first_row_id = set->next_row_id;
        int128 next =
            (int128)set->next_row_id + manifest->rows[ENTRY_ADDED] + manifest->rows[ENTRY_EXISTING];
        if (next > INT64_MAX)
            return error_set(err, EFBIG, "the table has run out of row ids");
        set->next_row_id = (int64_t)next;
    }
    return 0;
}

/* The names are Java's: table buckets refuse others. */
static int store_manifests(struct manifest_set *set, struct error *err)
{
    struct draft *draft = set->draft;
    struct built_list *list = &set->list;
    struct uuid_text uuid = uuid_random();
    for (size_t i = 0; i < set->fresh.count; i++) {
        struct new_manifest *fresh = &set->fresh.items[i];
        AUTO(free) char *name = mem_printf("%s-m%zu.avro", uuid.text, i);
        list->manifests.items[fresh->index].path =
            attempt_add_file(draft->attempt, name, &fresh->bytes, &list->arena);
    }
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (manifest_list_write(&bytes, list->manifests.items, list->manifests.count, set->snapshot,
                            draft->source ? draft->source->id : NO_SNAPSHOT, set->sequence_number,
                            set->first_row_id, err) < 0)
        return -1;
    AUTO(free)
    char *name = mem_printf("snap-%s-0-%s.avro", snapshot_id_text(set->snapshot).text, uuid.text);
    list->path = attempt_add_file(draft->attempt, name, &bytes, &list->arena);
    return 0;
}

/* Never before the table's last change, so that the snapshot log stays in order. */
static int64_t commit_time(const struct metadata *metadata)
{
    int64_t time_ms = MAX(clock_now_ms(), metadata->last_updated_ms);
    size_t count = metadata->snapshot_log.count;
    return count ? MAX(time_ms, metadata->snapshot_log.items[count - 1].timestamp_ms) : time_ms;
}

static int add_snapshot(struct manifest_set *set, const struct json *summary, struct error *err)
{
    struct draft *draft = set->draft;
    AUTO(json_free) struct json *json = json_new_object();
    json_set_int(json, "sequence-number", set->sequence_number);
    json_set(json, "snapshot-id", snapshot_id_to_json(set->snapshot));
    if (draft->source)
        json_set(json, "parent-snapshot-id", snapshot_id_to_json(draft->source->id));
    json_set_int(json, "timestamp-ms", commit_time(draft_view(draft)));
    json_set(json, "summary", json_copy(summary));
    json_set_string(json, "manifest-list", set->list.path);
    json_set_int(json, "schema-id", draft_view(draft)->schema->id);
    if (set->first_row_id != NO_ROW_ID) {
        json_set_int(json, "first-row-id", set->first_row_id);
        json_set_int(json, "added-rows", set->next_row_id - set->first_row_id);
        edit_set_next_row_id(draft_edit(draft), set->next_row_id);
    }
    AUTO(snapshot_unref) const struct snapshot *snapshot = snapshot_from_json(json, err);
    if (!snapshot || edit_add_snapshot(draft_edit(draft), snapshot, err) < 0)
        return -1;
    ids_outlive_head(draft, snapshot);
    edit_set_property(draft->edit, PROPERTY_LAST_SNAPSHOT_ID, snapshot_id_text(set->snapshot).text);
    return 0;
}

static int move_refs(struct draft *draft, snapshot_id id, struct error *err)
{
    const struct ref *old = metadata_find_ref(draft_view(draft), draft->branch);
    struct ref branch = old ? *old : (struct ref){.type = REF_BRANCH};
    branch.name = draft->branch;
    VECTOR_PUSH(&draft->late_refs, branch);
    for (size_t i = 0; i < draft->late_refs.count; i++) {
        draft->late_refs.items[i].snapshot = id;
        if (edit_set_ref(draft->edit, &draft->late_refs.items[i], err) < 0)
            return -1;
    }
    return 0;
}

static int check_limits(const struct manifest_set *set, struct error *err)
{
    if (set->snapshot > INT64_MAX || draft_view(set->draft)->last_sequence_number == INT64_MAX)
        return error_set(err, EFBIG, "the table has run out of snapshot or sequence numbers");
    return 0;
}

int draft_build_snapshot(struct draft *draft, struct error *err)
{
    if (draft_settle_deletes(draft, err) < 0)
        return -1;
    SCOPED(manifest_set_free)
    struct manifest_set set = {.draft = draft, .snapshot = next_snapshot_id(draft_view(draft))};
    if (check_limits(&set, err) < 0)
        return -1;
    set.sequence_number = draft_view(draft)->last_sequence_number + 1;
    if (manifest_set_build(&set, err) < 0 || assign_row_ids(&set, err) < 0)
        return -1;
    AUTO(json_free) struct json *summary = summary_build(draft, &set.removed, err);
    if (!summary)
        return -1;

    struct attempt *attempt = draft->attempt;
    size_t file_count = attempt->unwritten.count;
    if (store_manifests(&set, err) < 0 || add_snapshot(&set, summary, err) < 0 ||
        move_refs(draft, set.snapshot, err) < 0) {
        attempt_forget_files(attempt, file_count);
        return -1;
    }
    built_list_free(&attempt->last_list);
    attempt->last_list = set.list;
    set.list = (struct built_list){0};
    draft->snapshot = set.snapshot;
    return 0;
}
