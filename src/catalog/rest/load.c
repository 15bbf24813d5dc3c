/* Loads the tables of a REST catalog. */
#include "catalog/rest/rest.h"

#include <strings.h>

#include "base/map.h"
#include "base/metrics.h"

#define PLANNING_MODE "scan-planning-mode"

/*
 * A 400 is what some servers say to a name that no table of theirs could have, and others about a
 * table that they cannot serve.
 */
static bool says_absent(struct rest_catalog *rest, const struct http_response *response,
                        const struct strings *name)
{
    return response->status == 404 || (response->status == 400 && !rest_lists_table(rest, name));
}

int rest_table_exists(struct rest_catalog *rest, const struct strings *name, struct error *err)
{
    if (name->count < 2)
        return 0;
    bool has_head = strings_contain(&rest->client.endpoints, "HEAD " TABLE_ENDPOINT);
    AUTO(free) char *url = rest_table_url(&rest->client, name, has_head ? "" : "?snapshots=refs");
    struct rest_request request = {
        .method = has_head ? "HEAD" : "GET", .kind = "table-exists", .url = url};
    SCOPED(http_response_free) struct http_response response = {0};
    if (rest_send(&rest->client, &request, &response, err) < 0)
        return -1;
    if (says_absent(rest, &response, name))
        return 0;
    if (rest_succeeded(&response) || response.status == 400)
        return 1;
    return rest_refusal(&rest->client, &request, &response, err);
}

/* Such a server may hide rows or columns from this client, so the files are not ours to read. */
static int refuse_server_planning(const struct rest_catalog *rest, const struct table_reply *reply,
                                  struct error *err)
{
    const char *mode = json_string(json_get(reply->config, PLANNING_MODE));
    mode = mode ? mode : settings_get(&rest->client.settings, PLANNING_MODE);
    if (!mode || strcasecmp(mode, "server") != 0)
        return 0;
    return error_set(err, ENOTSUP,
                     "the REST catalog sets " PLANNING_MODE
                     "=server for this table, and bergfs can only plan its own scans");
}

const struct table_version *rest_read_version(struct rest_catalog *rest, const struct strings *name,
                                              const struct http_response *response,
                                              const struct table_version *earlier,
                                              struct error *err)
{
    SCOPED(table_reply_free) struct table_reply reply = {0};
    if (table_reply_parse(&reply, buffer_slice(&response->body), err) < 0 ||
        refuse_server_planning(rest, &reply, err) < 0)
        return NULL;
    uint64_t hash = hash_bytes(reply.metadata) | 1;
    if (earlier && earlier->stamp.hash == hash)
        return table_version_ref(earlier);

    metrics_add("bergfs_metadata_reads_total", 1);
    AUTO(metadata_unref)
    const struct metadata *metadata =
        metadata_parse_after(reply.metadata, earlier ? earlier->metadata : NULL, err);
    if (!metadata) {
        error_prepend(err, "the REST catalog's answer");
        return NULL;
    }
    bool same_place =
        earlier && text_equal(earlier->location, metadata->location) &&
        (!earlier->metadata || text_equal(earlier->metadata->table_uuid, metadata->table_uuid));
    AUTO(store_unref)
    struct store *store = same_place ? store_ref(table_io_store(earlier->io))
                                     : rest_open_store(rest, name, metadata->location, &reply, err);
    if (!store)
        return NULL;
    const char *file = json_string(reply.metadata_location);
    struct table_version *version = table_version_new(
        &rest->catalog, &(struct version_parts){.metadata = metadata,
                                                .metadata_file = file ? file : "",
                                                .store = store,
                                                .earlier = same_place ? earlier : NULL});
    const char *etag = http_response_header(response, "ETag");
    version->etag = etag ? mem_strdup(etag) : NULL;
    version->stamp.hash = hash;
    version->is_bare = rest_is_bare(rest, version);
    return version;
}

const struct table_version *rest_load(struct catalog *catalog, const struct strings *name,
                                      const struct table_version *known, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    if (name->count < 2) {
        name_not_found(name, "table", err);
        return NULL;
    }
    AUTO(free) char *url = rest_table_url(&rest->client, name, "");
    struct rest_request request = {
        .method = "GET", .kind = "load-table", .url = url, .etag = known ? known->etag : NULL};
    SCOPED(http_response_free) struct http_response response = {0};
    if (rest_send(&rest->client, &request, &response, err) < 0)
        return NULL;
    if (response.status == 304 && request.etag)
        return table_version_ref(known);
    if (rest_succeeded(&response))
        return rest_read_version(rest, name, &response, known, err);
    if (says_absent(rest, &response, name))
        name_not_found(name, "table", err);
    else if (rest_refusal(&rest->client, &request, &response, err) < 0 && err->code == EINVAL)
        err->code = EIO; /* The reader gave no argument. */
    return NULL;
}

bool rest_table_differs(const struct metadata *before, const struct metadata *after)
{
    return !before || !text_equal(before->table_uuid, after->table_uuid) ||
           before->last_updated_ms != after->last_updated_ms ||
           before->last_sequence_number != after->last_sequence_number;
}
