/* Opens a Hive Metastore, and shows its databases as folders. */
#include "base/clock.h"
#include "base/file.h"
#include "catalog/hive/hive.h"

#define SCHEME "thrift://"
#define DEFAULT_PORT ":9083"
#define DEFAULT_STALE_SECONDS 30
#define TABLES_PER_CALL 100

static struct hive_client *client_of(struct database_catalog *databases)
{
    return &((struct hive_catalog *)databases)->client;
}

/* For a call whose only argument, unless NULL, is a database's name. */
static int call_with(struct database_catalog *databases, struct hive_call *call,
                     const char *database, struct error *err)
{
    hive_call_begin(call);
    if (database)
        wire_add_text(&call->arena, call->arguments, 1, database);
    return hive_call_run(client_of(databases), call, err);
}

static int list_names(struct database_catalog *databases, const char *method, const char *database,
                      struct strings *names, struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {.method = method};
    if (call_with(databases, &call, database, err) < 0)
        return -1;
    for (const struct wire_value *item = wire_first(call.result); item; item = item->next)
        if (wire_text(item))
            strings_add(names, wire_text(item));
    return 0;
}

static int list_databases(struct database_catalog *databases, struct strings *names,
                          struct error *err)
{
    return list_names(databases, "get_all_databases", NULL, names, err);
}

static int add_iceberg_tables(struct database_catalog *databases, const char *database,
                              const struct strings *candidates, struct strings *names,
                              struct error *err)
{
    SCOPED(hive_call_free)
    struct hive_call call = {"get_table_objects_by_name_req", .codes = {[3] = ENOENT}};
    struct wire_value *request = wire_add(&call.arena, hive_call_begin(&call), 1, WIRE_STRUCT);
    wire_add_text(&call.arena, request, 1, database);
    struct wire_value *wanted = wire_add_list(&call.arena, request, 2, WIRE_STRING);
    for (size_t i = 0; i < candidates->count; i++)
        wire_add_text(&call.arena, wanted, 0, candidates->items[i]);
    if (hive_call_run(client_of(databases), &call, err) < 0)
        return -1;
    for (const struct wire_value *table = wire_first(wire_field(call.result, 1)); table;
         table = table->next) {
        SCOPED(table_pointer_free) struct table_pointer pointer = {0};
        hive_point(&pointer, table);
        if (pointer.metadata_file && wire_text(wire_field(table, TABLE_NAME)))
            strings_add(names, wire_text(wire_field(table, TABLE_NAME)));
    }
    return 0;
}

static int list_tables(struct database_catalog *databases, const char *database,
                       struct strings *names, struct error *err)
{
    SCOPED(strings_free) struct strings all = {0};
    if (list_names(databases, "get_all_tables", database, &all, err) < 0)
        return -1;
    for (size_t first = 0; first < all.count; first += TABLES_PER_CALL) {
        struct strings some = {.items = all.items + first,
                               .count = MIN(all.count - first, TABLES_PER_CALL)};
        if (add_iceberg_tables(databases, database, &some, names, err) < 0)
            return -1;
    }
    return 0;
}

static char *locate_database(struct database_catalog *databases, const char *database,
                             struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {"get_database", .codes = {[1] = ENOENT}};
    if (call_with(databases, &call, database, err) < 0)
        return NULL;
    const char *location = wire_text(wire_field(call.result, 3));
    return mem_strdup(location ? location : "");
}

/* Without a `warehouse`, the metastore chooses the location. */
static int create_database(struct database_catalog *databases, const char *database,
                           struct error *err)
{
    SCOPED(hive_call_free)
    struct hive_call call = {"create_database", .changes = true,
                             .codes = {[1] = EEXIST, [2] = EINVAL}};
    struct wire_value *description = wire_add(&call.arena, hive_call_begin(&call), 1, WIRE_STRUCT);
    wire_add_text(&call.arena, description, 1, database);
    const char *warehouse = settings_get(&databases->metastore.settings, "warehouse");
    AUTO(free) char *folder = mem_printf("%s.db", database);
    AUTO(free) char *location = warehouse ? path_join(warehouse, folder) : NULL;
    if (location)
        wire_add_text(&call.arena, description, 3, location);
    return hive_call_run(client_of(databases), &call, err);
}

/* The arguments that are left out keep the files, and refuse a database with tables. */
static int drop_database(struct database_catalog *databases, const char *database,
                         struct error *err)
{
    SCOPED(hive_call_free)
    struct hive_call call = {"drop_database", .changes = true,
                             .codes = {[1] = ENOENT, [2] = ENOTEMPTY}};
    return call_with(databases, &call, database, err);
}

static void hive_free(struct catalog *catalog)
{
    struct hive_catalog *hive = (struct hive_catalog *)catalog;
    hive_client_free(&hive->client);
    metastore_free(&hive->databases.metastore);
}

static const struct catalog_ops hive_ops = {DATABASE_CATALOG_OPS, .rename_table = hive_rename_table,
                                            .drop_table = hive_drop_table, .free = hive_free};
static const struct metastore_ops pointer_ops = {
    .find = hive_find, .place = databases_place, .swap = hive_swap};
static const struct database_ops database_ops = {list_databases, list_tables, locate_database,
                                                 create_database, drop_database};

/* A URI may list several servers, with commas between. False unless each is thrift://host[:port].
 */
static bool read_servers(const char *uri, struct strings *servers)
{
    SCOPED(strings_free) struct strings parts = {0};
    strings_split(&parts, uri, ',');
    for (size_t i = 0; i < parts.count; i++) {
        const char *start = parts.items[i] + strspn(parts.items[i], " ");
        const char *server = text_starts_with(start, SCHEME) ? start + strlen(SCHEME) : "";
        int length = (int)strcspn(server, "/@?# ");
        if (!length || server[length + strspn(server + length, "/ ")])
            return false;
        const char *colon = strrchr(server, ':');
        strings_add_owned(servers, mem_printf("%.*s%s", length, server,
                                              colon && !strchr(colon, ']') ? "" : DEFAULT_PORT));
    }
    return true;
}

static bool lists_server(const char *uri, const char *server)
{
    SCOPED(strings_free) struct strings servers = {0};
    return read_servers(uri, &servers) && strings_contain(&servers, server);
}

static int apply_settings(struct hive_catalog *hive, struct error *err)
{
    const struct settings *settings = &hive->databases.metastore.settings;
    if (properties_bool(settings->values, "hive.kerberos-authentication", false))
        return error_set(err, ENOTSUP,
                         "hive.kerberos-authentication is set, and Kerberos is not supported");
    const char *stale = settings_get(settings, "hive.lock-stale-seconds"),
               *ugi = settings_get(settings, "ugi");
    int64_t seconds = DEFAULT_STALE_SECONDS;
    if (stale &&
        (!slice_to_int64(slice_of(stale), &seconds) || seconds < 1 || seconds > SECONDS_PER_DAY))
        return error_set(err, EINVAL, "hive.lock-stale-seconds must be a whole number from 1 to %d",
                         SECONDS_PER_DAY);
    hive->lock_stale_ms = seconds * SECOND_MS;
    /* Hive 2 refuses the other spelling, and no reader of Iceberg goes by it. */
    hive->has_zoned_timestamps = !properties_bool(settings->values, "hive.hive2-compatible", true);
    if (ugi) {
        hive->client.user = mem_strndup(ugi, strcspn(ugi, ":"));
        mem_replace_text(&hive->client.group, strchr(ugi, ':') ? strchr(ugi, ':') + 1 : NULL);
    }
    return 0;
}

struct catalog *hive_catalog_open(const struct catalog_source *source, struct error *err)
{
    struct hive_catalog *hive = catalog_new(sizeof *hive, &hive_ops, source->policy);
    struct metastore *metastore = &hive->databases.metastore;
    AUTO(catalog_close) struct catalog *catalog = &metastore->catalog;
    metastore->ops = &pointer_ops;
    hive->databases.ops = &database_ops;
    pthread_mutex_init(&hive->client.lock, NULL);
    if (!read_servers(source->uri, &hive->client.servers)) {
        error_fill(err, EINVAL,
                   "a Hive Metastore's URI is thrift://host:port, or several with commas between");
        return NULL;
    }
    const char *first = hive->client.servers.items[0];
    catalog->identity = mem_printf(SCHEME "%s", first);
    SCOPED(strings_free) struct strings names = {0};
    if (metastore_load_settings(metastore, source, lists_server, first, err) < 0 ||
        apply_settings(hive, err) < 0 || list_databases(&hive->databases, &names, err) < 0)
        return NULL;
    return TAKE(catalog);
}
