/*
 * The directory of a name in the catalog. Whether that is a folder or a table is asked only on
 * looking inside, so a listing loads no table, and a folder that becomes a table keeps its inode.
 */
#include "fs/commit/commit.h"
#include "fs/tree/tree.h"
#include "view/documents.h"

#define STATUS_NAME ".bergfs"

static const struct node_kind folder_kind;

static struct node *folder_node(struct node *parent, const char *name, struct mounted_table *table)
{
    struct node *node = node_new(&folder_kind, parent, name);
    node->table = table;
    node->generation = table->generation;
    return node_share(node, NULL);
}

static int classify(struct mounted_table *table, enum catalog_entry *entry, struct error *err)
{
    if (table->mount->options->pinned) {
        *entry = table->pin ? CATALOG_TABLE : CATALOG_FOLDER;
        return 0;
    }
    *entry = CATALOG_TABLE;
    if (mounted_is_loaded(table))
        return 0;
    if (mounted_probe(table, entry, err) < 0) {
        if (err->code == ENOENT && table->path[1])
            error_absent(err);
        return -1;
    }
    return 0;
}

/* As classify, but a first transaction whose file is closed has had its turn. */
static int classify_settled(struct mounted_table *table, const char *name,
                            enum catalog_entry *entry, struct error *err)
{
    if (!(name && commit_is_directory_name(name)) && !mounted_is_loaded(table))
        commit_settle(table);
    return classify(table, entry, err);
}

/* A first transaction writes files before the folder is a table, and may fail and need `results`.
 */
static bool offers_commit(const struct mounted_table *folder, enum catalog_entry entry)
{
    return !folder->mount->options->read_only && (entry == CATALOG_EMPTY_FOLDER || folder->commits);
}

static struct mounted_table *find_child(struct mounted_table *folder, const char *child,
                                        struct error *err)
{
    if (folder->mount->options->pinned) {
        error_absent(err);
        return strings_contain(&folder->pinned_children, child) ? mounted_child(folder, child)
                                                                : NULL;
    }
    struct mounted_table *table = mounted_find(folder, child, err);
    if (!table && err->code == ENOENT)
        error_absent(err);
    return table;
}

static struct node *lookup_in_folder(struct node *directory, enum catalog_entry entry,
                                     const char *name, struct error *err)
{
    AUTO(free) char *child = view_unescape_name(name);
    bool is_commit = commit_is_directory_name(name) && offers_commit(directory->table, entry);
    if (is_commit && (entry == CATALOG_EMPTY_FOLDER || !child))
        return commit_directory(directory, name, err);
    if (!child)
        return error_absent(err);
    struct mounted_table *table = find_child(directory->table, child, err);
    if (table)
        return folder_node(directory, name, table);
    return is_commit && err->code == ENOENT ? commit_directory(directory, name, err) : NULL;
}

/*
 * After a table's handler failed: true if that was because the table is gone, and the name is now
 * a folder. A table that the catalog has, but whose files are missing, is damaged.
 */
static bool has_become_folder(struct mounted_table *table, enum catalog_entry *entry,
                              struct error *err)
{
    if (err->code != ENOENT || mounted_is_loaded(table))
        return false;
    const struct error failure = *err;
    if (classify(table, entry, err) < 0)
        return false;
    if (*entry != CATALOG_TABLE)
        return true;
    *err = failure;
    error_as_damage(err);
    return false;
}

static struct node *lookup_in_catalog(struct node *directory, const char *name, struct error *err)
{
    enum catalog_entry entry;
    if (classify_settled(directory->table, name, &entry, err) < 0)
        return NULL;
    if (entry == CATALOG_TABLE) {
        struct node *node = table_lookup(directory, name, err);
        if (node || !has_become_folder(directory->table, &entry, err))
            return node;
    }
    return lookup_in_folder(directory, entry, name, err);
}

/* `results` and failed/ are wanted most while the store is failing, so the way to them stays. */
static struct node *lookup_toward_commits(struct node *directory, const char *name,
                                          struct error *err)
{
    AUTO(free) char *child = view_unescape_name(name);
    struct mounted_table *table = child ? mounted_known_child(directory->table, child) : NULL;
    if (table && table->leads_to_commits)
        return folder_node(directory, name, table);
    bool is_commit = commit_is_directory_name(name) && directory->table->commits;
    return is_commit ? commit_directory(directory, name, err) : NULL;
}

static struct node *folder_lookup(struct node *directory, const struct request *request,
                                  const char *name, struct error *err)
{
    (void)request;
    if (!directory->parent && text_equal(name, STATUS_NAME))
        return node_share(node_new(&status_kind, directory, name), NULL);
    struct node *node = lookup_in_catalog(directory, name, err);
    if (node || err->code == ENOENT || err->code == EINTR)
        return node;
    return lookup_toward_commits(directory, name, err);
}

static int list_children(struct node *directory, struct listing *listing, struct error *err)
{
    struct mounted_table *folder = directory->table;
    SCOPED(strings_free) struct strings children = {0};
    if (folder->mount->options->pinned)
        strings_add_all(&children, &folder->pinned_children);
    else if (catalog_list(folder->mount->catalog, table_name(folder->table), &children, err) < 0)
        return -1;
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t i = 0; i < children.count; i++) {
        name.size = 0;
        view_escape_name(&name, slice_of(children.items[i]));
        if (name.size && (directory->parent || !slice_is(buffer_slice(&name), STATUS_NAME)))
            listing_add(listing, buffer_text(&name), S_IFDIR);
    }
    return 0;
}

static int folder_list(struct node *directory, struct listing *listing, struct error *err)
{
    /* Two mounts of one pin list the same bytes, and the status differs. */
    if (!directory->parent && !directory->table->mount->options->pinned)
        listing_add(listing, STATUS_NAME, S_IFDIR);
    enum catalog_entry entry;
    if (classify_settled(directory->table, NULL, &entry, err) < 0)
        return -1;
    if (entry == CATALOG_TABLE) {
        if (table_list(directory, listing, err) == 0)
            return 0;
        if (!has_become_folder(directory->table, &entry, err))
            return -1;
    }
    return list_children(directory, listing, err);
}

/* The child that mkdir, rmdir or rename is about. */
static struct mounted_table *child_to_change(struct node *directory, const char *name,
                                             struct error *err)
{
    enum catalog_entry entry;
    if (classify(directory->table, &entry, err) < 0)
        return NULL;
    AUTO(free) char *child = view_unescape_name(name);
    if (entry == CATALOG_TABLE || (!directory->parent && text_equal(name, STATUS_NAME)))
        error_fill(err, EPERM, "only the folders of a warehouse or catalog are made and removed");
    else if (!child)
        error_fill(err, EINVAL, "write %% as %%25, and control characters as %%XX");
    else
        return mounted_child(directory->table, child);
    return NULL;
}

static struct node *folder_mkdir(struct node *directory, const struct request *request,
                                 const char *name, struct error *err)
{
    (void)request;
    struct mounted_table *child = child_to_change(directory, name, err);
    if (!child)
        return NULL;
    int result = catalog_make_folder(child->mount->catalog, table_name(child->table), err);
    mounted_changed(directory->table);
    mounted_changed(child);
    if (result < 0)
        return NULL;
    /* A table of this name may have been dropped behind the mount's back. */
    table_unload(child->table);
    return folder_node(directory, name, child);
}

static int folder_rmdir(struct node *directory, const struct request *request, const char *name,
                        struct error *err)
{
    (void)request;
    struct mounted_table *child = child_to_change(directory, name, err);
    if (!child)
        return -1;
    commit_settle(child);
    if (!commit_is_idle(child))
        return error_set(err, EBUSY, "a transaction is open or staged in it");
    int result = catalog_remove_folder(child->mount->catalog, table_name(child->table), err);
    mounted_changed(directory->table);
    mounted_changed(child);
    return result;
}

static int folder_rename(struct node *directory, const struct request *request, const char *name,
                         struct node *new_directory, const char *new_name, bool no_replace,
                         struct error *err)
{
    (void)request, (void)no_replace; /* nothing is ever replaced */
    if (new_directory->kind != &folder_kind)
        return error_set(err, EPERM, "a table can only move to a namespace");
    struct mounted_table *from = child_to_change(directory, name, err);
    struct mounted_table *to = from ? child_to_change(new_directory, new_name, err) : NULL;
    return to ? commit_rename_table(from, to, err) : -1;
}

static const struct node_kind folder_kind = {
    .mode = S_IFDIR | 0777,
    .name_cache = CACHE_BRIEFLY,
    .attribute_cache = CACHE_FOREVER,
    .lookup = folder_lookup,
    .list = folder_list,
    .mkdir = folder_mkdir,
    .rmdir = folder_rmdir,
    .rename = folder_rename,
};

struct node *tree_root(struct mount *mount, struct error *err)
{
    struct mounted_table *table = mount_table(mount, &mount->root_name);
    enum catalog_entry entry;
    if (classify(table, &entry, err) < 0)
        return NULL;
    if (entry == CATALOG_TABLE) {
        AUTO(table_state_unref) const struct table_state *state = table_state_any(table, err);
        if (!state)
            return NULL;
    }
    struct node *root = node_new(&folder_kind, NULL, "");
    root->table = table;
    root->modified_ms = mount->started_ms;
    return root;
}
