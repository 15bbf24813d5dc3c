/*
 * New tables in a REST catalog. Staging tells where the table will lie, and one commit then creates
 * it with its first snapshot. Where that cannot be done, the table is created bare, and gets its
 * snapshot in a second step. If its location is not known until then, the transaction first writes
 * to a scratch folder, which settles the schema, and is applied again to the bare table.
 */
#include "catalog/rest/rest.h"

#include <uuid.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/lock.h"
#include "store/location.h"

/* Staging needs a schema before ours is known. The commit does not use it. */
#define PLACEHOLDER_SCHEMA                                                                         \
    "{\"type\":\"struct\",\"schema-id\":0,\"fields\":"                                             \
    "[{\"id\":1,\"name\":\"staged\",\"required\":false,\"type\":\"int\"}]}"

static const struct rest_request create_request = {.method = "POST", .kind = "create-table"};

static struct json *creation_body(const struct strings *name, struct json *schema, bool staged)
{
    struct json *body = json_new_object();
    json_set_string(body, "name", name_last(name));
    json_set(body, "schema", schema);
    json_set(body, "stage-create", json_new_bool(staged));
    json_set_string(json_set(body, "properties", json_new_object()), "format-version", "2");
    return body;
}

static bool is_refusal(const struct http_response *response)
{
    return response->status >= 400 && response->status < 500;
}

/* Some servers do not let a table have the name or the place of the namespace that mkdir made. */
static int send_creation(struct rest_catalog *rest, const struct strings *name,
                         const struct json *body, struct http_response *response, struct error *err)
{
    struct strings namespace = name_parent(name);
    AUTO(free) char *url = rest_namespace_url(&rest->client, &namespace, "/tables");
    struct rest_request request = create_request;
    request.url = url;
    request.body = body;
    request.changes = !json_is_true(json_get(body, "stage-create"));
    if (rest_send(&rest->client, &request, response, err) < 0)
        return -1;
    if (!is_refusal(response) || !rest_vacate_folder(rest, name))
        return 0;
    http_response_free(response);
    *response = (struct http_response){0};
    return rest_send(&rest->client, &request, response, err);
}

int rest_send_stage(struct rest_catalog *rest, const struct strings *name,
                    struct http_response *response, struct error *err)
{
    AUTO(json_free)
    struct json *body = creation_body(name, json_parse(SLICE(PLACEHOLDER_SCHEMA), err), true);
    return send_creation(rest, name, body, response, err);
}

/* With no `uuid`, the table is to be created bare. */
static struct table_version *staged_version(struct rest_catalog *rest, const struct strings *name,
                                            const char *location, const char *uuid,
                                            const struct table_reply *reply, struct error *err)
{
    AUTO(store_unref) struct store *store = rest_open_store(rest, name, location, reply, err);
    if (!store)
        return NULL;
    struct table_version *version = table_version_new(
        &rest->catalog, &(struct version_parts){.location = location, .store = store});
    version->create_first = !uuid;
    if (uuid && *uuid) {
        free(version->staged_uuid);
        version->staged_uuid = mem_strdup(uuid);
    }
    return version;
}

static const struct table_version *stage_in_scratch(struct rest_catalog *rest,
                                                    const struct strings *name, struct error *err)
{
    AUTO(free) char *folder = file_make_scratch_folder(err);
    struct table_version *version =
        folder ? staged_version(rest, name, folder, NULL, NULL, err) : NULL;
    if (version)
        version->in_scratch = true;
    return version;
}

/* Files are written before the table is created, so we choose its location if we can. */
static const struct table_version *stage_unaided(struct rest_catalog *rest,
                                                 const struct strings *name, struct error *err)
{
    struct strings namespace = name_parent(name);
    AUTO(json_free) struct json *properties = rest_namespace_properties(rest, &namespace, err);
    if (!properties)
        return NULL;
    const char *own = json_string(json_get(properties, "location"));
    const char *folder = own ? own : settings_get(&rest->client.settings, "warehouse");
    AUTO(free) char *normalised = location_normalise(folder ? folder : "");
    if (!name_is_path(name) || (!location_is_local(normalised) && !store_knows_remote(normalised)))
        return stage_in_scratch(rest, name, err);
    /* A renamed table may still lie under this name, hence the suffix. */
    AUTO(free) char *below = own ? mem_strdup(name_last(name)) : strings_join(name, "/");
    AUTO(free) char *unique = mem_printf("%s-%.8s", below, uuid_random().text);
    AUTO(free) char *location = path_join(folder, unique);
    return staged_version(rest, name, location, NULL, NULL, err);
}

/* Only a table that we have just created and that has no snapshot. Its files are left alone. */
static int drop_bare_table(struct rest_catalog *rest, const struct strings *name, const char *uuid,
                           struct error *err)
{
    AUTO(table_version_unref)
    const struct table_version *table = rest_load(&rest->catalog, name, NULL, err);
    if (!table)
        return err->code == ENOENT ? 0 : -1;
    if (!text_equal(table->metadata->table_uuid, uuid) || table->metadata->snapshots.count)
        return error_set(err, EEXIST, "%s is a table already", name_last(name));
    return rest_drop_table(&rest->catalog, name, table, err) < 0 ? -1 : 1;
}

/*
 * Lakekeeper applies the creating commit on top of the placeholder, which shifts every id. No
 * answer says so beforehand; but it names a table's folder after the table's UUID, and two steps
 * are right on every server.
 */
static bool may_keep_staged(const struct metadata *staged)
{
    uuid_t ignored;
    return strstr(staged->location, staged->table_uuid) ||
           uuid_parse(path_base_name(staged->location), ignored) == 0;
}

static const struct table_version *read_staged(struct rest_catalog *rest,
                                               const struct strings *name, struct slice text,
                                               struct error *err)
{
    SCOPED(table_reply_free) struct table_reply reply = {0};
    if (table_reply_parse(&reply, text, err) < 0)
        return NULL;
    AUTO(metadata_unref)
    const struct metadata *metadata = metadata_parse_after(reply.metadata, NULL, err);
    if (!metadata)
        return NULL;
    const char *file = json_string(reply.metadata_location);
    if ((!file || !*file) && may_keep_staged(metadata)) {
        rest->keeps_staged = true;
        return stage_in_scratch(rest, name, err);
    }
    if (!file || !*file)
        return staged_version(rest, name, metadata->location, metadata->table_uuid, &reply, err);

    /*
     * The server has stored the placeholder: as a real table if it ignores `stage-create`, or, like
     * SeaweedFS, as the template of whichever commit creates the table. Only its location is used.
     */
    int dropped = drop_bare_table(rest, name, metadata->table_uuid, err);
    if (dropped > 0)
        rest->cannot_stage = true;
    return dropped < 0 ? NULL : staged_version(rest, name, metadata->location, NULL, &reply, err);
}

const struct table_version *rest_stage(struct catalog *catalog, const struct strings *name,
                                       struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    if (rest->keeps_staged)
        return stage_in_scratch(rest, name, err);
    if (rest->cannot_stage)
        return stage_unaided(rest, name, err);
    SCOPED(http_response_free) struct http_response response = {0};
    if (rest_send_stage(rest, name, &response, err) < 0)
        return NULL;
    if (rest_succeeded(&response))
        return read_staged(rest, name, buffer_slice(&response.body), err);

    struct error refusal;
    rest_refusal(&rest->client, &create_request, &response, &refusal);
    if (rest_status_unsupported(response.status)) {
        const struct table_version *version = stage_unaided(rest, name, err);
        if (!version)
            error_prepend(err, "%s", refusal.message);
        return version;
    }
    *err = refusal;
    if (response.status == 409)
        err->code = EEXIST;
    return NULL;
}

/* A catalog numbers the columns afresh, and the files that are written already must still fit. */
static bool is_as_asked(const struct metadata *created, const struct metadata *wanted)
{
    return created->format_version == wanted->format_version && created->schemas.count == 1 &&
           created->specs.count == 1 && created->schema->id == 0 && created->spec->id == 0 &&
           schema_same(created->schema, wanted->schemas.items[0]) &&
           spec_same(created->spec, wanted->specs.items[0]);
}

bool rest_is_bare(struct rest_catalog *rest, const struct table_version *version)
{
    HOLD(&rest->bare_lock);
    return !version->metadata->snapshots.count &&
           (metadata_property(version->metadata, PROPERTY_BARE) ||
            strings_contain(&rest->bare_files, version->metadata_file));
}

static void remember_bare(struct rest_catalog *rest, const struct table_version *version)
{
    HOLD(&rest->bare_lock);
    if (!version->is_bare && *version->metadata_file)
        strings_add(&rest->bare_files, version->metadata_file);
}

enum publish_outcome rest_create_bare(struct rest_catalog *rest,
                                      const struct commit_request *request,
                                      const struct table_version **created, struct error *err)
{
    const struct metadata *wanted = edit_view(request->edit);
    AUTO(json_free)
    struct json *body =
        creation_body(request->name, schema_to_json(wanted->schemas.items[0]), false);
    AUTO(free) char *format_version = mem_printf("%d", wanted->format_version);
    json_set_string(json_edit(body, "properties"), "format-version", format_version);
    json_set_string(json_edit(body, "properties"), PROPERTY_BARE, "true");
    if (!request->base->in_scratch && !rest->keeps_staged)
        json_set_string(body, "location", wanted->location);
    json_set(body, "partition-spec", spec_to_json(wanted->specs.items[0]));

    /* Whatever becomes of this request, it commits no row, so it is safe to load and try again. */
    SCOPED(http_response_free) struct http_response response = {0};
    if (send_creation(rest, request->name, body, &response, err) < 0)
        return response.maybe_sent && err->code != EINTR ? PUBLISH_LOST : PUBLISH_FAILED;
    if (!rest_succeeded(&response)) {
        rest_refusal(&rest->client, &create_request, &response, err);
        return err->code == EBUSY || err->code == EIO ? PUBLISH_LOST : PUBLISH_FAILED;
    }
    AUTO(table_version_unref)
    const struct table_version *table =
        rest_read_version(rest, request->name, &response, NULL, err);
    if (!table)
        return PUBLISH_FAILED;
    if (!is_as_asked(table->metadata, wanted)) {
        drop_bare_table(rest, request->name, table->metadata->table_uuid, err);
        error_fill(err, ENOTSUP,
                   "the REST catalog changes the schema, spec or format version of a new table: "
                   "create the table with another engine first");
        return PUBLISH_FAILED;
    }
    if (!text_equal(table->location, wanted->location)) {
        remember_bare(rest, table);
        rest_forget_folder(rest, request->name);
        error_fill(err, EBUSY, "the REST catalog has only now chosen the table's location");
        return PUBLISH_LOST;
    }
    *created = TAKE(table);
    return PUBLISH_DONE;
}
