/* Opens the Glue catalog, and shows its databases as folders. */
#include "catalog/glue/glue.h"

#define SOURCE "glue:"
#define MOST_PAGES 100000

static struct glue_client *client_of(struct database_catalog *databases)
{
    return &((struct glue_catalog *)databases)->client;
}

static struct glue_call call_with(const char *operation, const char *key, const char *value)
{
    struct glue_call call = {operation, json_new_object(),
                             .changes = !text_starts_with(operation, "Get")};
    if (key)
        json_set_string(call.input, key, value);
    return call;
}

/* Adds the names of the items under `key` that `keep` takes, or of all. */
static int read_pages(struct database_catalog *databases, struct glue_call *call, const char *key,
                      bool (*keep)(const struct json *item), struct strings *names,
                      struct error *err)
{
    for (size_t page = 0; page < MOST_PAGES; page++) {
        AUTO(json_free) struct json *reply = glue_call_run(client_of(databases), call, err);
        if (!reply)
            return -1;
        JSON_EACH (item, json_get(reply, key))
            if (json_string(json_get(item, "Name")) && (!keep || keep(item)))
                strings_add(names, json_string(json_get(item, "Name")));
        const char *next = json_string(json_get(reply, "NextToken"));
        if (!next || !*next)
            return 0;
        if (text_equal(next, json_string(json_get(call->input, "NextToken"))))
            break;
        json_set_string(call->input, "NextToken", next);
    }
    return error_set(err, EIO, "Glue's pages for %s never end", call->operation);
}

static int list_databases(struct database_catalog *databases, struct strings *names,
                          struct error *err)
{
    SCOPED(glue_call_free) struct glue_call call = call_with("GetDatabases", NULL, NULL);
    return read_pages(databases, &call, "DatabaseList", NULL, names, err);
}

static bool is_iceberg(const struct json *table)
{
    SCOPED(table_pointer_free) struct table_pointer pointer = {0};
    glue_point(&pointer, table);
    return pointer.metadata_file;
}

static int list_tables(struct database_catalog *databases, const char *database,
                       struct strings *names, struct error *err)
{
    SCOPED(glue_call_free) struct glue_call call = call_with("GetTables", "DatabaseName", database);
    return read_pages(databases, &call, "TableList", is_iceberg, names, err);
}

static char *locate_database(struct database_catalog *databases, const char *database,
                             struct error *err)
{
    SCOPED(glue_call_free) struct glue_call call = call_with("GetDatabase", "Name", database);
    AUTO(json_free) struct json *reply = glue_call_run(client_of(databases), &call, err);
    if (!reply && err->code == EINVAL)
        err->code = ENOENT; /* a name that none could have */
    const char *location = json_string(json_get(json_get(reply, "Database"), "LocationUri"));
    return reply ? mem_strdup(location ? location : "") : NULL;
}

static int create_database(struct database_catalog *databases, const char *database,
                           struct error *err)
{
    SCOPED(glue_call_free) struct glue_call call = call_with("CreateDatabase", NULL, NULL);
    json_set_string(json_set(call.input, "DatabaseInput", json_new_object()), "Name", database);
    return glue_call_do(client_of(databases), &call, err);
}

/* Glue would delete the tables with it, those that are not shown too. */
static int drop_database(struct database_catalog *databases, const char *database,
                         struct error *err)
{
    SCOPED(glue_call_free)
    struct glue_call listing = call_with("GetTables", "DatabaseName", database);
    SCOPED(strings_free) struct strings tables = {0};
    if (read_pages(databases, &listing, "TableList", NULL, &tables, err) < 0)
        return -1;
    if (tables.count)
        return error_set(err, ENOTEMPTY, "the database %s holds %s", database, tables.items[0]);
    SCOPED(glue_call_free) struct glue_call call = call_with("DeleteDatabase", "Name", database);
    return glue_call_do(client_of(databases), &call, err);
}

static void glue_free(struct catalog *catalog)
{
    struct glue_catalog *glue = (struct glue_catalog *)catalog;
    glue_client_free(&glue->client);
    metastore_free(&glue->databases.metastore);
}

static const struct catalog_ops glue_ops = {DATABASE_CATALOG_OPS, .rename_table = glue_rename_table,
                                            .drop_table = glue_drop_table, .free = glue_free};
static const struct metastore_ops pointer_ops = {
    .find = glue_find, .place = databases_place, .swap = glue_swap, .may_repeat = true};
static const struct database_ops database_ops = {list_databases, list_tables, locate_database,
                                                 create_database, drop_database};

/* A user who may not list the databases can still name a table. */
static int prove_settings(struct glue_catalog *glue, struct error *err)
{
    SCOPED(glue_call_free) struct glue_call call = call_with("GetDatabases", NULL, NULL);
    json_set_int(call.input, "MaxResults", 1);
    if (glue_call_do(&glue->client, &call, err) == 0 || call.is_denied)
        return 0;
    return glue->client.catalog_id && err->code != EACCES && err->code != EIO
               ? error_wrap(err, "glue.id may be wrong")
               : -1;
}

struct catalog *glue_catalog_open(const struct catalog_source *source, struct error *err)
{
    if (!text_equal(source->uri, SOURCE)) {
        error_fill(err, EINVAL,
                   "nothing follows glue: in a source; AWS_REGION and the setting glue.id choose "
                   "the catalog");
        return NULL;
    }
    struct glue_catalog *glue = catalog_new(sizeof *glue, &glue_ops, source->policy);
    struct metastore *metastore = &glue->databases.metastore;
    AUTO(catalog_close) struct catalog *catalog = &metastore->catalog;
    metastore->ops = &pointer_ops;
    glue->databases.ops = &database_ops;
    if (metastore_load_settings(metastore, source, text_equal, SOURCE, err) < 0 ||
        glue_client_open(&glue->client, &metastore->settings, err) < 0 ||
        prove_settings(glue, err) < 0)
        return NULL;
    /* Without glue.id, the profile is all that tells one account from another. */
    const struct glue_client *client = &glue->client;
    catalog->identity = mem_printf(SOURCE "%s%s", client->url,
                                   client->catalog_id ? client->catalog_id : client->aws.profile);
    return TAKE(catalog);
}
