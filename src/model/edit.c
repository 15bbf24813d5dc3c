#include "model/edit_internal.h"

#include "base/clock.h"
#include "base/digest.h"

#define DEFAULT_PREVIOUS_VERSIONS 100

/* Makes `copy` share no vector, ref or property with `original`. It borrows all else. */
static void copy_shallow(struct metadata *copy, const struct metadata *original)
{
    /* Not the reference count, which other threads may be changing. */
    size_t skipped = offsetof(struct metadata, format_version);
    memcpy((char *)copy + skipped, (const char *)original + skipped, sizeof *copy - skipped);
    copy->arena = (struct arena){0};
    copy->absent_keys = 0;
    copy->properties = json_copy(original->properties);
    copy->table_uuid = arena_strdup(&copy->arena, original->table_uuid);
    copy->location = arena_strdup(&copy->arena, original->location);
    metadata_own_vectors(copy);
    for (size_t i = 0; i < copy->named_refs.count; i++) {
        struct ref *ref = &copy->named_refs.items[i];
        ref->name = arena_strdup(&copy->arena, ref->name);
        ref->other = arena_strdup(&copy->arena, ref->other);
    }
}

static struct json *other_to_change(struct edit *edit)
{
    if (!edit->own_other)
        edit->view.other = edit->own_other = json_copy(edit->view.other);
    return edit->own_other;
}

struct edit *edit_begin(const struct metadata *base)
{
    struct edit *edit = NEW(struct edit);
    edit->base = metadata_ref(base);
    copy_shallow(&edit->view, base);
    return edit;
}

static void add_unsorted_order(struct json *other)
{
    json_set_int(other, KEY_DEFAULT_SORT_ORDER, 0);
    json_push(json_set(other, KEY_SORT_ORDERS, json_new_array()),
              sort_order_to_json(&(struct sort_order){0}));
}

struct edit *edit_begin_create(const char *table_uuid, const char *location)
{
    struct edit *edit = NEW(struct edit);
    struct metadata *view = &edit->view;
    view->format_version = 2;
    view->table_uuid = arena_strdup(&view->arena, table_uuid);
    view->location = arena_strdup(&view->arena, location);
    view->last_partition_id = FIRST_PARTITION_FIELD_ID - 1;
    view->properties = json_new_object();
    view->other = edit->own_other = json_new_object();
    add_unsorted_order(edit->own_other);
    return edit;
}

void edit_resume_create(struct edit *edit)
{
    edit->view.schema = NULL;
    edit->view.spec = NULL;
}

struct edit *edit_copy(const struct edit *edit)
{
    struct edit *copy = NEW(struct edit);
    copy->base = metadata_ref(edit->base);
    copy_shallow(&copy->view, &edit->view);
    if (edit->own_other)
        other_to_change(copy);
    for (size_t i = 0; i < edit->held_schemas.count; i++)
        VECTOR_PUSH(&copy->held_schemas, schema_ref(edit->held_schemas.items[i]));
    for (size_t i = 0; i < edit->held_specs.count; i++)
        VECTOR_PUSH(&copy->held_specs, spec_ref(edit->held_specs.items[i]));
    for (size_t i = 0; i < edit->held_snapshots.count; i++)
        VECTOR_PUSH(&copy->held_snapshots, snapshot_ref(edit->held_snapshots.items[i]));
    copy->removed_snapshots = edit->removed_snapshots;
    strings_add_all(&copy->required_refs, &edit->required_refs);
    return copy;
}

void edit_free(struct edit *edit)
{
    if (!edit)
        return;
    for (size_t i = 0; i < edit->held_schemas.count; i++)
        schema_unref(edit->held_schemas.items[i]);
    for (size_t i = 0; i < edit->held_specs.count; i++)
        spec_unref(edit->held_specs.items[i]);
    for (size_t i = 0; i < edit->held_snapshots.count; i++)
        snapshot_unref(edit->held_snapshots.items[i]);
    free(edit->held_schemas.items);
    free(edit->held_specs.items);
    free(edit->held_snapshots.items);
    strings_free(&edit->required_refs);
    json_free(edit->own_other);
    json_free((struct json *)edit->view.properties);
    metadata_free_vectors(&edit->view);
    arena_free(&edit->view.arena);
    metadata_unref(edit->base);
    free(edit);
}

const struct metadata *edit_base(const struct edit *edit)
{
    return edit->base;
}

const struct metadata *edit_view(const struct edit *edit)
{
    return &edit->view;
}

const struct ref *ref_counterpart(const struct metadata *metadata, size_t index,
                                  const struct metadata *other)
{
    /* An edit keeps their order, which spares a table with thousands of tags a search for each. */
    const char *name = metadata->named_refs.items[index].name;
    if (index < other->named_refs.count && strcmp(other->named_refs.items[index].name, name) == 0)
        return &other->named_refs.items[index];
    return metadata_find_ref(other, name);
}

bool ref_is_unchanged(const struct metadata *metadata, size_t index, const struct metadata *other)
{
    const struct ref *a = &metadata->named_refs.items[index];
    const struct ref *b = ref_counterpart(metadata, index, other);
    return b && a->type == b->type && a->snapshot == b->snapshot &&
           a->min_snapshots_to_keep == b->min_snapshots_to_keep &&
           a->max_snapshot_age_ms == b->max_snapshot_age_ms &&
           a->max_ref_age_ms == b->max_ref_age_ms;
}

bool edit_is_empty(const struct edit *edit)
{
    const struct metadata *base = edit->base, *view = &edit->view;
    if (!base)
        return !view->schema && !view->spec && !json_first(view->properties);
    if (view->format_version != base->format_version)
        return false;
    if (edit->held_snapshots.count || edit->removed_snapshots || edit->held_schemas.count ||
        view->specs.count != base->specs.count || view->schema != base->schema ||
        view->spec->id != base->spec->id || view->named_refs.count != base->named_refs.count)
        return false;
    if (metadata_sort_order_id(view) != metadata_sort_order_id(base) ||
        json_count(json_get(view->other, KEY_SORT_ORDERS)) !=
            json_count(json_get(base->other, KEY_SORT_ORDERS)))
        return false;
    for (size_t i = 0; i < view->named_refs.count; i++)
        if (!ref_is_unchanged(view, i, base))
            return false;
    return json_equal(view->properties, base->properties);
}

int edit_check_version(const struct metadata *metadata, struct error *err)
{
    if (!metadata || metadata->format_version > 1)
        return 0;
    return error_set(err, EROFS,
                     "the table has format v1, which bergfs does not write; set-properties raises "
                     "its format-version to 2 or 3");
}

/* Format v1 may leave out much that the later ones require. */
static void complete_v1(struct edit *edit)
{
    struct metadata *view = &edit->view;
    struct json *other = other_to_change(edit);
    if (!*view->table_uuid)
        view->table_uuid = arena_strdup(&view->arena, uuid_random().text);
    if (!json_first(json_get(other, KEY_SORT_ORDERS)))
        add_unsorted_order(other);
    json_remove(other, "schema");
    json_remove(other, "partition-spec");
    view->written_schemas = view->written_specs = (struct written_items){0};
}

void edit_upgrade(struct edit *edit, int format_version)
{
    if (edit->view.format_version == 1)
        complete_v1(edit);
    if (edit->view.format_version < 3 && format_version >= 3)
        edit_set_next_row_id(edit, 0);
    edit->view.format_version = format_version;
}

void edit_set_next_row_id(struct edit *edit, int64_t id)
{
    json_set_int(other_to_change(edit), "next-row-id", id);
}

static const struct spec *hold_bound_copy(struct edit *edit, const struct spec *spec, int32_t id)
{
    struct spec *copy = spec_copy(spec);
    copy->id = id;
    metadata_bind_spec(&edit->view, copy);
    VECTOR_PUSH(&edit->held_specs, copy);
    return copy;
}

/* A source column may have been widened. */
static void rebind_specs(struct edit *edit)
{
    struct metadata *view = &edit->view;
    for (size_t i = 0; i < view->specs.count; i++) {
        const struct spec *old = view->specs.items[i];
        view->specs.items[i] = hold_bound_copy(edit, old, old->id);
        if (view->spec == old)
            view->spec = view->specs.items[i];
    }
}

static const struct schema *find_or_add_schema(struct edit *edit, const struct schema *schema,
                                               struct error *err)
{
    struct metadata *view = &edit->view;
    int32_t highest = -1;
    for (size_t i = 0; i < view->schemas.count; i++) {
        if (schema_same(view->schemas.items[i], schema))
            return view->schemas.items[i];
        highest = MAX(highest, view->schemas.items[i]->id);
    }
    if (highest == INT32_MAX) {
        error_fill(err, EFBIG, "the table has run out of schema ids");
        return NULL;
    }
    if (schema_check_new(schema, err) < 0)
        return NULL;
    struct schema *copy = schema_copy(schema);
    copy->id = highest + 1;
    VECTOR_PUSH(&edit->held_schemas, copy);
    VECTOR_PUSH(&view->schemas, copy);
    view->last_column_id = MAX(view->last_column_id, type_highest_id(&copy->root));
    return copy;
}

int edit_set_schema(struct edit *edit, const struct schema *schema, struct error *err)
{
    if (edit->view.schema && schema_same(edit->view.schema, schema))
        return 0;
    const struct schema *own = find_or_add_schema(edit, schema, err);
    if (!own)
        return -1;
    edit->view.schema = own;
    rebind_specs(edit);
    /* Format v1's copy, which some writers leave in later formats, would go stale. */
    json_remove(other_to_change(edit), "schema");
    return 0;
}

static const struct spec *find_or_add_spec(struct edit *edit, const struct spec *spec,
                                           struct error *err)
{
    struct metadata *view = &edit->view;
    int32_t highest = -1;
    for (size_t i = 0; i < view->specs.count; i++) {
        if (spec_same(view->specs.items[i], spec))
            return view->specs.items[i];
        highest = MAX(highest, view->specs.items[i]->id);
    }
    if (highest == INT32_MAX) {
        error_fill(err, EFBIG, "the table has run out of partition spec ids");
        return NULL;
    }
    const struct spec *copy = hold_bound_copy(edit, spec, highest + 1);
    VECTOR_PUSH(&view->specs, copy);
    metadata_count_partition_ids(view, copy);
    return copy;
}

int edit_set_spec(struct edit *edit, const struct spec *spec, struct error *err)
{
    if (edit->view.spec && spec_same(edit->view.spec, spec))
        return 0;
    const struct spec *own = find_or_add_spec(edit, spec, err);
    if (!own)
        return -1;
    edit->view.spec = own;
    json_remove(other_to_change(edit), "partition-spec");
    return 0;
}

int edit_set_sort_order(struct edit *edit, const struct sort_order *order, struct error *err)
{
    struct json *other = other_to_change(edit);
    if (!json_first(json_get(other, KEY_SORT_ORDERS)))
        add_unsorted_order(other);
    struct sort_order own = *order;
    int32_t highest = 0;
    own.id = 0; /* which is kept for no order */
    JSON_EACH (json, json_get(other, KEY_SORT_ORDERS)) {
        int32_t id;
        if (!order->field_count || !json_int32(json_get(json, "order-id"), &id))
            continue;
        struct sort_order known = metadata_sort_order(&edit->view, id);
        own.id = sort_order_same(&known, order) ? id : own.id;
        highest = MAX(highest, id);
    }
    if (order->field_count && !own.id) {
        if (highest == INT32_MAX)
            return error_set(err, EFBIG, "the table has run out of sort order ids");
        own.id = highest + 1;
    }
    if (!metadata_sort_order_json(&edit->view, own.id))
        json_push(json_edit(other, KEY_SORT_ORDERS), sort_order_to_json(&own));
    json_set_int(other, KEY_DEFAULT_SORT_ORDER, own.id);
    return 0;
}

int edit_add_snapshot(struct edit *edit, const struct snapshot *snapshot, struct error *err)
{
    struct metadata *view = &edit->view;
    if (metadata_snapshot(view, snapshot->id))
        return error_set(err, EEXIST, "the table already has a snapshot %s",
                         snapshot_id_text(snapshot->id).text);
    if (snapshot->sequence_number <= view->last_sequence_number)
        return error_set(err, EINVAL, "the sequence number of snapshot %s is not new",
                         snapshot_id_text(snapshot->id).text);
    VECTOR_PUSH(&edit->held_snapshots, snapshot_ref(snapshot));
    VECTOR_PUSH(&view->snapshots, snapshot);

    size_t rank = metadata_snapshot_rank(view, snapshot->id);
    size_t later = view->snapshots_by_id.count - rank;
    VECTOR_PUSH(&view->snapshots_by_id, snapshot);
    const struct snapshot **slot = &view->snapshots_by_id.items[rank];
    memmove(slot + 1, slot, later * sizeof *slot);
    *slot = snapshot;

    view->last_sequence_number = snapshot->sequence_number;
    view->last_updated_ms = MAX(view->last_updated_ms, snapshot->timestamp_ms);
    return 0;
}

/* Java refuses logs that go back in time, so a slow clock is corrected by what is there. */
static void move_main(struct edit *edit, const struct snapshot *snapshot)
{
    struct metadata *view = &edit->view;
    if (view->current == snapshot)
        return;
    bool is_new = !edit->base || !metadata_snapshot(edit->base, snapshot->id);
    int64_t time_ms = is_new ? snapshot->timestamp_ms : clock_now_ms();
    if (view->snapshot_log.count)
        time_ms = MAX(time_ms, view->snapshot_log.items[view->snapshot_log.count - 1].timestamp_ms);
    VECTOR_PUSH(&view->snapshot_log, (struct snapshot_log_entry){snapshot->id, time_ms});
    view->last_updated_ms = MAX(view->last_updated_ms, time_ms);
    view->current = snapshot;
}

int edit_set_ref(struct edit *edit, const struct ref *ref, struct error *err)
{
    struct metadata *view = &edit->view;
    const struct snapshot *snapshot = metadata_snapshot(view, ref->snapshot);
    bool is_main = strcmp(ref->name, MAIN_BRANCH) == 0;
    if (!snapshot)
        return error_set(err, ENOENT, "there is no snapshot %s",
                         snapshot_id_text(ref->snapshot).text);
    if (is_main && ref->type != REF_BRANCH)
        return error_set(err, EINVAL, "main is a branch, and cannot be a tag");

    struct ref *existing = (struct ref *)metadata_find_ref(view, ref->name);
    struct ref own = *ref;
    own.name = existing ? existing->name : arena_strdup(&view->arena, ref->name);
    own.other = existing ? existing->other : NULL;
    if (existing)
        *existing = own;
    else
        VECTOR_PUSH(&view->named_refs, own);
    if (is_main)
        move_main(edit, snapshot);
    return 0;
}

int edit_remove_ref(struct edit *edit, const char *name, struct error *err)
{
    struct metadata *view = &edit->view;
    struct ref *ref = (struct ref *)metadata_find_ref(view, name);
    if (!ref)
        return error_set(err, ENOENT, "there is no ref \"%s\"", name);
    if (strcmp(name, MAIN_BRANCH) == 0)
        return error_set(err, EINVAL, "branch main cannot be dropped");
    size_t later = --view->named_refs.count - (size_t)(ref - view->named_refs.items);
    memmove(ref, ref + 1, later * sizeof *ref);
    return 0;
}

/* Marks the snapshots to remove by their place in `snapshots_by_id`. */
static int mark_removals(const struct metadata *view, const snapshot_id *ids, size_t count,
                         bool *doomed, struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (!metadata_snapshot(view, ids[i]))
            return error_set(err, ENOENT, "there is no snapshot %s", snapshot_id_text(ids[i]).text);
        doomed[metadata_snapshot_rank(view, ids[i])] = true;
    }
    for (size_t i = 0; i < view->named_refs.count; i++) {
        const struct ref *ref = &view->named_refs.items[i];
        if (doomed[metadata_snapshot_rank(view, ref->snapshot)])
            return error_set(err, EBUSY, "ref \"%s\" still names snapshot %s", ref->name,
                             snapshot_id_text(ref->snapshot).text);
    }
    return 0;
}

/* Nothing before a gap may stay, or a time inside the gap would give the wrong snapshot. */
static void trim_snapshot_log(struct metadata *view)
{
    size_t first = view->snapshot_log.count;
    while (first > 0 && metadata_snapshot(view, view->snapshot_log.items[first - 1].snapshot))
        first--;
    if (first == 0)
        return;
    view->snapshot_log.count -= first;
    memmove(view->snapshot_log.items, view->snapshot_log.items + first,
            view->snapshot_log.count * sizeof *view->snapshot_log.items);
    view->written_snapshot_log = (struct written_items){0};
}

static void trim_statistics(struct edit *edit, const char *key)
{
    const struct json *entries = json_get(edit->view.other, key);
    if (json_kind(entries) != JSON_ARRAY)
        return;
    struct json *kept = json_new_array();
    JSON_EACH (entry, entries) {
        snapshot_id id;
        if (!snapshot_id_from_json(json_get(entry, "snapshot-id"), &id) ||
            metadata_snapshot(&edit->view, id))
            json_push(kept, json_copy(entry));
    }
    json_set(other_to_change(edit), key, kept);
}

int edit_remove_snapshots(struct edit *edit, const snapshot_id *ids, size_t count,
                          struct error *err)
{
    if (count == 0)
        return 0;
    struct metadata *view = &edit->view;
    size_t total = view->snapshots.count, kept = 0;
    AUTO(free) bool *doomed = mem_zalloc(total + 1, sizeof *doomed);
    if (mark_removals(view, ids, count, doomed, err) < 0)
        return -1;

    for (size_t i = 0; i < total; i++)
        if (!doomed[metadata_snapshot_rank(view, view->snapshots.items[i]->id)])
            view->snapshots.items[kept++] = view->snapshots.items[i];
    view->snapshots.count = view->snapshots_by_id.count = kept;
    kept = 0;
    for (size_t i = 0; i < total; i++)
        if (!doomed[i])
            view->snapshots_by_id.items[kept++] = view->snapshots_by_id.items[i];

    trim_snapshot_log(view);
    trim_statistics(edit, "statistics");
    trim_statistics(edit, "partition-statistics");
    edit->removed_snapshots = true;
    return 0;
}

void edit_set_property(struct edit *edit, const char *key, const char *value)
{
    json_set_string((struct json *)edit->view.properties, key, value);
}

void edit_remove_property(struct edit *edit, const char *key)
{
    json_remove((struct json *)edit->view.properties, key);
}

void edit_require_ref(struct edit *edit, const char *name)
{
    if (!strings_contain(&edit->required_refs, name))
        strings_add(&edit->required_refs, name);
}

static void extend_metadata_log(struct metadata *next, const char *file, int64_t time_ms,
                                struct strings *dropped)
{
    if (next->metadata_log.count)
        time_ms = MAX(time_ms, next->metadata_log.items[next->metadata_log.count - 1].timestamp_ms);
    VECTOR_PUSH(&next->metadata_log, (struct metadata_log_entry){file, time_ms});
    next->last_updated_ms = MAX(next->last_updated_ms, time_ms);

    int64_t most =
        properties_int(next->properties, PROPERTY_PREVIOUS_VERSIONS, DEFAULT_PREVIOUS_VERSIONS);
    size_t kept = MIN(next->metadata_log.count, (size_t)MAX(most, 1));
    size_t excess = next->metadata_log.count - kept;
    struct metadata_log_entry *entries = next->metadata_log.items;
    int64_t from_ms = properties_int(next->properties, PROPERTY_METADATA_LOG_FROM, INT64_MIN);
    for (; kept > 1 && entries[excess].timestamp_ms < from_ms; kept--)
        excess++;
    for (size_t i = 0; dropped && i < excess; i++)
        strings_add(dropped, entries[i].file);
    memmove(entries, entries + excess, kept * sizeof *entries);
    next->metadata_log.count = kept;
}

const struct metadata *edit_finish(const struct edit *edit, const char *base_file,
                                   struct strings *dropped)
{
    struct metadata *next = NEW(struct metadata);
    copy_shallow(next, &edit->view);
    next->other = json_copy(next->other);
    for (size_t i = 0; i < next->schemas.count; i++)
        schema_ref(next->schemas.items[i]);
    for (size_t i = 0; i < next->specs.count; i++)
        spec_ref(next->specs.items[i]);
    for (size_t i = 0; i < next->snapshots.count; i++)
        snapshot_ref(next->snapshots.items[i]);

    int64_t now_ms = clock_now_ms();
    next->last_updated_ms = MAX(next->last_updated_ms, now_ms);
    if (edit->base && base_file)
        extend_metadata_log(next, base_file, edit->base->last_updated_ms, dropped);
    for (size_t i = 0; i < next->metadata_log.count; i++) {
        struct metadata_log_entry *entry = &next->metadata_log.items[i];
        entry->file = arena_strdup(&next->arena, entry->file);
    }
    metadata_remember_text(next);
    return next;
}
