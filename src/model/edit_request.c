/*
 * An edit as the requirements and updates of a REST commit.
 *
 * The requirements are those that Java derives, and more. A catalog cannot assert properties, yet
 * the snapshot counter and the journal marks live there. Each of those changes together with a
 * branch, so an edit that adds a snapshot or sets a `bergfs.` property asserts every branch: of two
 * such edits of one base, only one can land.
 */
#include "model/edit_internal.h"

#define OWN_PROPERTY_PREFIX "bergfs."
#define PROBE_REF "bergfs-probe"

struct request {
    const struct edit *edit;
    const struct metadata *base, *view; /* `base` is empty when creating */
    struct json *requirements, *updates;
    bool adds_snapshot, sets_own_property;
};

static struct json *add_update(struct request *request, const char *action)
{
    struct json *update = json_push(request->updates, json_new_object());
    json_set_string(update, "action", action);
    return update;
}

static struct json *add_requirement(struct request *request, const char *type)
{
    struct json *requirement = json_push(request->requirements, json_new_object());
    json_set_string(requirement, "type", type);
    return requirement;
}

static void update_format_version(struct request *request)
{
    if (request->view->format_version != request->base->format_version)
        json_set_int(add_update(request, "upgrade-format-version"), "format-version",
                     request->view->format_version);
}

static void update_schemas(struct request *request)
{
    const struct metadata *view = request->view, *base = request->base;
    const struct schema *last_added = NULL;
    for (size_t i = base->schemas.count; i < view->schemas.count; i++) {
        last_added = view->schemas.items[i];
        struct json *update = add_update(request, "add-schema");
        json_set(update, "schema", schema_to_json(last_added));
        json_set_int(update, "last-column-id", view->last_column_id);
    }
    if (view->schema && (!base->schema || view->schema->id != base->schema->id))
        json_set_int(add_update(request, "set-current-schema"), "schema-id",
                     view->schema == last_added ? -1 : view->schema->id);
}

static void update_specs(struct request *request)
{
    const struct metadata *view = request->view, *base = request->base;
    const struct spec *last_added = NULL;
    for (size_t i = base->specs.count; i < view->specs.count; i++) {
        last_added = view->specs.items[i];
        json_set(add_update(request, "add-spec"), "spec", spec_to_json(last_added));
    }
    if (view->spec && (!base->spec || view->spec->id != base->spec->id))
        json_set_int(add_update(request, "set-default-spec"), "spec-id",
                     view->spec == last_added ? -1 : view->spec->id);
}

static void update_sort_orders(struct request *request)
{
    const struct metadata *view = request->view, *base = request->base;
    int32_t id, last_added = -1, default_id = metadata_sort_order_id(view);
    JSON_EACH (order, json_get(view->other, KEY_SORT_ORDERS)) {
        /* An upgrade from format v1 only spells out that the table is unsorted. */
        if (!json_int32(json_get(order, "order-id"), &id) || metadata_sort_order_json(base, id) ||
            (base->schema && !id && !metadata_sort_order_id(base)))
            continue;
        json_set(add_update(request, "add-sort-order"), "sort-order", json_copy(order));
        last_added = id;
    }
    if (!base->schema || default_id != metadata_sort_order_id(base))
        json_set_int(add_update(request, "set-default-sort-order"), "sort-order-id",
                     default_id == last_added ? -1 : default_id);
}

static void update_ref(struct request *request, const struct ref *ref)
{
    struct json *update = add_update(request, "set-snapshot-ref");
    json_set_string(update, "ref-name", ref->name);
    struct ref known_keys = *ref;
    known_keys.other = NULL;
    AUTO(json_free) struct json *json = ref_to_json(&known_keys);
    JSON_EACH (member, json)
        json_set(update, json_key(member), json_copy(member));
}

static void remove_ref(struct request *request, const char *name)
{
    json_set_string(add_update(request, "remove-snapshot-ref"), "ref-name", name);
}

static bool is_branch_head(const struct metadata *metadata, snapshot_id id)
{
    for (size_t i = 0; i < metadata->named_refs.count; i++)
        if (metadata->named_refs.items[i].type == REF_BRANCH &&
            metadata->named_refs.items[i].snapshot == id)
            return true;
    return false;
}

/*
 * A rollback builds on an old snapshot, whose files a racing expiry may be deleting. No requirement
 * says that a snapshot exists, but a catalog refuses to tag one that does not.
 */
static void probe_parent(struct request *request, snapshot_id parent)
{
    if (!metadata_snapshot(request->base, parent) || is_branch_head(request->base, parent) ||
        metadata_find_ref(request->base, PROBE_REF))
        return;
    update_ref(request, &(struct ref){.name = PROBE_REF, .type = REF_TAG, .snapshot = parent});
    remove_ref(request, PROBE_REF);
}

static void add_snapshots(struct request *request)
{
    for (size_t i = 0; i < request->edit->held_snapshots.count; i++) {
        const struct snapshot *snapshot = request->edit->held_snapshots.items[i];
        probe_parent(request, snapshot->parent_id);
        json_set(add_update(request, "add-snapshot"), "snapshot", snapshot_to_json(snapshot));
        request->adds_snapshot = true;
    }
}

static void update_refs(struct request *request)
{
    const struct metadata *view = request->view, *base = request->base;
    for (size_t i = 0; i < view->named_refs.count; i++)
        if (!ref_is_unchanged(view, i, base))
            update_ref(request, &view->named_refs.items[i]);
    for (size_t i = 0; i < base->named_refs.count; i++)
        if (!ref_counterpart(base, i, view))
            remove_ref(request, base->named_refs.items[i].name);
}

/* An update for each: servers built on Iceberg's Java library before 1.9 refuse a longer list. */
static void remove_missing(struct request *request, const struct snapshot *const *snapshots,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (metadata_snapshot(request->view, snapshots[i]->id))
            continue;
        struct json *update = add_update(request, "remove-snapshots");
        json_push(json_set(update, "snapshot-ids", json_new_array()),
                  snapshot_id_to_json(snapshots[i]->id));
    }
}

static void remove_snapshots(struct request *request)
{
    const struct edit *edit = request->edit;
    if (!edit->removed_snapshots)
        return;
    remove_missing(request, request->base->snapshots.items, request->base->snapshots.count);
    remove_missing(request, edit->held_snapshots.items, edit->held_snapshots.count);
}

/* Compares with the edit's own base, so that what a catalog gave a new table stays. */
static void update_properties(struct request *request)
{
    const struct json *before = request->edit->base ? request->edit->base->properties : NULL;
    AUTO(json_free) struct json *changed = json_new_object();
    AUTO(json_free) struct json *removed = json_new_array();
    JSON_EACH (property, request->view->properties) {
        const char *key = json_key(property);
        if (text_equal(json_string(property), json_string(json_get(before, key))))
            continue;
        json_set(changed, key, json_copy(property));
        request->sets_own_property |= text_starts_with(key, OWN_PROPERTY_PREFIX);
    }
    JSON_EACH (property, before)
        if (!json_get(request->view->properties, json_key(property)))
            json_push(removed, json_new_string(json_key(property)));
    if (json_first(changed))
        json_set(add_update(request, "set-properties"), "updates", TAKE(changed));
    if (json_first(removed))
        json_set(add_update(request, "remove-properties"), "removals", TAKE(removed));
}

static void update_history(struct request *request)
{
    add_snapshots(request);
    update_refs(request);
    remove_snapshots(request);
    update_properties(request);
}

static void require_refs(struct request *request)
{
    const struct metadata *view = request->view, *base = request->base;
    bool all_refs = request->edit->removed_snapshots;
    bool all_branches = all_refs || request->adds_snapshot || request->sets_own_property ||
                        view->spec->id != base->spec->id;
    SCOPED(strings_free) struct strings names = {0};
    strings_add_all(&names, &request->edit->required_refs);
    if (all_branches)
        strings_add(&names, MAIN_BRANCH);
    for (size_t i = 0; i < base->named_refs.count; i++) {
        const struct ref *ref = &base->named_refs.items[i];
        if (all_refs || (all_branches && ref->type == REF_BRANCH) ||
            !ref_is_unchanged(base, i, view))
            strings_add(&names, ref->name);
    }
    for (size_t i = 0; i < view->named_refs.count; i++)
        if (!ref_counterpart(view, i, base))
            strings_add(&names, view->named_refs.items[i].name);

    strings_sort(&names);
    for (size_t i = 0; i < names.count; i++) {
        if (i && strcmp(names.items[i], names.items[i - 1]) == 0)
            continue;
        const struct ref *ref = metadata_find_ref(base, names.items[i]);
        struct json *requirement = add_requirement(request, "assert-ref-snapshot-id");
        json_set_string(requirement, "ref", names.items[i]);
        json_set(requirement, "snapshot-id",
                 ref ? snapshot_id_to_json(ref->snapshot) : json_new_null());
    }
}

/* New files were checked against the schema and the spec, so a snapshot depends on both. */
static void require_unchanged(struct request *request)
{
    const struct metadata *view = request->view, *base = request->base;
    bool adds_schema = view->schemas.count > base->schemas.count;
    bool adds_spec = view->specs.count > base->specs.count;
    bool sets_order = metadata_sort_order_id(view) != metadata_sort_order_id(base);
    json_set_string(add_requirement(request, "assert-table-uuid"), "uuid", base->table_uuid);
    if (adds_schema)
        json_set_int(add_requirement(request, "assert-last-assigned-field-id"),
                     "last-assigned-field-id", base->last_column_id);
    if (adds_schema || adds_spec || sets_order || request->adds_snapshot ||
        view->schema->id != base->schema->id)
        json_set_int(add_requirement(request, "assert-current-schema-id"), "current-schema-id",
                     base->schema->id);
    if (adds_spec)
        json_set_int(add_requirement(request, "assert-last-assigned-partition-id"),
                     "last-assigned-partition-id", base->last_partition_id);
    if (adds_spec || request->adds_snapshot || view->spec->id != base->spec->id)
        json_set_int(add_requirement(request, "assert-default-spec-id"), "default-spec-id",
                     base->spec->id);
    if (sets_order)
        json_set_int(add_requirement(request, "assert-default-sort-order-id"),
                     "default-sort-order-id", metadata_sort_order_id(base));
    require_refs(request);
}

static void describe_change(struct request *request)
{
    update_format_version(request);
    update_schemas(request);
    update_specs(request);
    update_sort_orders(request);
    update_history(request);
    require_unchanged(request);
}

static void describe_creation(struct request *request)
{
    const struct metadata *view = request->view;
    add_requirement(request, "assert-create");
    json_set_string(add_update(request, "assign-uuid"), "uuid", view->table_uuid);
    update_format_version(request);
    update_schemas(request);
    update_specs(request);
    update_sort_orders(request);
    json_set_string(add_update(request, "set-location"), "location", view->location);
    update_history(request);
}

struct json *edit_to_request(const struct edit *edit, const struct metadata *stored)
{
    static const struct metadata nothing;
    struct json *body = json_new_object();
    struct request request = {
        .edit = edit, .base = stored ? stored : &nothing, .view = &edit->view};
    request.requirements = json_set(body, "requirements", json_new_array());
    request.updates = json_set(body, "updates", json_new_array());
    if (stored)
        describe_change(&request);
    else
        describe_creation(&request);
    return body;
}
