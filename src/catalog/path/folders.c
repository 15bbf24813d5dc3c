/* Opens a path as a catalog, and tells its tables from its folders. */
#include "catalog/path/path.h"

#include "base/file.h"
#include "store/location.h"
#include "store/open/open.h"

/* Inside a folder that a user named `data` or `metadata`, which would else pass for a leftover. */
#define FOLDER_MARK ".bergfs-folder"

static const char *const table_parts[] = {"data", "metadata"};

static bool is_table_part(const char *name)
{
    return text_equal(name, table_parts[0]) || text_equal(name, table_parts[1]);
}

/* A question about a directory that one entry can answer with yes. */
struct question {
    bool (*matches)(const struct store_entry *entry);
    bool answer;
};

static int ask_entry(void *context, const struct store_entry *entry, struct error *err)
{
    (void)err;
    struct question *question = context;
    question->answer |= question->matches(entry);
    return question->answer;
}

/* 1 if an entry matches, 0 if none does or there is no such directory, -1 on failure. */
static int any_entry(struct store *store, const char *directory,
                     bool (*matches)(const struct store_entry *entry), struct error *err)
{
    struct question question = {.matches = matches};
    if (store_list(store, directory, STORE_CHILDREN, ask_entry, &question, err) < 0)
        return err->code == ENOENT ? 0 : -1;
    return question.answer;
}

static bool is_metadata_file(const struct store_entry *entry)
{
    struct metadata_name parsed;
    return !entry->is_directory && metadata_name_parse(entry->name, &parsed);
}

/* A transaction makes only files, and folders named field=value. */
static bool shows_real_folder(const struct store_entry *entry)
{
    return entry->is_directory ? !strchr(entry->name, '=') : text_equal(entry->name, FOLDER_MARK);
}

static int is_table(const struct table_folder *folder, struct error *err)
{
    struct hint hint;
    if (hint_read(folder, &hint, err) < 0)
        return -1;
    AUTO(free) char *directory = table_folder_file(folder, "");
    return hint.present ? 1 : any_entry(folder->store, directory, is_metadata_file, err);
}

struct contents {
    struct strings folders;
    bool has_anything;
    bool in_use;       /* it has more than hidden files and what a first transaction leaves */
    bool stop_if_used; /* `folders` is not wanted */
};

static void contents_free(struct contents *contents)
{
    strings_free(&contents->folders);
}

static int note_entry(void *context, const struct store_entry *entry, struct error *err)
{
    (void)err;
    struct contents *contents = context;
    contents->has_anything = true;
    if (entry->is_directory)
        strings_add(&contents->folders, entry->name);
    contents->in_use |= entry->is_directory ? !is_table_part(entry->name) : entry->name[0] != '.';
    return contents->in_use && contents->stop_if_used;
}

static int read_contents(const struct table_folder *folder, struct contents *contents,
                         struct error *err)
{
    if (store_list(folder->store, folder->root, STORE_CHILDREN, note_entry, contents, err) < 0)
        return -1;
    for (size_t i = 0; !contents->in_use && i < contents->folders.count; i++) {
        AUTO(free) char *part = path_join(folder->root, contents->folders.items[i]);
        int real = any_entry(folder->store, part, shows_real_folder, err);
        if (real < 0)
            return -1;
        contents->in_use = real;
    }
    return 0;
}

/* On a remote store only a marker object tells an empty folder from none. */
static int check_marker(const struct table_folder *folder, const struct strings *name,
                        struct error *err)
{
    AUTO(free) char *marker = mem_printf("%s/", folder->root);
    struct store_entry entry;
    if (store_stat(folder->store, marker, &entry, err) == 0)
        return 0;
    return err->code == ENOENT ? name_not_found(name, "folder or table", err) : -1;
}

static int path_probe(struct catalog *catalog, const struct strings *name,
                      enum catalog_entry *entry, struct error *err)
{
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    *entry = CATALOG_TABLE;
    if (folder.catalog->pinned)
        return name->count ? name_not_found(name, "folder or table", err) : 0;
    int table = is_table(&folder, err);
    if (table)
        return MIN(table, 0);

    SCOPED(contents_free) struct contents contents = {.stop_if_used = true};
    if (read_contents(&folder, &contents, err) < 0)
        return -1;
    *entry = contents.in_use ? CATALOG_FOLDER : CATALOG_EMPTY_FOLDER;
    if (contents.has_anything || store_is_local(folder.store) || name->count == 0)
        return 0;
    return check_marker(&folder, name, err);
}

static int path_list(struct catalog *catalog, const struct strings *name, struct strings *children,
                     struct error *err)
{
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    SCOPED(contents_free) struct contents contents = {0};
    if (read_contents(&folder, &contents, err) < 0)
        return -1;
    if (contents.in_use)
        strings_add_all(children, &contents.folders);
    return 0;
}

static int path_make_folder(struct catalog *catalog, const struct strings *name, struct error *err)
{
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    if (store_make_directory(folder.store, folder.root, err) < 0)
        return -1;
    AUTO(free) char *mark = path_join(folder.root, FOLDER_MARK);
    return is_table_part(name_last(name)) ? store_replace(folder.store, mark, SLICE(""), err) : 0;
}

static int path_remove_folder(struct catalog *catalog, const struct strings *name,
                              struct error *err)
{
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    for (size_t i = 0; i < COUNT_OF(table_parts); i++) {
        AUTO(free) char *part = path_join(folder.root, table_parts[i]);
        if (store_remove_directory(folder.store, part, err) < 0 && err->code != ENOENT)
            return -1;
    }
    AUTO(free) char *mark = path_join(folder.root, FOLDER_MARK);
    if (is_table_part(name_last(name)) && store_remove(folder.store, mark, err) < 0)
        return -1;
    return store_remove_directory(folder.store, folder.root, err);
}

static const struct table_version *path_stage(struct catalog *catalog, const struct strings *name,
                                              struct error *err)
{
    (void)err;
    SCOPED(table_folder_free) struct table_folder folder = table_folder_of(catalog, name);
    return table_version_new(catalog, &(struct version_parts){.location = folder.root,
                                                              .store = folder.store,
                                                              .found_at = folder.root});
}

static void path_free(struct catalog *catalog)
{
    struct path_catalog *path = (struct path_catalog *)catalog;
    table_version_unref(path->pinned);
    if (path->store)
        store_unref(path->store);
    free(path->root);
}

static const struct catalog_ops path_ops = {
    .probe = path_probe,
    .list = path_list,
    .make_folder = path_make_folder,
    .remove_folder = path_remove_folder,
    .load = path_load,
    .stage = path_stage,
    .commit = path_commit,
    .drop_table = path_drop_table,
    .free = path_free,
};

static char *locate_source(const char *source, struct error *err)
{
    AUTO(free) char *location = location_normalise(source);
    if (store_knows_remote(location))
        return store_complete_location(location, err);
    if (strstr(location, "://")) {
        error_fill(err, ENOTSUP,
                   "the source must be a path, s3://, gs://, abfss:// or a catalog, not %.*s",
                   (int)(strstr(location, "://") - location + 3), location);
        return NULL;
    }
    char *real = realpath(text_starts_with(source, "file:") ? location : source, NULL);
    if (!real)
        error_fill_errno(err, "cannot find %s", source);
    return real;
}

static struct store *open_store(const struct path_catalog *path, struct error *err)
{
    if (store_knows_remote(path->root))
        return store_open_for(path->root, NULL, err);
    if (!path->catalog.policy.confined)
        return store_open_local(NULL);
    SCOPED(strings_free) struct strings roots = {0};
    const struct strings *allowed = &path->catalog.policy.allowed_prefixes;
    strings_add(&roots, path->root);
    for (size_t i = 0; i < allowed->count; i++)
        if (location_is_local(allowed->items[i]))
            strings_add(&roots, allowed->items[i]);
    return store_open_local(&roots);
}

static int prove_folder(struct path_catalog *path, struct error *err)
{
    struct store_entry status;
    if (store_is_local(path->store) && store_stat(path->store, path->root, &status, err) == 0 &&
        !status.is_directory)
        return error_set(err, ENOTDIR,
                         "%s is neither a directory nor a *.metadata.json file; "
                         "for a SQL catalog, write sqlite:FILE",
                         path->root);
    enum catalog_entry entry;
    return path_probe(&path->catalog, &(struct strings){0}, &entry, err);
}

static int pin_file(struct path_catalog *path, const char *file, struct error *err)
{
    path->catalog.read_only_reason =
        "the source is one metadata file: to commit, mount the table's folder or its catalog";
    struct table_folder folder = {path, path->store, path->root};
    path->pinned = path_read_version(&folder, file, NULL, NULL, err);
    return path->pinned ? 0 : -1;
}

struct catalog *path_catalog_open(const struct catalog_source *source, struct error *err)
{
    struct path_catalog *path = catalog_new(sizeof *path, &path_ops, source->policy);
    AUTO(catalog_close) struct catalog *catalog = &path->catalog;
    const char *location = catalog->identity = locate_source(source->uri, err);
    if (!location)
        return NULL;
    struct metadata_name name;
    bool is_file = metadata_name_parse(location, &name) ||
                   text_equal(path_base_name(location), "metadata.json");
    path->root = is_file ? metadata_file_table_root(location) : mem_strdup(location);
    if (!(path->store = open_store(path, err)) ||
        (is_file ? pin_file(path, location, err) : prove_folder(path, err)) < 0)
        return NULL;
    return TAKE(catalog);
}
