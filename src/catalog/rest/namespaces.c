/*
 * Opens a REST catalog, and shows its namespaces as folders.
 *
 * mkdir inside a namespace cannot know whether a table or a namespace is meant. It makes a marked
 * namespace, which a first transaction replaces with a table. Where the server has no nested
 * namespaces, the folder lives only in this mount until then.
 */
#include "catalog/rest/rest.h"

#define FOLDER_MARK "bergfs.folder"
#define MOST_PAGES 100000

static void read_levels(const struct json *array, struct strings *levels)
{
    JSON_EACH (level, array)
        strings_add(levels, json_string(level) ? json_string(level) : "");
}

/* A server without nested namespaces may ignore all levels but the first. */
static bool describes(const struct json *reply, const struct strings *name)
{
    const struct json *levels = json_get(reply, "namespace");
    return !levels || json_count(levels) == name->count;
}

struct json *rest_namespace_properties(struct rest_catalog *rest, const struct strings *name,
                                       struct error *err)
{
    AUTO(free) char *url = rest_namespace_url(&rest->client, name, "");
    struct rest_request request = {.method = "GET", .kind = "load-namespace", .url = url};
    long status;
    AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, &status, err);
    if (reply && describes(reply, name)) {
        struct json *properties = json_new_object();
        settings_merge(properties, json_get(reply, "properties"));
        return properties;
    }
    if (reply || status == 404 || rest_status_unsupported(status))
        name_not_found(name, "namespace or table", err);
    return NULL;
}

static int drop_namespace(struct rest_catalog *rest, const struct strings *name, struct error *err)
{
    AUTO(free) char *url = rest_namespace_url(&rest->client, name, "");
    struct rest_request request = {
        .method = "DELETE", .kind = "drop-namespace", .url = url, .changes = true};
    long status;
    AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, &status, err);
    if (status == 409)
        err->code = ENOTEMPTY;
    return reply ? 0 : -1;
}

bool rest_vacate_folder(struct rest_catalog *rest, const struct strings *name)
{
    struct error ignored;
    if (local_folders_have(&rest->catalog.local_folders, name))
        return false;
    AUTO(json_free) struct json *properties = rest_namespace_properties(rest, name, &ignored);
    if (!json_get(properties, FOLDER_MARK))
        return false;
    local_folders_add(&rest->catalog.local_folders, name);
    if (drop_namespace(rest, name, &ignored) == 0 || ignored.code == ENOENT)
        return true;
    local_folders_remove(&rest->catalog.local_folders, name);
    return false;
}

void rest_forget_folder(struct rest_catalog *rest, const struct strings *name)
{
    rest_vacate_folder(rest, name);
    local_folders_remove(&rest->catalog.local_folders, name);
}

struct paged_list {
    const char *kind, *key;
    void (*add)(const struct json *item, const struct strings *parent, struct strings *children);
};

static void add_namespace(const struct json *item, const struct strings *parent,
                          struct strings *children)
{
    SCOPED(strings_free) struct strings levels = {0};
    read_levels(item, &levels);
    if (levels.count && name_child_of(&levels, parent))
        strings_add(children, name_last(&levels));
}

static void add_table(const struct json *item, const struct strings *parent,
                      struct strings *children)
{
    const char *name = json_string(json_get(item, "name"));
    if (name && describes(item, parent))
        strings_add(children, name);
}

/* `url` ends in `?` or `&`. An empty first token tells the server that it may page. */
static int read_pages(struct rest_catalog *rest, const struct paged_list *list, const char *url,
                      const struct strings *parent, struct strings *children, long *status,
                      struct error *err)
{
    AUTO(free) char *token = mem_strdup("");
    int64_t page_size = properties_int(rest->client.settings.values, "rest-page-size", 0);
    for (size_t page = 0; page < MOST_PAGES; page++) {
        SCOPED(buffer_free) struct buffer page_url = {0};
        buffer_printf(&page_url, "%spageToken=", url);
        http_escape(&page_url, token, false);
        if (page_size > 0) {
            buffer_add_text(&page_url, "&pageSize=");
            buffer_add_int(&page_url, page_size);
        }
        struct rest_request request = {
            .method = "GET", .kind = list->kind, .url = buffer_text(&page_url)};
        AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, status, err);
        if (!reply) {
            *status = page ? 0 : *status; /* Nobody may take half a listing for none. */
            return -1;
        }
        JSON_EACH (item, json_get(reply, list->key))
            list->add(item, parent, children);
        const char *next = json_string(json_get(reply, "next-page-token"));
        if (!next || !*next)
            return 0;
        if (text_equal(next, token))
            break;
        free(token);
        token = mem_strdup(next);
    }
    return error_set(err, EIO, "the REST catalog's pages for %s never end", list->kind);
}

static int list_namespaces(struct rest_catalog *rest, const struct strings *name,
                           struct strings *children, struct error *err)
{
    static const struct paged_list list = {"list-namespaces", "namespaces", add_namespace};
    SCOPED(buffer_free) struct buffer url = {0};
    buffer_printf(&url, "%s/namespaces?%s", rest->client.base, name->count ? "parent=" : "");
    rest_add_namespace(&url, &rest->client, name);
    buffer_add_text(&url, name->count ? "&" : "");
    long status;
    if (read_pages(rest, &list, buffer_text(&url), name, children, &status, err) == 0)
        return 0;
    return name->count && (status == 404 || rest_status_unsupported(status)) ? 0 : -1;
}

static int list_tables(struct rest_catalog *rest, const struct strings *name,
                       struct strings *children, long *status, struct error *err)
{
    static const struct paged_list list = {"list-tables", "identifiers", add_table};
    AUTO(free) char *url = rest_namespace_url(&rest->client, name, "/tables?");
    return read_pages(rest, &list, url, name, children, status, err);
}

bool rest_lists_table(struct rest_catalog *rest, const struct strings *name)
{
    SCOPED(strings_free) struct strings tables = {0};
    struct strings parent = name_parent(name);
    list_tables(rest, &parent, &tables, &(long){0}, &(struct error){0});
    return strings_contain(&tables, name_last(name));
}

static int rest_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                     struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    if (local_folders_have(&rest->catalog.local_folders, name))
        return 0;
    if (list_namespaces(rest, name, children, err) < 0)
        return -1;
    if (name->count == 0)
        return 0;
    /* Some servers know a parent namespace only through its children. */
    long status;
    if (list_tables(rest, name, children, &status, err) < 0 && !(status == 404 && children->count))
        return -1;
    local_folders_list(&catalog->local_folders, name, children);
    return 0;
}

static int probe_namespace(struct rest_catalog *rest, const struct strings *name,
                           enum catalog_entry *entry, struct error *err)
{
    *entry = CATALOG_EMPTY_FOLDER;
    if (local_folders_have(&rest->catalog.local_folders, name))
        return 0;
    AUTO(json_free) struct json *properties = rest_namespace_properties(rest, name, err);
    if (!properties && err->code != ENOENT)
        return -1;
    SCOPED(strings_free) struct strings children = {0};
    if (!properties ? list_namespaces(rest, name, &children, err) < 0
                    : name->count > 1 && rest_list(&rest->catalog, name, &children, err) < 0)
        return -1;
    if (children.count || name->count == 1)
        *entry = CATALOG_FOLDER;
    return properties || children.count ? 0 : name_not_found(name, "namespace or table", err);
}

static int probe_name(struct rest_catalog *rest, const struct strings *name,
                      enum catalog_entry *entry, struct error *err)
{
    int table = rest_table_exists(rest, name, err);
    if (table == 0) {
        if (probe_namespace(rest, name, entry, err) == 0)
            return 0;
        /* A rival's first commit may have turned the namespace into a table meanwhile. */
        table = err->code == ENOENT ? rest_table_exists(rest, name, err) : -1;
    }
    *entry = CATALOG_TABLE;
    return table ? MIN(table, 0) : name_not_found(name, "namespace or table", err);
}

static int rest_probe(struct catalog *catalog, const struct strings *name,
                      enum catalog_entry *entry, struct error *err)
{
    *entry = CATALOG_FOLDER;
    if (name->count == 0 || probe_name((struct rest_catalog *)catalog, name, entry, err) == 0)
        return 0;
    /* SeaweedFS answers 500 for a name that it would not allow, such as a shell's `.git`. */
    SCOPED(strings_free) struct strings siblings = {0};
    struct strings parent = name_parent(name);
    struct error ignored;
    if (err->code == EIO && rest_list(catalog, &parent, &siblings, &ignored) == 0 &&
        !strings_contain(&siblings, name_last(name)))
        return name_not_found(name, "namespace or table", err);
    return -1;
}

static int rest_make_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    struct strings parent = name_parent(name);
    if (local_folders_have(&rest->catalog.local_folders, &parent))
        return error_set(err, ENOTSUP, "the REST catalog takes no namespace inside another");
    AUTO(json_free) struct json *body = json_new_object();
    struct json *levels = json_set(body, "namespace", json_new_array());
    struct json *properties = json_set(body, "properties", json_new_object());
    for (size_t i = 0; i < name->count; i++)
        json_push(levels, json_new_string(name->items[i]));
    if (parent.count)
        json_set_string(properties, FOLDER_MARK, "true");

    AUTO(free) char *url = rest_namespace_url(&rest->client, &(struct strings){0}, "");
    struct rest_request request = {
        .method = "POST", .kind = "create-namespace", .url = url, .body = body, .changes = true};
    long status;
    AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, &status, err);
    if (reply && describes(reply, name))
        return 0;
    /* The name did not exist a moment ago, so a 409 too may be a server that ignores levels. */
    if (parent.count &&
        (reply || status == 403 || status == 409 || rest_status_unsupported(status))) {
        enum catalog_entry entry;
        if (status == 409 && rest_probe(catalog, name, &entry, err) == 0)
            return error_set(err, EEXIST, "%s exists already", name_last(name));
        local_folders_add(&rest->catalog.local_folders, name);
        return 0;
    }
    if (status == 409)
        err->code = EEXIST;
    return reply ? error_set(err, EIO, "the REST catalog made another namespace than asked") : -1;
}

static int rest_remove_folder(struct catalog *catalog, const struct strings *name,
                              struct error *err)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    return local_folders_remove(&rest->catalog.local_folders, name)
               ? 0
               : drop_namespace(rest, name, err);
}

static void rest_free(struct catalog *catalog)
{
    struct rest_catalog *rest = (struct rest_catalog *)catalog;
    strings_free(&rest->bare_files);
    stores_free(&rest->stores);
    rest_client_free(&rest->client);
}

static const struct catalog_ops rest_ops = {
    .probe = rest_probe,
    .list = rest_list,
    .make_folder = rest_make_folder,
    .remove_folder = rest_remove_folder,
    .load = rest_load,
    .stage = rest_stage,
    .commit = rest_commit,
    .rename_table = rest_rename_table,
    .drop_table = rest_drop_table,
    .free = rest_free,
    .any_names = true,
};

/* A wrong prefix shows only here. A user who may not list namespaces can still name a table. */
static int prove_prefix(struct rest_catalog *rest, struct error *err)
{
    AUTO(free)
    char *url = rest_namespace_url(&rest->client, &(struct strings){0}, "?pageToken=&pageSize=1");
    struct rest_request request = {.method = "GET", .kind = "list-namespaces", .url = url};
    long status;
    AUTO(json_free) struct json *reply = rest_call(&rest->client, &request, &status, err);
    if (reply || status == 403)
        return 0;
    bool missing = status == 404 || rest_status_unsupported(status);
    return missing ? error_wrap(err, "the prefix or the warehouse of %s may be wrong",
                                rest->client.base)
                   : -1;
}

struct catalog *rest_catalog_open(const struct catalog_source *source, struct error *err)
{
    struct rest_catalog *rest = catalog_new(sizeof *rest, &rest_ops, source->policy);
    AUTO(catalog_close) struct catalog *catalog = &rest->catalog;
    pthread_mutex_init(&rest->bare_lock, NULL);
    if (rest_client_open(&rest->client, source, err) < 0 || prove_prefix(rest, err) < 0)
        return NULL;
    catalog->identity = mem_strdup(rest->client.base);
    const struct strings *endpoints = &rest->client.endpoints;
    if (!catalog->read_only_reason && endpoints->count &&
        !strings_contain(endpoints, "POST " TABLE_ENDPOINT))
        catalog->read_only_reason = "the REST catalog takes no commits";
    return TAKE(catalog);
}
