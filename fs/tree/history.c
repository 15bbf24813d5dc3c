/* The ways to a snapshot: snapshots/, refs/ and at/. */
#include <ctype.h>

#include "base/log.h"
#include "base/moment.h"
#include "fs/commit/commit.h"
#include "fs/tree/snapshot.h"
#include "store/location.h"
#include "view/documents.h"

#define TO_SNAPSHOTS "../snapshots/"

struct refs_node {
    struct node node;
    _Atomic pid_t last_finder; /* the thread that last looked up a ref that exists */
};

/* `<id>` or `<id>@<schema-id>`. */
static const struct snapshot *snapshot_named(const struct metadata *metadata, const char *name,
                                             const struct schema **schema)
{
    struct slice id_text = {name, strcspn(name, "@")};
    snapshot_id id;
    const struct snapshot *snapshot =
        snapshot_id_parse(id_text, &id) ? metadata_snapshot(metadata, id) : NULL;
    if (!snapshot)
        return NULL;
    int32_t schema_id;
    if (!name[id_text.size])
        *schema = metadata_schema_of(metadata, snapshot);
    else if (definition_id_parse(name + id_text.size + 1, &schema_id))
        *schema = metadata_schema(metadata, schema_id);
    else
        *schema = NULL;
    return *schema ? snapshot : NULL;
}

static const struct snapshot *snapshot_by_name(const struct metadata *metadata, const char *name)
{
    const struct schema *schema;
    return snapshot_named(metadata, name, &schema);
}

static const struct snapshot *snapshot_by_ref(const struct metadata *metadata, const char *name)
{
    AUTO(free) char *ref_name = view_unescape_name(name);
    const struct ref *ref = ref_name ? metadata_find_ref(metadata, ref_name) : NULL;
    return ref ? metadata_snapshot(metadata, ref->snapshot) : NULL;
}

static const struct snapshot *snapshot_by_time(const struct metadata *metadata, const char *name)
{
    struct error err;
    int64_t time_ms;
    if (time_parse(slice_of(name), clock_now_ms(), &time_ms, &err) < 0)
        return NULL;
    if (metadata_check_clock(metadata, &err) < 0)
        log_failure(name, &err);
    return metadata_snapshot_at(metadata, time_ms);
}

/*
 * The id of an expired snapshot must not pass for a year, or for a time in the future: its consumer
 * would skip rows. So a bare number is a time only with the digits of a recent one.
 */
static const struct snapshot *snapshot_by_ref_or_time(const struct metadata *metadata,
                                                      const char *name)
{
    const struct snapshot *snapshot = snapshot_by_ref(metadata, name);
    int64_t number;
    if (snapshot || !slice_to_int64(slice_of(name), &number))
        return snapshot ? snapshot : snapshot_by_time(metadata, name);
    const int64_t first_seconds = 1000000000, now_ms = clock_now_ms();
    bool is_time = (number >= first_seconds && number <= now_ms / SECOND_MS) ||
                   (number >= first_seconds * SECOND_MS && number <= now_ms);
    return is_time ? snapshot_by_time(metadata, name) : NULL;
}

static const struct snapshot *snapshot_by_id(const struct metadata *metadata, const char *name)
{
    snapshot_id id;
    return snapshot_id_parse(slice_of(name), &id) ? metadata_snapshot(metadata, id) : NULL;
}

const struct table_state *point_find(struct mounted_table *table, const char *name,
                                     const struct snapshot **point, struct error *err)
{
    /* As under snapshots/, one that exists is no reason for a checkpoint. */
    AUTO(table_state_unref) const struct table_state *published = table_state_published(table, err);
    if (!published || (*point = snapshot_by_id(published->metadata, name)))
        return TAKE(published);
    AUTO(table_state_unref) const struct table_state *state = table_state_fresh(table, err);
    if (!state)
        return NULL;
    *point = state->metadata->current;
    if (text_equal(name, "current") || (*point = snapshot_by_id(state->metadata, name)) ||
        (*point = snapshot_by_ref_or_time(state->metadata, name)))
        return TAKE(state);
    if (name[0] == '.')
        error_absent(err);
    else
        error_fill(err, ENOENT,
                   "this names no snapshot or ref, nor a time at which there was a "
                   "snapshot; it may have expired");
    return NULL;
}

static struct node *find_snapshot_directory(
    struct node *directory, const char *name,
    const struct table_state *(*get_state)(struct mounted_table *, struct error *),
    struct error *err)
{
    AUTO(table_state_unref) const struct table_state *state = get_state(directory->table, err);
    if (!state)
        return NULL;
    const struct schema *schema;
    const struct snapshot *snapshot = snapshot_named(state->metadata, name, &schema);
    return snapshot ? snapshot_directory(directory, name, state, snapshot, schema)
                    : error_absent(err);
}

/* Reading a snapshot that exists is no reason for a checkpoint. */
static struct node *snapshots_lookup(struct node *directory, const struct request *request,
                                     const char *name, struct error *err)
{
    (void)request;
    struct node *node = find_snapshot_directory(directory, name, table_state_published, err);
    if (node || err->code != ENOENT)
        return node;
    return find_snapshot_directory(directory, name, table_state_fresh, err);
}

static struct node *lookup_link(struct node *directory, const char *name,
                                const struct snapshot *(*find)(const struct metadata *,
                                                               const char *),
                                struct error *err)
{
    AUTO(table_state_unref)
    const struct table_state *state = table_state_fresh(directory->table, err);
    if (!state)
        return NULL;
    const struct snapshot *snapshot = find(state->metadata, name);
    return snapshot ? snapshot_link(directory, name, TO_SNAPSHOTS, snapshot, NULL)
                    : error_absent(err);
}

static struct node *refs_lookup(struct node *directory, const struct request *request,
                                const char *name, struct error *err)
{
    struct node *link = lookup_link(directory, name, snapshot_by_ref, err);
    if (link)
        ((struct refs_node *)directory)->last_finder = request->pid;
    return link;
}

static struct node *times_lookup(struct node *directory, const struct request *request,
                                 const char *name, struct error *err)
{
    (void)request;
    return lookup_link(directory, name, snapshot_by_time, err);
}

static void list_snapshots(const struct metadata *metadata, struct listing *listing)
{
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        listing_add(listing, snapshot_id_text(metadata->snapshots.items[i]->id).text, S_IFDIR);
}

static void list_refs(const struct metadata *metadata, struct listing *listing)
{
    SCOPED(strings_free) struct strings names = {0};
    for (size_t i = 0; i < metadata->named_refs.count; i++) {
        const struct ref *ref = &metadata->named_refs.items[i];
        if (!ref->name[0] || !metadata_snapshot(metadata, ref->snapshot))
            continue;
        struct buffer name = {0};
        view_escape_name(&name, slice_of(ref->name));
        strings_add_owned(&names, buffer_take(&name));
    }
    strings_sort(&names);
    for (size_t i = 0; i < names.count; i++)
        listing_add(listing, names.items[i], S_IFLNK);
}

/* Of the entries that share a millisecond, the last is the one that the time resolves to. */
static void list_times(const struct metadata *metadata, struct listing *listing)
{
    SCOPED(buffer_free) struct buffer name = {0};
    const struct snapshot_log_entry *log = metadata->snapshot_log.items;
    for (size_t i = 0, count = metadata->snapshot_log.count; i < count; i++) {
        if ((i + 1 < count && log[i + 1].timestamp_ms == log[i].timestamp_ms) ||
            !metadata_snapshot(metadata, log[i].snapshot))
            continue;
        name.size = 0;
        time_format(&name, log[i].timestamp_ms);
        listing_add(listing, buffer_text(&name), S_IFLNK);
    }
}

static int history_list(struct node *directory, struct listing *listing, struct error *err)
{
    AUTO(table_state_unref)
    const struct table_state *state = table_state_fresh(directory->table, err);
    if (!state)
        return -1;
    if (directory->kind == &snapshots_kind)
        list_snapshots(state->metadata, listing);
    else if (directory->kind == &refs_kind)
        list_refs(state->metadata, listing);
    else
        list_times(state->metadata, listing);
    return 0;
}

/* The path below the table's directory that a link in refs/ would lead to. */
static const char *target_in_table(const struct mounted_table *table, const char *target)
{
    if (target[0] != '/')
        return text_starts_with(target, "../") ? target + strlen("../") : target;
    const char *below_mount = location_below(target, table->mount->options->mount_point);
    return below_mount ? location_below(below_mount - 1, table->path) : NULL;
}

static const struct snapshot *snapshot_by_target(const struct table_state *state,
                                                 const char *target)
{
    static const struct {
        const char *prefix;
        const struct snapshot *(*find)(const struct metadata *, const char *);
    } ways[] = {
        {"snapshots/", snapshot_by_name},
        {"refs/", snapshot_by_ref},
        {"at/", snapshot_by_time},
        {"", snapshot_by_ref},
    };
    size_t length = strlen(target);
    AUTO(free) char *trimmed = mem_strndup(target, length - text_ends_with(target, "/"));
    const char *path = target_in_table(state->table, trimmed);
    if (text_equal(path, "current"))
        return state->metadata->current;
    for (size_t i = 0; path && i < COUNT_OF(ways); i++)
        if (text_starts_with(path, ways[i].prefix))
            return ways[i].find(state->metadata, path + strlen(ways[i].prefix));
    return NULL;
}

/*
 * On finding its name taken, `ln -sf` makes a link called CuXXXXXX to rename over it. The rename
 * would fail, and so would its removal of that tag.
 */
static bool is_forced_link(struct node *directory, const struct request *request, const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]))
        length++;
    return length == strlen("CuXXXXXX") && !name[length] && text_starts_with(name, "Cu") &&
           request->pid && ((struct refs_node *)directory)->last_finder == request->pid;
}

static struct node *refs_symlink(struct node *directory, const struct request *request,
                                 const char *name, const char *target, struct error *err)
{
    AUTO(table_state_unref)
    const struct table_state *state = table_state_fresh(directory->table, err);
    if (!state)
        return NULL;
    AUTO(free) char *tag = view_unescape_name(name);
    const struct snapshot *snapshot = snapshot_by_target(state, target);
    if (state->version->read_only_reason)
        error_fill(err, EROFS, "%s", state->version->read_only_reason);
    else if (is_forced_link(directory, request, name))
        error_fill(err, EPERM, "only the set-ref action moves a branch or a tag");
    else if (!tag)
        error_fill(err, EINVAL, "write %% as %%25, and control characters as %%XX");
    else if (!snapshot)
        error_fill(err, ENOENT, "%s is no snapshot of this table; link to " TO_SNAPSHOTS "<id>",
                   target);
    else if (commit_make_tag(directory->table, request, tag, snapshot->id, err) == 0)
        return snapshot_link(directory, name, TO_SNAPSHOTS, snapshot, NULL);
    return NULL;
}

static int refs_unlink(struct node *directory, const struct request *request, const char *name,
                       struct error *err)
{
    (void)directory, (void)request, (void)name;
    return error_set(err, EPERM, "only the drop-ref action drops a branch or a tag");
}

const struct node_kind snapshots_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_FOREVER,
    .lookup = snapshots_lookup,
    .list = history_list,
};

const struct node_kind refs_kind = {
    .size = sizeof(struct refs_node),
    .mode = S_IFDIR | 0777,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_FOREVER,
    .lookup = refs_lookup,
    .list = history_list,
    .symlink = refs_symlink,
    .unlink = refs_unlink,
};

const struct node_kind times_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_FOREVER,
    .lookup = times_lookup,
    .list = history_list,
};
