/* Compares two snapshots' files, reading no manifest that they share unless deletes changed. */
#include "view/changes.h"

#include "base/map.h"
#include "scan/delete_index.h"
#include "scan/file_zone.h"

static bool same_manifest(const struct manifest_file *a, const struct manifest_file *b)
{
    return b && a->sequence_number == b->sequence_number && a->spec_id == b->spec_id;
}

static bool may_match(const struct comparison *comparison, enum side side,
                      const struct manifest_file *listed)
{
    const struct spec *spec = metadata_spec(comparison->version->metadata, listed->spec_id);
    return manifest_may_match(listed, spec, comparison->filters[side]);
}

static void split_list(struct manifest_changes *changes, const struct comparison *comparison,
                       enum side side)
{
    const struct manifest_list *own = changes->lists[side], *other = changes->lists[!side];
    SCOPED(map_free) struct map others = {0};
    for (size_t i = 0; other && i < other->count; i++)
        map_put(&others, slice_of(other->manifests[i].path), &other->manifests[i]);
    for (size_t i = 0; own && i < own->count; i++) {
        const struct manifest_file *file = &own->manifests[i];
        const struct manifest_file *twin = map_remove(&others, slice_of(file->path));
        bool is_shared = same_manifest(file, twin) &&
                         (!comparison->with_lineage || file->first_row_id == twin->first_row_id);
        if (!may_match(comparison, side, file))
            continue;
        if (!is_shared)
            VECTOR_PUSH(&changes->unshared[side], *file);
        else if (file->holds_deletes && side == SIDE_AFTER)
            VECTOR_PUSH(&changes->shared_deletes, *file);
    }
}

int manifest_changes_load(struct manifest_changes *changes, const struct comparison *comparison,
                          struct error *err)
{
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        const struct snapshot *snapshot = comparison->snapshots[side];
        if (snapshot &&
            !(changes->lists[side] = manifest_list_load(comparison->version, snapshot, err)))
            return -1;
    }
    split_list(changes, comparison, SIDE_BEFORE);
    split_list(changes, comparison, SIDE_AFTER);
    return 0;
}

void manifest_changes_free(struct manifest_changes *changes)
{
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        manifest_list_unref(changes->lists[side]);
        free(changes->unshared[side].items);
    }
    free(changes->shared_deletes.items);
}

void file_add_identity(struct buffer *out, const struct data_file *file)
{
    buffer_add_slice(out, path_without_scheme(slice_of(file->path)));
    buffer_add_char(out, '\0');
    if (is_deletion_vector(file))
        buffer_add_int(out, file->details->content_offset);
    buffer_add_char(out, '\0');
}

static bool changes_deletes(const struct manifest_changes *manifests)
{
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++)
        for (size_t i = 0; i < manifests->unshared[side].count; i++)
            if (manifests->unshared[side].items[i].holds_deletes)
                return true;
    return false;
}

static const struct plan *plan_side(const struct comparison *comparison,
                                    const struct manifest_changes *manifests, enum side side,
                                    bool whole, struct error *err)
{
    const struct table_version *version = comparison->version;
    const struct row_filter *filter = comparison->filters[side];
    const struct snapshot *snapshot = comparison->snapshots[side];
    if (whole && snapshot)
        return filter ? plan_load_matching(version, snapshot, filter, err)
                      : plan_load(version, snapshot, WITHOUT_METRICS, err);
    return plan_of_manifests(version, manifests->unshared[side].items,
                             manifests->unshared[side].count,
                             filter ? WITH_METRICS : WITHOUT_METRICS, err);
}

static struct file_list matching_data(const struct plan *plan, const struct row_filter *filter)
{
    struct file_list files = {0};
    for (size_t i = 0; i < plan->data.count; i++) {
        const struct data_file *file = plan->data.items[i];
        const struct spec *spec = metadata_spec(plan->version->metadata, file->spec_id);
        if (row_filter_test_file(filter, file, spec) != MATCHES_NONE)
            VECTOR_PUSH(&files, file);
    }
    return files;
}

static void add_deletes_identity(struct buffer *out, const struct plan *plan,
                                 const struct data_file *file)
{
    SCOPED(file_list_free) struct file_list deletes = {0};
    plan_deletes_for(plan, file, &deletes);
    for (size_t i = 0; i < deletes.count; i++)
        file_add_identity(out, deletes.items[i]);
}

static bool same_deletes(const struct file_changes *changes, const struct data_file *before,
                         const struct data_file *after)
{
    SCOPED(buffer_free) struct buffer old = {0}, new = {0};
    add_deletes_identity(&old, changes->plans[SIDE_BEFORE], before);
    add_deletes_identity(&new, changes->plans[SIDE_AFTER], after);
    return slice_equal(buffer_slice(&old), buffer_slice(&new));
}

static void add_change(struct file_changes *changes, enum side side, const struct data_file *file,
                       const struct data_file *counterpart)
{
    VECTOR_PUSH(&changes->files[side], file);
    VECTOR_PUSH(&changes->counterparts[side], counterpart);
}

/* An earlier file. A path that is listed twice makes a chain. */
struct earlier_file {
    struct earlier_file *same_path;
    const struct data_file *later;
    bool unchanged;
};

static void make_key(struct buffer *key, const struct data_file *file, bool with_lineage)
{
    key->size = 0;
    file_add_identity(key, file);
    if (with_lineage)
        buffer_printf(key, "%lld %lld", (long long)file->first_row_id,
                      (long long)file->sequence_number);
}

static void compare_files(struct file_changes *changes, const struct file_list *before,
                          const struct file_list *after, enum change_scope scope, bool with_lineage)
{
    AUTO(free) struct earlier_file *earlier = mem_zalloc(before->count, sizeof(*earlier));
    SCOPED(arena_free) struct arena keys = {0};
    SCOPED(buffer_free) struct buffer key = {0};
    SCOPED(map_free) struct map unpaired = {0};
    for (size_t i = 0; i < before->count; i++) {
        make_key(&key, before->items[i], with_lineage);
        struct slice kept = arena_slice(&keys, buffer_slice(&key));
        earlier[i].same_path = map_put(&unpaired, kept, &earlier[i]);
    }
    for (size_t i = 0; i < after->count; i++) {
        const struct data_file *file = after->items[i];
        make_key(&key, file, with_lineage);
        struct earlier_file *pair = map_get(&unpaired, buffer_slice(&key));
        while (pair && pair->later)
            pair = pair->same_path;
        const struct data_file *counterpart = pair ? before->items[pair - earlier] : NULL;
        if (pair) {
            pair->later = file;
            pair->unchanged = scope == CHANGED_FILES || same_deletes(changes, counterpart, file);
        }
        if (!pair || !pair->unchanged)
            add_change(changes, SIDE_AFTER, file, counterpart);
    }
    for (size_t i = 0; i < before->count; i++)
        if (!earlier[i].unchanged)
            add_change(changes, SIDE_BEFORE, before->items[i], earlier[i].later);
}

int file_changes_load(struct file_changes *changes, const struct comparison *comparison,
                      enum change_scope scope, struct error *err)
{
    SCOPED(manifest_changes_free) struct manifest_changes manifests = {0};
    if (manifest_changes_load(&manifests, comparison, err) < 0)
        return -1;
    bool whole = scope == CHANGED_ROWS && changes_deletes(&manifests);
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        for (size_t i = 0; scope == CHANGED_ROWS && i < manifests.shared_deletes.count; i++)
            VECTOR_PUSH(&manifests.unshared[side], manifests.shared_deletes.items[i]);
        changes->plans[side] = plan_side(comparison, &manifests, side, whole, err);
        if (!changes->plans[side])
            return -1;
    }
    const struct plan *before = changes->plans[SIDE_BEFORE], *after = changes->plans[SIDE_AFTER];
    SCOPED(file_list_free)
    struct file_list earlier = matching_data(before, comparison->filters[SIDE_BEFORE]),
                     later = matching_data(after, comparison->filters[SIDE_AFTER]);
    compare_files(changes, &earlier, &later, scope, comparison->with_lineage);
    if (scope == CHANGED_FILES)
        compare_files(changes, &before->deletes, &after->deletes, scope, false);
    return 0;
}

void file_changes_free(struct file_changes *changes)
{
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        file_list_free(&changes->files[side]);
        file_list_free(&changes->counterparts[side]);
        plan_free(changes->plans[side]);
    }
}
