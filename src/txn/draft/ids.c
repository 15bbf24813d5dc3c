#include "txn/draft/ids.h"

#include <stdio.h>

#define SUMMARY_ID_PREFIX "bergfs.id."
#define SUMMARY_REVERTS "bergfs.reverts"

struct memory_key {
    char text[sizeof PROPERTY_IDS_PREFIX + sizeof(struct snapshot_id_text)];
};

static struct memory_key memory_key(snapshot_id after)
{
    struct memory_key key;
    snprintf(key.text, sizeof key.text, PROPERTY_IDS_PREFIX "%s", snapshot_id_text(after).text);
    return key;
}

static struct json *memory_read(const struct metadata *metadata, snapshot_id after)
{
    const char *text = metadata_property(metadata, memory_key(after).text);
    return text ? json_parse(slice_of(text), &(struct error){0}) : NULL;
}

static bool has_memories(const struct metadata *metadata)
{
    JSON_EACH (property, metadata->properties)
        if (text_starts_with(json_key(property), PROPERTY_IDS_PREFIX))
            return true;
    return false;
}

static snapshot_id id_in(const struct json *object, const char *key, snapshot_id fallback)
{
    snapshot_id id;
    return snapshot_id_from_json(json_get(object, key), &id) ? id : fallback;
}

static bool summary_mentions(const struct snapshot *snapshot, const char *text)
{
    struct slice summary = snapshot->summary_text;
    return summary.size && memmem(summary.data, summary.size, text, strlen(text));
}

/* Adds the snapshot in the form that a memory has, if it bears on ids. */
static void carry_snapshot(struct json *commits, const struct snapshot *snapshot, int64_t now_ms)
{
    if (!summary_mentions(snapshot, SUMMARY_ID_PREFIX) &&
        !summary_mentions(snapshot, SUMMARY_REVERTS))
        return;
    AUTO(json_free) struct json *summary = json_parse(snapshot->summary_text, &(struct error){0});
    struct json *commit = json_push(commits, json_new_object());
    json_set(commit, "snapshot", snapshot_id_to_json(snapshot->id));
    json_set_int(commit, "since", now_ms);
    struct json *ids = json_set(commit, "ids", json_new_object());
    JSON_EACH (member, summary) {
        if (text_starts_with(json_key(member), SUMMARY_ID_PREFIX))
            json_set(ids, json_key(member) + strlen(SUMMARY_ID_PREFIX), json_copy(member));
        else if (text_equal(json_key(member), SUMMARY_REVERTS))
            json_set(commit, "reverts", json_copy(member));
    }
}

void ids_of_snapshot(const struct snapshot *snapshot, struct json *ids)
{
    AUTO(json_free) struct json *commits = json_new_array();
    carry_snapshot(commits, snapshot, 0);
    JSON_EACH (digest, json_get(json_first(commits), "ids"))
        json_set(ids, json_key(digest), json_copy(digest));
}

/* A walk through an ancestry, newest first, in search of an id or a snapshot. */
struct search {
    const char *id;
    char *summary_key;
    snapshot_id wanted;
    struct json *gathered;   /* unless NULL: gets every commit that stands, and nothing is sought */
    bool gathers_all;        /* also the commits that made no snapshot */
    struct strings reverted; /* by the commits passed so far */
    struct buffer value;
    enum standing standing;
    struct id_record found;
};

static void search_free(struct search *search)
{
    free(search->summary_key);
    strings_free(&search->reverted);
    buffer_free(&search->value);
}

static bool is_reverted(const struct search *search, snapshot_id id)
{
    return search->reverted.count && strings_contain(&search->reverted, snapshot_id_text(id).text);
}

/* `digest` is that of the id in this commit, or NULL. True ends the search. */
static bool visit_commit(struct search *search, snapshot_id id, const char *digest,
                         const char *reverts)
{
    bool reverted = is_reverted(search, id);
    if (!search->gathered && (search->id ? digest && !reverted : id == search->wanted)) {
        search->standing = reverted ? SNAPSHOT_REVERTED : SNAPSHOT_STANDS;
        search->found.snapshot = id;
        snprintf(search->found.digest.text, sizeof search->found.digest, "%s",
                 digest ? digest : "");
        return true;
    }
    if (reverts && !reverted)
        strings_split(&search->reverted, reverts, ',');
    return false;
}

static bool visit_snapshot(struct search *search, const struct snapshot *snapshot)
{
    if (search->gathered && !is_reverted(search, snapshot->id))
        carry_snapshot(search->gathered, snapshot, 0);
    AUTO(free) char *reverts = NULL;
    if (summary_mentions(snapshot, SUMMARY_REVERTS) &&
        snapshot_summary(snapshot, SUMMARY_REVERTS, &search->value))
        reverts = mem_strdup(buffer_text(&search->value));
    bool has_id = search->id && summary_mentions(snapshot, SUMMARY_ID_PREFIX) &&
                  snapshot_summary(snapshot, search->summary_key, &search->value);
    return visit_commit(search, snapshot->id, has_id ? buffer_text(&search->value) : NULL, reverts);
}

static bool visit_memory(struct search *search, const struct json *memory)
{
    JSON_EACH (commit, json_get(memory, "commits")) {
        snapshot_id id = id_in(commit, "snapshot", NO_SNAPSHOT);
        if (search->gathered && (id != NO_SNAPSHOT || search->gathers_all) &&
            !is_reverted(search, id))
            json_push(search->gathered, json_copy(commit));
        const struct json *digest =
            search->id ? json_get(json_get(commit, "ids"), search->id) : NULL;
        if (visit_commit(search, id, json_string(digest), json_string(json_get(commit, "reverts"))))
            return true;
    }
    return false;
}

static bool search_ancestry(struct search *search, const struct metadata *metadata,
                            const struct snapshot *snapshot)
{
    bool remembers = has_memories(metadata);
    /* The count only matters where damaged metadata has a cycle. */
    for (size_t left = metadata->snapshots.count; snapshot && left; left--) {
        AUTO(json_free)
        struct json *memory = remembers ? memory_read(metadata, snapshot->id) : NULL;
        if (visit_snapshot(search, snapshot) || visit_memory(search, memory))
            return true;
        snapshot = metadata_snapshot(metadata, id_in(memory, "next", snapshot->parent_id));
    }
    AUTO(json_free) struct json *oldest = memory_read(metadata, NO_SNAPSHOT);
    return visit_memory(search, oldest);
}

bool id_find(const struct metadata *metadata, const char *branch, const char *id,
             struct id_record *out)
{
    const struct ref *ref = metadata_find_ref(metadata, branch);
    SCOPED(search_free)
    struct search search = {.id = id, .summary_key = mem_printf(SUMMARY_ID_PREFIX "%s", id)};
    if (!search_ancestry(&search, metadata,
                         ref ? metadata_snapshot(metadata, ref->snapshot) : NULL))
        return false;
    *out = search.found;
    return true;
}

void ids_list(const struct metadata *metadata, const char *branch, struct strings *out)
{
    const struct ref *ref = metadata_find_ref(metadata, branch);
    AUTO(json_free) struct json *commits = json_new_array();
    SCOPED(search_free) struct search search = {.gathered = commits, .gathers_all = true};
    search_ancestry(&search, metadata, ref ? metadata_snapshot(metadata, ref->snapshot) : NULL);
    JSON_EACH (commit, commits)
        JSON_EACH (digest, json_get(commit, "ids"))
            strings_add(out, json_key(digest));
}

enum standing snapshot_standing(const struct metadata *metadata, const struct snapshot *head,
                                snapshot_id id)
{
    SCOPED(search_free) struct search search = {.wanted = id};
    return search_ancestry(&search, metadata, head) ? search.standing : SNAPSHOT_ELSEWHERE;
}

/* The ids that snapshots hold in one ancestry. */
struct holdings {
    struct json *commits;
    struct map by_id; /* -> one of `commits` */
};

static struct holdings holdings_at(const struct metadata *metadata, const struct snapshot *head)
{
    struct holdings holdings = {.commits = json_new_array()};
    SCOPED(search_free) struct search search = {.gathered = holdings.commits};
    search_ancestry(&search, metadata, head);
    JSON_EACH (commit, holdings.commits)
        JSON_EACH (digest, json_get(commit, "ids"))
            map_put(&holdings.by_id, slice_of(json_key(digest)), commit);
    return holdings;
}

static void holdings_free(struct holdings *holdings)
{
    map_free(&holdings->by_id);
    json_free(holdings->commits);
}

/* Whether an id is held there by the snapshot of `commit`. */
static bool holds_by(const struct holdings *holdings, const char *id, const struct json *commit)
{
    const struct json *holder = map_get(&holdings->by_id, slice_of(id));
    return holder && json_equal(json_get(holder, "snapshot"), json_get(commit, "snapshot"));
}

static void note_reverted(struct draft *draft, snapshot_id id)
{
    if (!strings_contain(&draft->reverted, snapshot_id_text(id).text))
        strings_add(&draft->reverted, snapshot_id_text(id).text);
}

void ids_note_revert(struct draft *draft, const struct snapshot *target,
                     const struct snapshot *before)
{
    note_reverted(draft, target->id);
    if (target->replaced_id == target->parent_id)
        return;
    const struct metadata *view = draft_view(draft);
    SCOPED(holdings_free) struct holdings earlier = holdings_at(view, before);
    SCOPED(holdings_free) struct holdings later = holdings_at(view, target);
    SCOPED(holdings_free) struct holdings now = holdings_at(view, draft->source);
    JSON_EACH (commit, later.commits)
        JSON_EACH (digest, json_get(commit, "ids"))
            if (!holds_by(&earlier, json_key(digest), commit))
                note_reverted(draft, id_in(commit, "snapshot", NO_SNAPSHOT));
    JSON_EACH (commit, earlier.commits) {
        JSON_EACH (digest, json_get(commit, "ids")) {
            const char *id = json_key(digest);
            const struct json *holder = map_get(&now.by_id, slice_of(id));
            bool taken_since = holder && !holds_by(&later, id, holder);
            if (!holds_by(&later, id, commit) && !taken_since)
                json_set(draft->retaken_ids, id, json_copy(digest));
        }
    }
}

int id_check_input(const char *id, const struct id_record *taken, const struct sha256_text *digest,
                   struct error *err)
{
    if (text_equal(taken->digest.text, digest->text))
        return 0;
    if (taken->snapshot == NO_SNAPSHOT)
        return error_set(err, EEXIST, "the id '%s' was already used, with other input", id);
    return error_set(err, EEXIST, "the id '%s' was already used by snapshot %s, with other input",
                     id, snapshot_id_text(taken->snapshot).text);
}

static int add_to_digest(void *context, struct slice bytes, struct error *err)
{
    (void)err;
    sha256_add(context, bytes);
    return 0;
}

int id_digest_rows(const struct spool *rows, struct sha256_text *out, struct error *err)
{
    struct sha256 *state = sha256_begin();
    int result = spool_send(rows, (struct sink){add_to_digest, state}, err);
    *out = sha256_end(state);
    return result;
}

struct sha256_text id_digest_document(const struct json *document)
{
    SCOPED(buffer_free) struct buffer text = {0};
    json_write(&text, json_get(document, "actions"), JSON_SORTED);
    return sha256_of(buffer_slice(&text));
}

static void add_ids(struct json *summary, const struct json *ids)
{
    JSON_EACH (digest, ids) {
        AUTO(free) char *key = mem_printf(SUMMARY_ID_PREFIX "%s", json_key(digest));
        json_set_string(summary, key, json_string(digest));
    }
}

void ids_add_to_summary(const struct draft *draft, struct json *summary)
{
    add_ids(summary, draft->retaken_ids);
    add_ids(summary, draft->intent->recorded_ids);
    if (draft->reverted.count) {
        AUTO(free) char *reverts = strings_join(&draft->reverted, ",");
        json_set_string(summary, SUMMARY_REVERTS, reverts);
    }
}

/* Copies the commits of a memory that are not yet to be forgotten. */
static void carry_commits(struct json *commits, const struct json *memory, int64_t now_ms)
{
    JSON_EACH (commit, json_get(memory, "commits")) {
        int64_t since;
        /* A revert must outlast the id that it freed, which may be in a tagged snapshot. */
        if (json_get(commit, "reverts") ||
            (json_int64(json_get(commit, "since"), &since) && since > now_ms - ID_MEMORY_MS))
            json_push(commits, json_copy(commit));
    }
}

static void memory_write(struct draft *draft, snapshot_id after, struct json *commits,
                         snapshot_id next)
{
    struct memory_key key = memory_key(after);
    AUTO(json_free) struct json *memory = json_new_object();
    json_set(memory, "commits", commits);
    if (next != NO_SNAPSHOT)
        json_set(memory, "next", snapshot_id_to_json(next));
    AUTO(free)
    char *text = json_count(commits) || next != NO_SNAPSHOT ? json_to_text(memory) : NULL;
    if (text_equal(text, metadata_property(draft_view(draft), key.text)))
        return;
    if (text)
        edit_set_property(draft_edit(draft), key.text, text);
    else
        edit_remove_property(draft_edit(draft), key.text);
}

void ids_record_without_snapshot(struct draft *draft)
{
    const struct intent *intent = draft->intent;
    if (!intent->recorded_ids)
        return;
    snapshot_id after = draft->head ? draft->head->id : NO_SNAPSHOT;
    AUTO(json_free) struct json *old = memory_read(draft_view(draft), after);
    struct json *commits = json_new_array();
    struct json *commit = json_push(commits, json_new_object());
    json_set_int(commit, "since", intent->began_ms);
    json_set(commit, "ids", json_copy(intent->recorded_ids));
    carry_commits(commits, old, intent->began_ms);
    memory_write(draft, after, commits, id_in(old, "next", NO_SNAPSHOT));
}

static bool hides_history(const struct metadata *metadata)
{
    const struct snapshot *only =
        metadata->snapshots.count == 1 ? metadata->snapshots.items[0] : NULL;
    return only && only->parent_id == NO_SNAPSHOT && only->sequence_number > 1;
}

void ids_outlive_head(struct draft *draft, const struct snapshot *own)
{
    const struct metadata *loaded = draft->attempt->head->metadata, *view = draft_view(draft);
    bool is_nessie = loaded && metadata_property(loaded, "nessie.commit.id");
    if (!is_nessie && !(loaded && hides_history(loaded)))
        return;
    int64_t now_ms = draft->intent->began_ms;
    AUTO(json_free) struct json *oldest = memory_read(view, NO_SNAPSHOT);
    struct json *commits = json_new_array();
    /* Elsewhere a rollback might yet have to free its ids. */
    if (is_nessie)
        carry_snapshot(commits, own, now_ms);
    if (draft->source) {
        AUTO(json_free) struct json *memory = memory_read(view, draft->source->id);
        if (id_in(json_first(json_get(oldest, "commits")), "snapshot", NO_SNAPSHOT) !=
            draft->source->id)
            carry_snapshot(commits, draft->source, now_ms);
        carry_commits(commits, memory, now_ms);
        memory_write(draft, draft->source->id, json_new_array(), NO_SNAPSHOT);
    }
    carry_commits(commits, oldest, now_ms);
    memory_write(draft, NO_SNAPSHOT, commits, NO_SNAPSHOT);
}

/* Gathers all that lies between a retained snapshot and its nearest retained ancestor. */
static void bridge_expired(struct draft *draft, const struct snapshot *retained,
                           const struct map *expired, bool has_ids)
{
    const struct metadata *view = draft_view(draft);
    int64_t now_ms = draft->intent->began_ms;
    struct json *commits = json_new_array();
    const struct snapshot *at = retained;
    for (size_t left = view->snapshots.count; left; left--) {
        AUTO(json_free) struct json *memory = memory_read(view, at->id);
        carry_commits(commits, memory, now_ms);
        at = metadata_snapshot(view, id_in(memory, "next", at->parent_id));
        if (!at || !map_get(expired, snapshot_key(at)))
            break;
        carry_snapshot(commits, at, now_ms);
    }
    bool skips = has_ids && at && at->id != retained->parent_id;
    memory_write(draft, retained->id, commits, skips ? at->id : NO_SNAPSHOT);
}

static bool has_any_ids(const struct metadata *metadata)
{
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        if (summary_mentions(metadata->snapshots.items[i], SUMMARY_ID_PREFIX))
            return true;
    return has_memories(metadata);
}

void ids_outlive_expiry(struct draft *draft, const struct map *expired)
{
    bool has_ids = has_any_ids(draft_view(draft));
    for (size_t i = 0; i < draft_view(draft)->snapshots.count; i++) {
        const struct snapshot *snapshot = draft_view(draft)->snapshots.items[i];
        if (!map_get(expired, snapshot_key(snapshot)))
            bridge_expired(draft, snapshot, expired, has_ids);
    }
}
