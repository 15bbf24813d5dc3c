#include "txn/commit/manifests.h"

#include "base/limits.h"

/* Bounds the memory and the time that one manifest takes to rewrite. */
#define MOST_ENTRIES 20000
/* From here on, opening a manifest costs readers little beside decoding it, so it is not merged. */
#define ENOUGH_ENTRIES 1000

/* A manifest of the source. */
struct inherited {
    struct manifest_file listed;
    bool rewrite; /* it holds a removed file, or lacks counts that format v2 needs */
    bool merge;   /* with the others of its spec and content that have this set */
    bool emptied; /* it is small, and all of its files are removed */
    bool done;
};

struct inheritance {
    struct inherited *items;
    size_t count;
};

void manifest_set_free(struct manifest_set *set)
{
    for (size_t i = 0; i < set->fresh.count; i++)
        buffer_free(&set->fresh.items[i].bytes);
    free(set->fresh.items);
    file_list_free(&set->removed);
    built_list_free(&set->list);
}

static bool has_sources(const struct schema *schema, const struct spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (!schema_find_id(schema, spec->fields[i].source_id))
            return false;
    return true;
}

/* Readers bind a manifest's spec to the schema in its header. */
static const struct schema *schema_for_spec(const struct metadata *metadata,
                                            const struct spec *spec)
{
    const struct schema *schema = metadata->schema;
    for (size_t i = metadata->schemas.count; i && !has_sources(schema, spec); i--)
        schema = metadata->schemas.items[i - 1];
    return schema;
}

static int write_manifest(struct manifest_set *set, const struct file_list *entries,
                          struct error *err)
{
    const struct metadata *view = draft_view(set->draft);
    const struct spec *spec = metadata_spec(view, entries->items[0]->spec_id);
    if (!spec)
        return error_set(err, EIO, "%s has spec %d, which the table does not have",
                         entries->items[0]->path, entries->items[0]->spec_id);
    struct new_manifest fresh = {.index = set->list.manifests.count};
    struct manifest_file described = {0};
    if (manifest_write_as(view->format_version, &fresh.bytes, schema_for_spec(view, spec), spec,
                          entries, &described, &set->list.arena, err) < 0) {
        buffer_free(&fresh.bytes);
        return -1;
    }
    described.added_snapshot = set->snapshot;
    described.sequence_number = set->sequence_number;
    if (described.min_sequence_number == NO_SEQUENCE_NUMBER)
        described.min_sequence_number = set->sequence_number;
    VECTOR_PUSH(&set->fresh, fresh);
    VECTOR_PUSH(&set->list.manifests, described);
    return 0;
}

/* The list runs newest first, so the last entries go into the first manifest. */
static int write_manifests(struct manifest_set *set, const struct file_list *entries,
                           struct error *err)
{
    for (size_t end = entries->count; end;) {
        size_t first = (end - 1) / MOST_ENTRIES * MOST_ENTRIES;
        struct file_list part = {.items = entries->items + first, .count = end - first};
        if (write_manifest(set, &part, err) < 0)
            return -1;
        end = first;
    }
    return 0;
}

static int write_added(struct manifest_set *set, enum file_content content, struct error *err)
{
    struct draft *draft = set->draft;
    const struct metadata *view = draft_view(draft);
    for (size_t i = view->specs.count; i--;) {
        SCOPED(file_list_free) struct file_list entries = {0};
        for (size_t j = 0; j < draft->added.count; j++) {
            if (draft->added.items[j]->spec_id != view->specs.items[i]->id ||
                draft->added.items[j]->content != content)
                continue;
            struct data_file *entry = ARENA_NEW(&draft->arena, struct data_file, 1);
            *entry = *draft->added.items[j];
            entry->snapshot = set->snapshot;
            VECTOR_PUSH(&entries, entry);
        }
        if (write_manifests(set, &entries, err) < 0)
            return -1;
    }
    return 0;
}

static int64_t live_entries(const struct manifest_file *manifest)
{
    return MIN(manifest->files[ENTRY_ADDED], INT32_MAX) +
           MIN(manifest->files[ENTRY_EXISTING], INT32_MAX);
}

static bool has_counts(const struct manifest_file *manifest)
{
    for (int status = 0; status < 3; status++)
        if (manifest->files[status] < 0 || manifest->rows[status] < 0)
            return false;
    return manifest->added_snapshot != NO_SNAPSHOT;
}

static void inherit(struct manifest_set *set, const struct manifest_file *manifests, size_t count,
                    struct inheritance *out)
{
    out->items = ARENA_NEW(&set->draft->arena, struct inherited, count);
    for (size_t i = 0; i < count; i++) {
        bool counted = has_counts(&manifests[i]);
        if (!counted || live_entries(&manifests[i]))
            out->items[out->count++] = (struct inherited){
                .listed = manifest_file_copy(&manifests[i], &set->list.arena), .rewrite = !counted};
    }
}

static int read_inheritance(struct manifest_set *set, struct inheritance *out, struct error *err)
{
    struct draft *draft = set->draft;
    const struct built_list *last = &draft->attempt->last_list;
    if (!draft->source)
        return 0;
    if (last->path && text_equal(last->path, draft->source->manifest_list)) {
        inherit(set, last->manifests.items, last->manifests.count, out);
        return 0;
    }
    const struct table_version *version = draft_version(draft, err);
    AUTO(manifest_list_unref)
    const struct manifest_list *list =
        version ? manifest_list_load(version, draft->source, err) : NULL;
    if (!list)
        return -1;
    inherit(set, list->manifests, list->count, out);
    return 0;
}

static bool is_removed(const struct manifest_set *set, const struct data_file *entry)
{
    return entry->status != ENTRY_DELETED && draft_find_removed(set->draft, entry);
}

static bool is_small(const struct inherited *item)
{
    return live_entries(&item->listed) < ENOUGH_ENTRIES;
}

static bool may_merge(const struct manifest_set *set)
{
    return properties_bool(draft_view(set->draft)->properties, "commit.manifest-merge.enabled",
                           true);
}

static int mark_rewrites(struct manifest_set *set, struct inheritance *old, struct error *err)
{
    const struct table_version *version = draft_version(set->draft, err);
    if (!version)
        return -1;
    for (size_t i = 0; i < old->count; i++) {
        struct inherited *item = &old->items[i];
        if (!draft_has_seen(set->draft, &item->listed))
            continue;
        enum manifest_detail detail =
            set->draft->saw_all_manifests ? set->draft->plan_detail : WITH_METRICS;
        AUTO(manifest_unref)
        const struct manifest *manifest = manifest_load(version, &item->listed, detail, err);
        if (!manifest)
            return -1;
        int64_t removed = 0;
        for (size_t j = 0; j < manifest->count; j++)
            removed += is_removed(set, &manifest->entries[j]);
        item->rewrite |= removed > 0;
        item->emptied = has_counts(&item->listed) && is_small(item) &&
                        removed == live_entries(&item->listed) && may_merge(set);
    }
    return 0;
}

static bool same_group(const struct inherited *a, const struct inherited *b)
{
    return a->listed.spec_id == b->listed.spec_id &&
           a->listed.holds_deletes == b->listed.holds_deletes;
}

static bool spec_is_writable(const struct spec *spec)
{
    for (size_t i = 0; spec && i < spec->field_count; i++)
        if (spec->fields[i].result_type.kind == TYPE_UNKNOWN)
            return false;
    return spec;
}

/*
 * Marks the manifests to merge in the group of `first`, its newest member. One joins only if it is
 * no larger than twice all the newer ones together, so each entry is rewritten O(log n) times in
 * the life of a table rather than at every merge.
 */
static void mark_merge(struct inheritance *old, size_t first, int64_t target_bytes)
{
    size_t members = 0;
    int64_t entries = 0, bytes = 0, smallest = INT64_MAX;
    for (size_t i = first; i < old->count; i++)
        if (same_group(&old->items[i], &old->items[first]))
            smallest = MIN(smallest, MAX(live_entries(&old->items[i].listed), 1));
    for (size_t i = first; i < old->count; i++) {
        struct inherited *item = &old->items[i];
        int64_t size = live_entries(&item->listed);
        if (!same_group(item, &old->items[first]) || !has_counts(&item->listed) ||
            !is_small(item) || item->listed.key_metadata.size ||
            size > 2 * MAX(entries, smallest) || entries + size > MOST_ENTRIES ||
            item->listed.length > target_bytes - bytes)
            continue;
        item->merge = true;
        entries += size;
        bytes += MAX(item->listed.length, 0);
        members++;
    }
    for (size_t i = first; members == 1 && i < old->count; i++)
        if (same_group(&old->items[i], &old->items[first]))
            old->items[i].merge = false;
}

static void mark_merges(const struct manifest_set *set, struct inheritance *old)
{
    const struct metadata *view = draft_view(set->draft);
    int64_t least = properties_int(view->properties, "commit.manifest.min-count-to-merge", 100);
    int64_t small = (int64_t)set->fresh.count;
    for (size_t i = 0; i < old->count; i++)
        small += is_small(&old->items[i]);
    if (small < least || !may_merge(set))
        return;
    int64_t target_bytes =
        properties_int(view->properties, "commit.manifest.target-size-bytes", 8 * MIB);
    for (size_t i = 0; i < old->count; i++) {
        size_t earlier = 0;
        while (!same_group(&old->items[earlier], &old->items[i]))
            earlier++;
        if (earlier == i && spec_is_writable(metadata_spec(view, old->items[i].listed.spec_id)))
            mark_merge(old, i, MAX(target_bytes, 0));
    }
}

static void carry_entries(struct manifest_set *set, const struct manifest *manifest,
                          struct arena *arena, struct file_list *entries)
{
    for (size_t i = 0; i < manifest->count; i++) {
        const struct data_file *old = &manifest->entries[i];
        if (old->status == ENTRY_DELETED)
            continue;
        struct data_file *entry = ARENA_NEW(arena, struct data_file, 1);
        *entry = *old;
        entry->status = ENTRY_EXISTING;
        if (is_removed(set, old)) {
            entry->status = ENTRY_DELETED;
            entry->snapshot = set->snapshot;
            /* Readers of changes prune by them, but pass over a snapshot that changes no row. */
            if (old->content == CONTENT_DATA && !set->draft->rows_changed &&
                !set->draft->rolled_back)
                entry->metrics = NULL;
            VECTOR_PUSH(&set->removed, draft_find_removed(set->draft, old));
        }
        VECTOR_PUSH(entries, entry);
    }
}

/* Writes the live entries of some manifests, given newest first, again. */
static int rewrite(struct manifest_set *set, const struct manifest_file *listed, size_t count,
                   struct error *err)
{
    const struct table_version *version = draft_version(set->draft, err);
    AUTO(free) const struct manifest **loaded = mem_zalloc(count, sizeof *loaded);
    if (!version || manifest_load_all(version, listed, count, WITH_METRICS, loaded, err) < 0)
        return -1;
    SCOPED(arena_free) struct arena arena = {0};
    SCOPED(file_list_free) struct file_list entries = {0};
    for (size_t i = count; i--;)
        carry_entries(set, loaded[i], &arena, &entries);
    int result = write_manifests(set, &entries, err);
    for (size_t i = 0; i < count; i++)
        manifest_unref(loaded[i]);
    return result;
}

/* Emptied manifests share one too, rather than each leave a file of its own behind. */
static bool goes_with(const struct inherited *item, const struct inherited *first)
{
    return same_group(item, first) && (first->merge ? item->merge : item->emptied && !item->merge);
}

static int merge(struct manifest_set *set, struct inheritance *old, size_t first, struct error *err)
{
    AUTO(free) struct manifest_file *members = mem_zalloc(old->count, sizeof *members);
    size_t count = 0;
    int64_t entries = 0;
    for (size_t i = first; i < old->count && entries < MOST_ENTRIES; i++) {
        if (goes_with(&old->items[i], &old->items[first])) {
            members[count++] = old->items[i].listed;
            entries += live_entries(&old->items[i].listed);
            old->items[i].done = true;
        }
    }
    return rewrite(set, members, count, err);
}

int manifest_set_build(struct manifest_set *set, struct error *err)
{
    struct inheritance old = {0};
    if (write_added(set, CONTENT_DATA, err) < 0 ||
        write_added(set, CONTENT_POSITION_DELETES, err) < 0 || read_inheritance(set, &old, err) < 0)
        return -1;
    if (set->draft->removed.count && mark_rewrites(set, &old, err) < 0)
        return -1;
    mark_merges(set, &old);
    for (size_t i = 0; i < old.count; i++) {
        const struct inherited *item = &old.items[i];
        if (item->done)
            continue;
        if (!item->merge && !item->rewrite)
            VECTOR_PUSH(&set->list.manifests, item->listed);
        else if ((item->merge || item->emptied ? merge(set, &old, i, err)
                                               : rewrite(set, &item->listed, 1, err)) < 0)
            return -1;
    }
    return 0;
}
