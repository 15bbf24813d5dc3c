/* expire-snapshots: Iceberg's retention policy, then the removal of what only they needed. */
#include "model/extensions.h"
#include "store/location.h"
#include "txn/actions/actions.h"
#include "txn/actions/sweep.h"
#include "txn/draft/ids.h"

#define DEFAULT_AGE_MS ((int64_t)5 * 24 * 3600 * 1000)
#define MOST_IDS_REPORTED 100

struct policy {
    int64_t now_ms, older_than_ms, retain_last, ref_age_ms;
    /* For snapshots of no branch, which `retain-last` cannot count: another engine's staged ones.
     */
    int64_t unreferenced_older_than_ms;
};

/* Of the last application. */
struct expiry {
    VECTOR(const struct snapshot *) snapshots; /* references */
    struct map set;                            /* the same, by snapshot_key */
    struct strings statistics;                 /* the recorded paths of their statistics files */
};

static void expiry_free(void *state)
{
    struct expiry *expiry = state;
    for (size_t i = 0; i < expiry->snapshots.count; i++)
        snapshot_unref(expiry->snapshots.items[i]);
    free(expiry->snapshots.items);
    map_free(&expiry->set);
    strings_free(&expiry->statistics);
    *expiry = (struct expiry){0};
}

static int64_t time_before(const struct policy *policy, int64_t age_ms)
{
    return policy->now_ms - MAX(age_ms, 0);
}

static int read_policy(const struct draft *draft, const struct step *step, struct policy *policy,
                       struct error *err)
{
    const struct json *properties = draft_view(draft)->properties;
    const struct json *retain_last = argument(step, "retain-last");
    policy->now_ms = draft->intent->began_ms;
    policy->older_than_ms = time_before(
        policy, properties_int(properties, "history.expire.max-snapshot-age-ms", DEFAULT_AGE_MS));
    policy->retain_last = properties_int(properties, "history.expire.min-snapshots-to-keep", 1);
    policy->ref_age_ms = properties_int(properties, "history.expire.max-ref-age-ms", INT64_MAX);
    if (retain_last && (!json_int64(retain_last, &policy->retain_last) || policy->retain_last < 1))
        return error_set(err, EINVAL, "\"retain-last\" must be a whole number of at least 1");
    if (argument_time(draft->intent, step, "older-than", &policy->older_than_ms, err) < 0)
        return -1;
    policy->unreferenced_older_than_ms = policy->older_than_ms;
    if (retain_last && !argument(step, "older-than"))
        policy->older_than_ms = INT64_MAX;
    return 0;
}

static bool ref_is_too_old(const struct draft *draft, const struct policy *policy,
                           const struct ref *ref, const struct snapshot *head)
{
    int64_t age_ms = ref->max_ref_age_ms ? ref->max_ref_age_ms : policy->ref_age_ms;
    return !text_equal(ref->name, MAIN_BRANCH) && !text_equal(ref->name, draft->branch) &&
           head->timestamp_ms < time_before(policy, age_ms);
}

/* `referenced` gets every ancestor of a branch, also those that are not retained. */
static void retain_branch(const struct metadata *view, const struct policy *policy,
                          const struct ref *ref, struct map *retained, struct map *referenced)
{
    int64_t least = ref->min_snapshots_to_keep ? ref->min_snapshots_to_keep : policy->retain_last;
    int64_t oldest_ms = ref->max_snapshot_age_ms ? time_before(policy, ref->max_snapshot_age_ms)
                                                 : policy->older_than_ms;
    const struct snapshot *at = metadata_snapshot(view, ref->snapshot);
    bool retaining = true;
    for (int64_t count = 0; at && count < (int64_t)view->snapshots.count; count++) {
        retaining &= count < least || at->timestamp_ms >= oldest_ms;
        map_put(retaining ? retained : referenced, snapshot_key(at), at);
        at = metadata_snapshot(view, at->parent_id);
    }
}

static void choose(struct expiry *expiry, const struct draft *draft, const struct policy *policy,
                   struct strings *old_refs)
{
    const struct metadata *view = draft_view(draft);
    SCOPED(map_free) struct map retained = {0};
    SCOPED(map_free) struct map referenced = {0};
    if (draft->source)
        map_put(&retained, snapshot_key(draft->source), draft->source);
    for (size_t i = 0; i < view->named_refs.count; i++) {
        const struct ref *ref = &view->named_refs.items[i];
        const struct snapshot *head = metadata_snapshot(view, ref->snapshot);
        if (head && ref_is_too_old(draft, policy, ref, head)) {
            strings_add(old_refs, ref->name);
        } else if (head) {
            map_put(&retained, snapshot_key(head), head);
            if (ref->type == REF_BRANCH)
                retain_branch(view, policy, ref, &retained, &referenced);
        }
    }
    for (size_t i = 0; i < view->snapshots.count; i++) {
        const struct snapshot *snapshot = view->snapshots.items[i];
        struct slice key = snapshot_key(snapshot);
        if (map_get(&retained, key) ||
            (!map_get(&referenced, key) &&
             snapshot->timestamp_ms >= policy->unreferenced_older_than_ms))
            continue;
        VECTOR_PUSH(&expiry->snapshots, snapshot_ref(snapshot));
        map_put(&expiry->set, key, snapshot);
    }
}

static void list_statistics(struct expiry *expiry, const struct metadata *view)
{
    static const char *const lists[] = {"statistics", "partition-statistics"};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        JSON_EACH (entry, json_get(view->other, lists[i])) {
            const char *path = json_string(json_get(entry, "statistics-path"));
            snapshot_id id;
            const struct snapshot *owner =
                snapshot_id_from_json(json_get(entry, "snapshot-id"), &id)
                    ? metadata_snapshot(view, id)
                    : NULL;
            if (path && owner && map_get(&expiry->set, snapshot_key(owner)))
                strings_add(&expiry->statistics, path);
        }
    }
}

static void keep_inheritances(const struct expiry *expiry, struct draft *draft)
{
    for (size_t i = 0; i < draft_view(draft)->snapshots.count; i++) {
        const struct snapshot *heir = draft_view(draft)->snapshots.items[i];
        const struct snapshot *parent = metadata_snapshot(draft_view(draft), heir->parent_id);
        if (!parent || !map_get(&expiry->set, snapshot_key(parent)) ||
            map_get(&expiry->set, snapshot_key(heir)))
            continue;
        AUTO(free) char *key = inheritance_key(heir->id);
        AUTO(free) char *text = inheritance_of(draft_view(draft), heir);
        if (text)
            edit_set_property(draft_edit(draft), key, text);
    }
}

/* Removes each property `<prefix><snapshot>` whose snapshot is gone. */
static void remove_stale_properties(struct draft *draft, const char *prefix)
{
    SCOPED(strings_free) struct strings stale = {0};
    JSON_EACH (property, draft_view(draft)->properties) {
        const char *key = json_key(property);
        snapshot_id id;
        if (text_starts_with(key, prefix) &&
            snapshot_id_parse(slice_of(key + strlen(prefix)), &id) && id != NO_SNAPSHOT &&
            !metadata_snapshot(draft_view(draft), id))
            strings_add(&stale, key);
    }
    for (size_t i = 0; i < stale.count; i++)
        edit_remove_property(draft_edit(draft), stale.items[i]);
}

static int remove_from_metadata(const struct expiry *expiry, struct draft *draft,
                                const struct strings *old_refs, struct error *err)
{
    for (size_t i = 0; i < old_refs->count; i++)
        if (edit_remove_ref(draft_edit(draft), old_refs->items[i], err) < 0)
            return -1;
    if (!expiry->snapshots.count)
        return 0;
    ids_outlive_expiry(draft, &expiry->set);
    keep_inheritances(expiry, draft);
    AUTO(free) snapshot_id *ids = mem_zalloc(expiry->snapshots.count, sizeof *ids);
    for (size_t i = 0; i < expiry->snapshots.count; i++)
        ids[i] = expiry->snapshots.items[i]->id;
    if (edit_remove_snapshots(draft_edit(draft), ids, expiry->snapshots.count, err) < 0)
        return -1;
    remove_stale_properties(draft, PROPERTY_IDS_PREFIX);
    remove_stale_properties(draft, PROPERTY_INHERITED_PREFIX);
    return 0;
}

int action_expire_snapshots(struct draft *draft, struct step *step, struct error *err)
{
    struct expiry *expiry = step_state(step, sizeof *expiry, expiry_free);
    struct policy policy;
    if (sweep_check_allowed(draft_view(draft), err) < 0 ||
        read_policy(draft, step, &policy, err) < 0)
        return -1;
    SCOPED(strings_free) struct strings old_refs = {0};
    expiry_free(expiry);
    choose(expiry, draft, &policy, &old_refs);
    list_statistics(expiry, draft_view(draft));
    json_set_int(draft->details, "expired-snapshots", (int64_t)expiry->snapshots.count);
    if (!step_is_dry_run(draft->intent, step))
        return remove_from_metadata(expiry, draft, &old_refs, err);
    draft_mark_dry_run(draft);
    struct json *ids = json_set(draft->details, "snapshot-ids", json_new_array());
    for (size_t i = 0; i < MIN(expiry->snapshots.count, MOST_IDS_REPORTED); i++)
        json_push(ids, snapshot_id_to_json(expiry->snapshots.items[i]->id));
    return 0;
}

int finish_expire_snapshots(struct aftermath *aftermath, struct step *step, struct error *err)
{
    const struct expiry *expiry = step->state;
    bool dry_run = step_is_dry_run(aftermath->intent, step);
    SCOPED(sweep_free)
    struct sweep sweep = {
        .aftermath = aftermath, .dry_run = dry_run, .absent = dry_run ? &expiry->set : NULL};
    SCOPED(reachable_files_free) struct reachable_files gone = {.gone = true};
    if (expiry->snapshots.count &&
        (sweep_refresh(&sweep, err) < 0 ||
         reachable_files_add_snapshots(&gone, aftermath->version, expiry->snapshots.items,
                                       expiry->snapshots.count, &sweep.needed, err) < 0 ||
         reachable_files_add_data(&gone, aftermath->version, err) < 0))
        return -1;
    sweep.with_files = gone.files.count;
    for (size_t i = 0; i < expiry->statistics.count; i++) {
        struct table_io *io = aftermath->version->io;
        AUTO(free) char *real = table_io_resolve(io, expiry->statistics.items[i], -1, err);
        if (real && location_below(real, table_io_root(io)))
            strings_add(&gone.files, real);
    }
    strings_add_all(&gone.files, &gone.manifests);
    strings_add_all(&gone.files, &gone.lists);
    return sweep_remove(&sweep, &gone.files, err);
}
