/* Dispatches to a kind of catalog, with the checks that all kinds share. */
#include "catalog/backend.h"

#include "base/metrics.h"

void *catalog_new(size_t size, const struct catalog_ops *ops, const struct path_policy *policy)
{
    struct catalog *catalog = mem_zalloc(1, size);
    catalog->ops = ops;
    catalog->policy = path_policy_copy(policy);
    if (catalog->policy.read_only)
        catalog->read_only_reason = "the mount is read-only";
    listings_init(&catalog->listings);
    pthread_mutex_init(&catalog->local_folders.lock, NULL);
    return catalog;
}

void catalog_close(struct catalog *catalog)
{
    if (!catalog)
        return;
    catalog->ops->free(catalog);
    listings_free(&catalog->listings);
    local_folders_free(&catalog->local_folders);
    strings_free(&catalog->policy.allowed_prefixes);
    free(catalog->identity);
    free(catalog);
}

const char *catalog_identity(const struct catalog *catalog)
{
    return catalog->identity;
}

int name_not_found(const struct strings *name, const char *what, struct error *err)
{
    AUTO(free) char *text = strings_join(name, "/");
    return name->count ? error_set(err, ENOENT, "there is no %s %s", what, text)
                       : error_set(err, ENOENT, "the source is not a %s", what);
}

static bool level_is_usable(const char *level)
{
    return *level && !text_equal(level, ".") && !text_equal(level, "..") && !strchr(level, '/');
}

bool name_is_path(const struct strings *name)
{
    for (size_t i = 0; i < name->count; i++)
        if (!level_is_usable(name->items[i]))
            return false;
    return true;
}

static int check_name(const struct catalog *catalog, const struct strings *name, struct error *err)
{
    bool usable = catalog->ops->any_names ? !strings_contain(name, "") : name_is_path(name);
    return usable ? 0 : name_not_found(name, "folder or table", err);
}

int catalog_probe(struct catalog *catalog, const struct strings *name, enum catalog_entry *entry,
                  struct error *err)
{
    return check_name(catalog, name, err) < 0 ? -1 : catalog->ops->probe(catalog, name, entry, err);
}

int catalog_exists(struct catalog *catalog, const struct strings *name, struct error *err)
{
    if (name->count == 0)
        return 0;
    struct strings parent = name_parent(name);
    if (listings_have(&catalog->listings, &parent, name_last(name)))
        return 0;
    enum catalog_entry entry;
    return catalog_probe(catalog, name, &entry, err);
}

int catalog_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                 struct error *err)
{
    SCOPED(strings_free) struct strings found = {0};
    SCOPED(strings_free) struct strings distinct = {0};
    if (check_name(catalog, name, err) < 0 || catalog->ops->list(catalog, name, &found, err) < 0)
        return -1;
    strings_sort(&found);
    for (size_t i = 0; i < found.count; i++)
        if (*found.items[i] && (i == 0 || strcmp(found.items[i], found.items[i - 1]) != 0))
            strings_add(&distinct, found.items[i]);
    listings_remember(&catalog->listings, name, &distinct);
    strings_add_all(children, &distinct);
    return 0;
}

static int check_writable(const struct catalog *catalog, struct error *err)
{
    return catalog->read_only_reason ? error_set(err, EROFS, "%s", catalog->read_only_reason) : 0;
}

static int check_new_name(struct catalog *catalog, const struct strings *name, struct error *err)
{
    AUTO(free) char *text = strings_join(name, "/");
    enum catalog_entry entry;
    if (check_writable(catalog, err) < 0)
        return -1;
    if (name->count && !level_is_usable(name_last(name)))
        return error_set(err, EINVAL, "a new folder cannot be named \"%s\"", name_last(name));
    if (name->count == 0 || catalog_probe(catalog, name, &entry, err) == 0)
        return error_set(err, EEXIST, "%s exists already", text);
    struct strings parent = name_parent(name);
    if (err->code != ENOENT || catalog_probe(catalog, &parent, &entry, err) < 0)
        return -1;
    if (entry == CATALOG_TABLE)
        return error_set(err, EPERM, "%s would lie inside a table", text);
    return 0;
}

int catalog_make_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    return check_new_name(catalog, name, err) < 0 ? -1
                                                  : catalog->ops->make_folder(catalog, name, err);
}

static void forget_listing_of(struct catalog *catalog, const struct strings *name)
{
    struct strings parent = name_parent(name);
    if (name->count)
        listings_forget(&catalog->listings, &parent);
}

int catalog_rename_table(struct catalog *catalog, const struct strings *name,
                         const struct strings *new_name, struct error *err)
{
    enum catalog_entry entry;
    if (!catalog->ops->rename_table)
        return error_set(err, EPERM, "only a table in a catalog can be renamed");
    if (catalog_probe(catalog, name, &entry, err) < 0 || check_new_name(catalog, new_name, err) < 0)
        return -1;
    if (entry != CATALOG_TABLE)
        return error_set(err, EPERM, "only a table can be renamed, and not a namespace");
    if (new_name->count < 2)
        return error_set(err, EPERM, "a table must lie in a namespace");
    int result = catalog->ops->rename_table(catalog, name, new_name, err);
    forget_listing_of(catalog, name);
    return result;
}

int catalog_drop_table(struct catalog *catalog, const struct strings *name,
                       const struct table_version *version, struct error *err)
{
    if (check_writable(catalog, err) < 0)
        return -1;
    if (!catalog->ops->drop_table)
        return error_set(err, EPERM, "this source cannot drop a table");
    int result = catalog->ops->drop_table(catalog, name, version, err);
    forget_listing_of(catalog, name);
    return result;
}

int catalog_remove_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    AUTO(free) char *text = strings_join(name, "/");
    SCOPED(strings_free) struct strings children = {0};
    enum catalog_entry entry;
    if (check_writable(catalog, err) < 0 || catalog_probe(catalog, name, &entry, err) < 0)
        return -1;
    if (name->count == 0)
        return error_set(err, EBUSY, "the source itself cannot be removed");
    if (entry == CATALOG_TABLE)
        return error_set(err, ENOTEMPTY, "%s is a table", text);
    if (catalog->ops->list(catalog, name, &children, err) < 0)
        return -1;
    if (children.count)
        return error_set(err, ENOTEMPTY, "%s is not empty", text);
    int result = catalog->ops->remove_folder(catalog, name, err);
    forget_listing_of(catalog, name);
    return result;
}

const struct table_version *catalog_load(struct catalog *catalog, const struct strings *name,
                                         const struct table_version *known, struct error *err)
{
    if (check_name(catalog, name, err) < 0)
        return NULL;
    if (known && !known->metadata)
        known = NULL;
    metrics_add(known ? "bergfs_table_refreshes_total" : "bergfs_table_loads_total", 1);
    return catalog->ops->load(catalog, name, known, err);
}

const struct table_version *catalog_stage(struct catalog *catalog, const struct strings *name,
                                          struct error *err)
{
    enum catalog_entry entry;
    if (check_writable(catalog, err) < 0 || catalog_probe(catalog, name, &entry, err) < 0)
        return NULL;
    if (entry == CATALOG_EMPTY_FOLDER)
        return catalog->ops->stage(catalog, name, err);
    AUTO(free) char *text = name->count ? strings_join(name, "/") : mem_strdup("the source");
    if (entry == CATALOG_TABLE)
        error_fill(err, EEXIST, "%s is a table already", text);
    else
        error_fill(err, ENOTEMPTY, "%s is not an empty folder that can become a table", text);
    return NULL;
}

enum publish_outcome catalog_commit(struct catalog *catalog, const struct strings *name,
                                    const struct table_version *base, const struct edit *edit,
                                    const struct strings *written,
                                    const struct table_version **committed, struct error *err)
{
    *committed = NULL;
    if (base->read_only_reason) {
        error_fill(err, EROFS, "%s", base->read_only_reason);
        return PUBLISH_FAILED;
    }
    if (!edit_view(edit)->schema || !edit_view(edit)->spec) {
        error_fill(err, EINVAL, "a new table needs a schema and a partition spec");
        return PUBLISH_FAILED;
    }
    return catalog->ops->commit(catalog, &(struct commit_request){name, base, edit, written},
                                committed, err);
}
