/* The files of a draft: those of its source, less the removed ones, plus the added ones. */
#include "base/file.h"
#include "scan/file_zone.h"
#include "txn/draft/draft.h"

const struct table_version *draft_version(struct draft *draft, struct error *err)
{
    const struct table_version *head = draft->attempt->head;
    if (attempt_flush(draft->attempt, err) < 0)
        return NULL;
    if (head->metadata && edit_is_empty(draft->edit))
        return head;
    if (!draft->version) {
        SCOPED(strings_free) struct strings dropped = {0};
        struct table_version *version = NEW(struct table_version);
        version->metadata = edit_finish(draft->edit, head->metadata_file, &dropped);
        version->io = table_io_ref(head->io);
        version->location = mem_strdup(head->location);
        version->number = -1;
        VECTOR_PUSH(&draft->versions, version);
        draft->version = version;
    }
    return draft->version;
}

const struct plan *draft_plan_of(struct draft *draft, const struct snapshot *snapshot,
                                 enum manifest_detail detail, struct error *err)
{
    const struct table_version *version = draft_version(draft, err);
    const struct plan *plan = version ? plan_load(version, snapshot, detail, err) : NULL;
    if (plan)
        VECTOR_PUSH(&draft->plans, plan);
    return plan;
}

const struct plan *draft_plan(struct draft *draft, enum manifest_detail detail, struct error *err)
{
    if (!draft->plan || detail > draft->plan_detail) {
        draft->plan_detail = MAX(detail, draft->plan_detail);
        draft->saw_all_manifests = true;
        draft->plan = draft_plan_of(draft, draft->source, draft->plan_detail, err);
        if (draft->plan)
            ((struct plan *)draft->plan)->new_deletes = &draft->new_deletes;
    }
    return draft->plan;
}

const struct data_file *draft_find_removed(struct draft *draft, const struct data_file *file)
{
    return draft->removed.count ? map_get(&draft->removed, data_file_identity(file, &draft->arena))
                                : NULL;
}

static void add_live_files(struct draft *draft, const struct plan *plan, struct file_list *out)
{
    for (size_t i = 0; i < plan->data.count; i++)
        if (!draft_find_removed(draft, plan->data.items[i]))
            VECTOR_PUSH(out, plan->data.items[i]);
    for (size_t i = 0; i < draft->added.count; i++)
        VECTOR_PUSH(out, draft->added.items[i]);
}

const struct plan *draft_live_files(struct draft *draft, enum manifest_detail detail,
                                    struct file_list *out, struct error *err)
{
    const struct plan *plan = draft_plan(draft, detail, err);
    if (plan)
        add_live_files(draft, plan, out);
    return plan;
}

/* Of the delete manifests, and the data manifests that the filter lets through; none if NULL. */
static const struct plan *load_pruned_plan(struct draft *draft, const struct row_filter *filter,
                                           struct error *err)
{
    const struct table_version *version = draft_version(draft, err);
    AUTO(manifest_list_unref)
    const struct manifest_list *list =
        version ? manifest_list_load(version, draft->source, err) : NULL;
    if (!list)
        return NULL;
    AUTO(free) struct manifest_file *kept = mem_zalloc(list->count, sizeof *kept);
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct manifest_file *listed = &list->manifests[i];
        const struct spec *spec = metadata_spec(version->metadata, listed->spec_id);
        if (!listed->holds_deletes && !(filter && manifest_may_match(listed, spec, filter)))
            continue;
        kept[count++] = *listed;
        map_put(&draft->seen_manifests, arena_slice(&draft->arena, slice_of(listed->path)), draft);
    }
    const struct plan *plan = plan_of_manifests(version, kept, count, WITH_METRICS, err);
    if (!plan)
        return NULL;
    ((struct plan *)plan)->new_deletes = &draft->new_deletes;
    VECTOR_PUSH(&draft->plans, plan);
    return draft->pruned_plan = plan;
}

const struct plan *draft_reading_plan(struct draft *draft, struct error *err)
{
    if (draft->plan || !draft->source)
        return draft_plan(
            draft, draft->plan && draft->plan->deletes.count ? WITH_METRICS : WITHOUT_METRICS, err);
    return draft->pruned_plan ? draft->pruned_plan : load_pruned_plan(draft, NULL, err);
}

int draft_matching_files(struct draft *draft, const struct row_filter *filter,
                         struct file_list *out, struct error *err)
{
    /* Plans are kept to the end, so the later steps of a document share a whole one. */
    bool is_first = draft->source && !draft->saw_all_manifests && !draft->has_pruned;
    draft->has_pruned = true;
    const struct plan *plan =
        is_first ? load_pruned_plan(draft, filter, err) : draft_plan(draft, WITH_METRICS, err);
    if (plan)
        add_live_files(draft, plan, out);
    return plan ? 0 : -1;
}

bool draft_has_seen(const struct draft *draft, const struct manifest_file *listed)
{
    return draft->saw_all_manifests || map_get(&draft->seen_manifests, slice_of(listed->path));
}

void draft_add_rows_key(struct buffer *key, const struct plan *plan, const struct data_file *file)
{
    SCOPED(file_list_free) struct file_list deletes = {0};
    SCOPED(strings_free) struct strings names = {0};
    plan_deletes_for(plan, file, &deletes);
    for (size_t i = 0; i < deletes.count; i++) {
        const struct file_details *details = deletes.items[i]->details;
        strings_add_owned(&names, mem_printf("%s %lld", deletes.items[i]->path,
                                             details ? (long long)details->content_offset : -1));
    }
    strings_sort(&names);
    buffer_add_text(key, file->path);
    for (size_t i = 0; i < names.count; i++) {
        buffer_add_char(key, '\0');
        buffer_add_text(key, names.items[i]);
    }
}

void draft_add_rewrite_key(struct buffer *key, const struct plan *plan,
                           const struct data_file *file)
{
    buffer_add(key, &file->first_row_id, sizeof file->first_row_id);
    draft_add_rows_key(key, plan, file);
}

void draft_replace_deletes(struct draft *draft, const struct data_file *deletes)
{
    map_put(&draft->new_deletes, slice_of(deletes->details->referenced_data_file), deletes);
    draft->file_changes++;
}

int draft_settle_deletes(struct draft *draft, struct error *err)
{
    if (!draft->removed.count && !draft->new_deletes.count)
        return 0;
    if (draft_drop_dangling_deletes(draft, err) < 0)
        return -1;
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&draft->new_deletes, &cursor));) {
        const struct data_file *deletes = entry->value;
        draft_add_file(draft, deletes, deletes->spec_id);
    }
    return 0;
}

void draft_add_file(struct draft *draft, const struct data_file *file, int32_t spec_id)
{
    struct data_file *entry = ARENA_NEW(&draft->arena, struct data_file, 1);
    *entry = *file;
    entry->spec_id = spec_id;
    entry->status = ENTRY_ADDED;
    entry->sequence_number = entry->file_sequence_number = NO_SEQUENCE_NUMBER;
    entry->first_row_id = NO_ROW_ID;
    VECTOR_PUSH(&draft->added, entry);
    draft->file_changes++;
}

void draft_remove_file(struct draft *draft, const struct data_file *file)
{
    draft->file_changes++;
    if (file->sequence_number != NO_SEQUENCE_NUMBER) {
        map_put(&draft->removed, data_file_identity(file, &draft->arena), file);
        map_remove(&draft->new_deletes, slice_of(file->path));
        return;
    }
    size_t left = 0;
    for (size_t i = 0; i < draft->added.count; i++)
        if (draft->added.items[i] != file)
            draft->added.items[left++] = draft->added.items[i];
    draft->added.count = left;
}

int draft_drop_dangling_deletes(struct draft *draft, struct error *err)
{
    const struct plan *plan = draft_reading_plan(draft, err);
    if (!plan || !plan->deletes.count)
        return plan ? 0 : -1;
    /* Bounds on the path tell which files a position delete is for. */
    plan = draft_plan(draft, WITH_METRICS, err);
    if (!plan)
        return -1;
    SCOPED(map_free) struct map needed = {0};
    SCOPED(file_list_free) struct file_list deletes = {0};
    for (size_t i = 0; i < plan->data.count && needed.count < plan->deletes.count; i++) {
        deletes.count = 0;
        if (!draft_find_removed(draft, plan->data.items[i]))
            plan_deletes_for(plan, plan->data.items[i], &deletes);
        for (size_t j = 0; j < deletes.count; j++)
            if (deletes.items[j]->sequence_number != NO_SEQUENCE_NUMBER)
                map_put(&needed, data_file_identity(deletes.items[j], &draft->arena),
                        deletes.items[j]);
    }
    for (size_t i = 0; i < plan->deletes.count; i++)
        if (!map_get(&needed, data_file_identity(plan->deletes.items[i], &draft->arena)))
            draft_remove_file(draft, plan->deletes.items[i]);
    return 0;
}

static void list_if_added(const struct map *added, const struct strings *paths, struct strings *out)
{
    for (size_t i = 0; i < paths->count; i++)
        if (map_get(added, slice_of(path_base_name(paths->items[i]))))
            strings_add(out, paths->items[i]);
}

void draft_list_written(const struct draft *draft, struct strings *out)
{
    /* What bergfs writes has a unique base name. */
    SCOPED(map_free) struct map added = {0};
    for (size_t i = 0; i < draft->added.count; i++)
        map_put(&added, slice_of(path_base_name(draft->added.items[i]->path)), draft);
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&draft->new_deletes, &cursor));)
        map_put(&added, slice_of(path_base_name(((const struct data_file *)entry->value)->path)),
                draft);
    for (size_t i = 0; i < draft->intent->outputs.count; i++)
        list_if_added(&added, &draft->intent->outputs.items[i]->files.written, out);
    list_if_added(&added, &draft->intent->lent_files, out);
}
