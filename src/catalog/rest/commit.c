/* Commits to a REST catalog, and works out what its answer means. */
#include "catalog/rest/rest.h"

#include "base/log.h"

/* Whether the metadata has the last snapshot that the edit added. False if it added none. */
static bool has_added_snapshot(const struct metadata *metadata, const struct edit *edit, bool *adds)
{
    const struct metadata *view = edit_view(edit), *base = edit_base(edit);
    const struct snapshot *last =
        view->snapshots.count ? view->snapshots.items[view->snapshots.count - 1] : NULL;
    *adds = last && !(base && metadata_snapshot(base, last->id));
    const struct snapshot *found = *adds ? metadata_snapshot(metadata, last->id) : NULL;
    return found && text_equal(found->manifest_list, last->manifest_list);
}

/* A catalog numbers schemas and specs itself, and our snapshots and manifests name them by ours. */
static bool has_our_ids(const struct metadata *metadata, const struct edit *edit)
{
    const struct metadata *view = edit_view(edit), *base = edit_base(edit);
    for (size_t i = base ? base->schemas.count : 0; i < view->schemas.count; i++) {
        const struct schema *theirs = metadata_schema(metadata, view->schemas.items[i]->id);
        if (!theirs || !schema_same(theirs, view->schemas.items[i]))
            return false;
    }
    for (size_t i = base ? base->specs.count : 0; i < view->specs.count; i++) {
        const struct spec *theirs = metadata_spec(metadata, view->specs.items[i]->id);
        if (!theirs || !spec_same(theirs, view->specs.items[i]))
            return false;
    }
    return true;
}

/* True if the commit made the table, and is undone. One to an older table can only be reported. */
static bool undo_misnumbered(struct rest_catalog *rest, const struct commit_request *request,
                             const struct table_version *version, struct error *err)
{
    if (!request->base->metadata) {
        rest->keeps_staged = true;
        if (rest_drop_table(&rest->catalog, request->name, version, err) == 0) {
            error_fill(err, EBUSY,
                       "the REST catalog gave the new table's schema or spec another id");
            return true;
        }
    }
    log_warning("%s: the REST catalog gave a new schema or spec another id than the commit's "
                "snapshot names; check the table, and roll back",
                name_last(request->name));
    return false;
}

static enum publish_outcome take_success(struct rest_catalog *rest,
                                         const struct commit_request *request,
                                         const struct http_response *response,
                                         const struct table_version **committed, struct error *err)
{
    AUTO(table_version_unref)
    const struct table_version *version =
        rest_read_version(rest, request->name, response, request->base, err);
    if (!version)
        version = rest_load(&rest->catalog, request->name, NULL, err);
    if (!version)
        return PUBLISH_UNKNOWN;
    bool adds;
    if (!has_added_snapshot(version->metadata, request->edit, &adds) && adds) {
        error_fill(err, EIO,
                   "the REST catalog accepted the commit, but does not show its snapshot");
        return PUBLISH_UNKNOWN;
    }
    if (adds && !has_our_ids(version->metadata, request->edit) &&
        undo_misnumbered(rest, request, version, err))
        return PUBLISH_LOST;
    *committed = TAKE(version);
    return PUBLISH_DONE;
}

/*
 * `err` has the refusal. A catalog calls a snapshot id or sequence number that a rival took
 * invalid, not a conflict; and a proxy that repeats a request gets a conflict with our own commit.
 */
static enum publish_outcome examine_refusal(struct rest_catalog *rest,
                                            const struct commit_request *request,
                                            const struct table_version **committed,
                                            struct error *err)
{
    const struct table_version *base = request->base;
    struct error load_err;
    AUTO(table_version_unref)
    const struct table_version *now =
        rest_load(&rest->catalog, request->name, base->metadata ? base : NULL, &load_err);
    bool adds;
    if (now && has_added_snapshot(now->metadata, request->edit, &adds)) {
        *committed = TAKE(now);
        return PUBLISH_DONE;
    }
    if (!now && err->code == EBUSY && load_err.code != ENOENT) {
        *err = load_err;
        error_prepend(err, "cannot tell whose commit the REST catalog found in conflict");
        return PUBLISH_UNKNOWN;
    }
    if (now && rest_table_differs(base->metadata, now->metadata))
        err->code = EBUSY;
    else if (err->code == EINVAL)
        err->code = EIO; /* The writer's input was checked, so it is not the cause. */
    return err->code == EBUSY ? PUBLISH_LOST : PUBLISH_FAILED;
}

static struct json *commit_body(const struct commit_request *request)
{
    struct json *body = edit_to_request(request->edit, request->base->metadata);
    json_set(body, "identifier", rest_identifier(request->name));
    const struct metadata *base = request->base->metadata;
    if (base && metadata_property(base, PROPERTY_BARE)) {
        struct json *update = json_push(json_edit(body, "updates"), json_new_object());
        json_set_string(update, "action", "remove-properties");
        json_push(json_set(update, "removals", json_new_array()), json_new_string(PROPERTY_BARE));
    }
    return body;
}

static enum publish_outcome send_commit(struct rest_catalog *rest,
                                        const struct commit_request *request,
                                        const struct table_version **committed, struct error *err)
{
    AUTO(json_free) struct json *body = commit_body(request);
    if (!json_first(json_get(body, "updates"))) {
        *committed = table_version_ref(request->base);
        return PUBLISH_DONE;
    }
    AUTO(free) char *url = rest_table_url(&rest->client, request->name, "");
    struct rest_request call = {
        .method = "POST", .kind = "commit", .url = url, .body = body, .changes = true};
    SCOPED(http_response_free) struct http_response response = {0};
    if (rest_send(&rest->client, &call, &response, err) < 0)
        return response.maybe_sent || response.resent ? PUBLISH_UNKNOWN : PUBLISH_FAILED;
    if (rest_succeeded(&response))
        return take_success(rest, request, &response, committed, err);

    rest_refusal(&rest->client, &call, &response, err);
    if (response.status >= 500 || response.status == 408)
        return PUBLISH_UNKNOWN;
    enum publish_outcome outcome = examine_refusal(rest, request, committed, err);
    return outcome != PUBLISH_DONE && response.resent ? PUBLISH_UNKNOWN : outcome;
}

static enum publish_outcome create_then_commit(struct rest_catalog *rest,
                                               const struct commit_request *request,
                                               const struct table_version **committed,
                                               struct error *err)
{
    AUTO(table_version_unref) const struct table_version *bare = NULL;
    enum publish_outcome outcome = rest_create_bare(rest, request, &bare, err);
    if (outcome != PUBLISH_DONE)
        return outcome;
    struct commit_request onto_bare = *request;
    onto_bare.base = bare;
    return send_commit(rest, &onto_bare, committed, err);
}

static enum publish_outcome create_table(struct rest_catalog *rest,
                                         const struct commit_request *request,
                                         const struct table_version **committed, struct error *err)
{
    if (request->base->create_first || rest->keeps_staged)
        return create_then_commit(rest, request, committed, err);
    enum publish_outcome outcome = send_commit(rest, request, committed, err);
    if (outcome == PUBLISH_LOST)
        rest_vacate_folder(rest, request->name); /* in case it was the namespace that conflicted */
    /* The server stages, but commits only to tables that exist. */
    if (outcome == PUBLISH_FAILED && err->code == ENOENT)
        return create_then_commit(rest, request, committed, err);
    return outcome;
}

enum publish_outcome rest_commit(struct catalog *catalog, const struct commit_request *request,
                                 const struct table_version **committed, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    if (store_sync(table_io_store(request->base->io), request->written, err) < 0)
        return PUBLISH_FAILED;
    if (request->base->metadata)
        return send_commit(rest, request, committed, err);
    enum publish_outcome outcome = create_table(rest, request, committed, err);
    if (outcome == PUBLISH_DONE)
        rest_forget_folder(rest, request->name);
    return outcome;
}
