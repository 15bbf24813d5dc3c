/* Renames and drops the tables of a REST catalog. */
#include "catalog/rest/rest.h"

int rest_rename_table(struct catalog *catalog, const struct strings *name,
                      const struct strings *new_name, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    AUTO(json_free) struct json *body = json_new_object();
    json_set(body, "source", rest_identifier(name));
    json_set(body, "destination", rest_identifier(new_name));
    AUTO(free) char *url = mem_printf("%s/tables/rename", rest->client.base);
    struct rest_request request = {
        .method = "POST", .kind = "rename-table", .url = url, .body = body, .changes = true};
    long status;
    AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, &status, err);
    if (status == 409)
        err->code = EEXIST;
    return reply ? 0 : -1;
}

int rest_drop_table(struct catalog *catalog, const struct strings *name,
                    const struct table_version *version, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    AUTO(table_version_unref)
    const struct table_version *now = rest_load(catalog, name, version, err);
    if (!now)
        return -1;
    if (rest_table_differs(version->metadata, now->metadata))
        return error_set(err, EBUSY, "another writer has changed %s", name_last(name));
    AUTO(free) char *url = rest_table_url(&rest->client, name, "?purgeRequested=false");
    struct rest_request request = {
        .method = "DELETE", .kind = "drop-table", .url = url, .changes = true};
    long status;
    AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, &status, err);
    return reply ? 0 : -1;
}
