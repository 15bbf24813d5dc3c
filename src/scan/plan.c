#include "scan/plan.h"

#include "scan/delete_index.h"
#include "scan/file_zone.h"

struct ranked_file {
    const struct data_file *file;
    size_t rank;
};

static int compare_ranked(const void *left, const void *right)
{
    const struct ranked_file *a = left, *b = right;
    if (a->file->sequence_number != b->file->sequence_number)
        return a->file->sequence_number < b->file->sequence_number ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Stable, so that the files of one commit stay in the order in which they were written. */
static void sort_by_sequence_number(struct file_list *files)
{
    size_t sorted = 1;
    while (sorted < files->count &&
           files->items[sorted - 1]->sequence_number <= files->items[sorted]->sequence_number)
        sorted++;
    if (sorted >= files->count)
        return;
    AUTO(free) struct ranked_file *ranked = mem_zalloc(files->count, sizeof(*ranked));
    for (size_t i = 0; i < files->count; i++)
        ranked[i] = (struct ranked_file){files->items[i], i};
    qsort(ranked, files->count, sizeof(*ranked), compare_ranked);
    for (size_t i = 0; i < files->count; i++)
        files->items[i] = ranked[i].file;
}

static void add_live_files(struct plan *plan, const struct manifest *manifest)
{
    for (size_t i = 0; i < manifest->count; i++) {
        const struct data_file *file = &manifest->entries[i];
        if (file->status != ENTRY_DELETED)
            VECTOR_PUSH(file->content == CONTENT_DATA ? &plan->data : &plan->deletes, file);
    }
}

struct manifest_file *plan_order_manifests(const struct manifest_file *listed, size_t *count)
{
    struct manifest_file *ordered = mem_zalloc(*count, sizeof(*ordered));
    size_t kept = 0;
    for (size_t end = *count, start; end; end = start) {
        start = end - 1;
        while (start && listed[start].added_snapshot != NO_SNAPSHOT &&
               listed[start - 1].added_snapshot == listed[start].added_snapshot)
            start--;
        for (size_t i = start; i < end; i++)
            if (listed[i].files[ENTRY_ADDED] || listed[i].files[ENTRY_EXISTING])
                ordered[kept++] = listed[i];
    }
    *count = kept;
    return ordered;
}

const struct plan *plan_of_manifests(const struct table_version *version,
                                     const struct manifest_file *listed, size_t count,
                                     enum manifest_detail detail, struct error *err)
{
    AUTO(free) struct manifest_file *ordered = plan_order_manifests(listed, &count);
    AUTO(plan_free) struct plan *plan = NEW(struct plan);
    plan->version = table_version_ref(version);
    plan->manifests = mem_zalloc(count, sizeof(*plan->manifests));
    if (count && manifest_load_all(version, ordered, count, detail, plan->manifests, err) < 0)
        return NULL;
    plan->manifest_count = count;
    for (size_t i = 0; i < count; i++)
        add_live_files(plan, plan->manifests[i]);
    sort_by_sequence_number(&plan->data);
    sort_by_sequence_number(&plan->deletes);
    if (plan->deletes.count)
        plan->index = delete_index_new(version->metadata, &plan->deletes);
    return TAKE(plan);
}

const struct plan *plan_load(const struct table_version *version, const struct snapshot *snapshot,
                             enum manifest_detail detail, struct error *err)
{
    if (!snapshot)
        return plan_of_manifests(version, NULL, 0, detail, err);
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(version, snapshot, err);
    return list ? plan_of_manifests(version, list->manifests, list->count, detail, err) : NULL;
}

static void drop_files_without_matches(struct plan *plan, const struct row_filter *filter)
{
    size_t kept = 0;
    for (size_t i = 0; i < plan->data.count; i++) {
        const struct data_file *file = plan->data.items[i];
        const struct spec *spec = metadata_spec(plan->version->metadata, file->spec_id);
        if (row_filter_test_file(filter, file, spec) != MATCHES_NONE)
            plan->data.items[kept++] = file;
    }
    plan->data.count = kept;
}

const struct plan *plan_of_manifests_matching(const struct table_version *version,
                                              const struct manifest_file *listed, size_t count,
                                              const struct row_filter *filter, struct error *err)
{
    /* Delete manifests all stay: a delete that names its file applies whatever its partition. */
    AUTO(free) struct manifest_file *kept = mem_zalloc(count, sizeof(*kept));
    size_t kept_count = 0;
    for (const struct manifest_file *file = listed; count; file++, count--)
        if (file->holds_deletes ||
            manifest_may_match(file, metadata_spec(version->metadata, file->spec_id), filter))
            kept[kept_count++] = *file;
    const struct plan *plan = plan_of_manifests(version, kept, kept_count, WITH_METRICS, err);
    if (plan)
        drop_files_without_matches((struct plan *)plan, filter);
    return plan;
}

const struct plan *plan_load_matching(const struct table_version *version,
                                      const struct snapshot *snapshot,
                                      const struct row_filter *filter, struct error *err)
{
    if (!snapshot)
        return plan_of_manifests(version, NULL, 0, WITH_METRICS, err);
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(version, snapshot, err);
    return list ? plan_of_manifests_matching(version, list->manifests, list->count, filter, err)
                : NULL;
}

size_t plan_bytes(const struct plan *plan)
{
    size_t bytes = (plan->data.capacity + plan->deletes.capacity) * sizeof(*plan->data.items);
    for (size_t i = 0; i < plan->manifest_count; i++)
        bytes += manifest_bytes(plan->manifests[i]);
    return bytes;
}

void plan_free(const struct plan *plan)
{
    if (!plan)
        return;
    struct plan *last = (struct plan *)plan;
    delete_index_free(last->index);
    file_list_free(&last->data);
    file_list_free(&last->deletes);
    for (size_t i = 0; i < last->manifest_count; i++)
        manifest_unref(last->manifests[i]);
    free(last->manifests);
    table_version_unref(last->version);
    free(last);
}

void plan_deletes_for(const struct plan *plan, const struct data_file *file, struct file_list *out)
{
    size_t kept = out->count;
    if (plan->index && file->sequence_number != NO_SEQUENCE_NUMBER)
        delete_index_find(plan->index, file, out);
    const struct data_file *newest =
        plan->new_deletes ? map_get(plan->new_deletes, slice_of(file->path)) : NULL;
    if (!newest)
        return;
    for (size_t i = kept; i < out->count; i++)
        if (out->items[i]->content != CONTENT_POSITION_DELETES)
            out->items[kept++] = out->items[i];
    out->count = kept;
    VECTOR_PUSH(out, newest);
}
