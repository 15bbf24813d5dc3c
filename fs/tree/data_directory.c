/* data/ and partitions/: two ways to the same files. */
#include "fs/tree/snapshot.h"

/* As view_use_begin, with the list of files loaded. */
static struct view_use use_files(const struct node *directory, size_t *count, struct error *err)
{
    struct view_use use = view_use_begin(directory, err);
    if (use.view && snapshot_view_data_count(use.view, count, err) < 0) {
        error_as_damage(err);
        view_use_end(&use);
    }
    return use;
}

static void list_file(struct snapshot_view *view, size_t index, struct buffer *name,
                      struct listing *listing)
{
    name->size = 0;
    snapshot_view_data_name(view, index, name);
    listing_add(listing, buffer_text(name), S_IFREG);
}

static struct node *data_lookup(struct node *directory, const struct request *request,
                                const char *name, struct error *err)
{
    (void)request;
    size_t count, index;
    SCOPED(view_use_end) struct view_use use = use_files(directory, &count, err);
    if (!use.view)
        return NULL;
    if (!snapshot_view_data_find(use.view, name, &index))
        return error_absent(err);
    return data_file_node(directory, name, &use, index);
}

static int data_list(struct node *directory, struct listing *listing, struct error *err)
{
    size_t count = 0;
    SCOPED(view_use_end) struct view_use use = use_files(directory, &count, err);
    if (!use.view)
        return -1;
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t i = 0; i < count; i++)
        list_file(use.view, i, &name, listing);
    return 0;
}

static int compare_to_folder(const void *name, const void *folder)
{
    return strcmp(name, (*(const struct partition_folder *const *)folder)->name);
}

static const struct partition_folder *find_folder(const struct partition_folder *parent,
                                                  const char *name)
{
    if (!parent->folders.count)
        return NULL;
    struct partition_folder **found = bsearch(name, parent->folders.items, parent->folders.count,
                                              sizeof(*found), compare_to_folder);
    return found ? *found : NULL;
}

static const struct partition_folder *folder_of(const struct node *directory,
                                                struct snapshot_view *view, struct error *err)
{
    if (directory->parent->kind != &partitions_kind) {
        const struct partition_folder *root = snapshot_view_partitions(view, err);
        if (!root)
            error_as_damage(err);
        return root;
    }
    const struct partition_folder *parent = folder_of(directory->parent, view, err);
    const struct partition_folder *folder = parent ? find_folder(parent, directory->name) : NULL;
    if (parent && !folder)
        error_absent(err);
    return folder;
}

static int compare_indexes(const void *a, const void *b)
{
    size_t left = *(const size_t *)a, right = *(const size_t *)b;
    return (left > right) - (left < right);
}

static struct node *partitions_lookup(struct node *directory, const struct request *request,
                                      const char *name, struct error *err)
{
    (void)request;
    size_t count, index;
    SCOPED(view_use_end) struct view_use use = use_files(directory, &count, err);
    const struct partition_folder *folder = use.view ? folder_of(directory, use.view, err) : NULL;
    if (!folder)
        return NULL;
    if (find_folder(folder, name))
        return node_share(node_new(&partitions_kind, directory, name), NULL);
    if (folder->files.count && snapshot_view_data_find(use.view, name, &index) &&
        bsearch(&index, folder->files.items, folder->files.count, sizeof(index), compare_indexes))
        return data_file_node(directory, name, &use, index);
    return error_absent(err);
}

static int partitions_list(struct node *directory, struct listing *listing, struct error *err)
{
    size_t count;
    SCOPED(view_use_end) struct view_use use = use_files(directory, &count, err);
    const struct partition_folder *folder = use.view ? folder_of(directory, use.view, err) : NULL;
    if (!folder)
        return -1;
    for (size_t i = 0; i < folder->folders.count; i++)
        listing_add(listing, folder->folders.items[i]->name, S_IFDIR);
    SCOPED(buffer_free) struct buffer name = {0};
    for (size_t i = 0; i < folder->files.count; i++)
        list_file(use.view, folder->files.items[i], &name, listing);
    return 0;
}

const struct node_kind data_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_FOREVER,
    .attribute_cache = CACHE_FOREVER,
    .fixed_entries = true,
    .lookup = data_lookup,
    .list = data_list,
};

const struct node_kind partitions_kind = {
    .mode = READ_ONLY_DIRECTORY,
    .name_cache = CACHE_FOREVER,
    .attribute_cache = CACHE_FOREVER,
    .fixed_entries = true,
    .lookup = partitions_lookup,
    .list = partitions_list,
};
