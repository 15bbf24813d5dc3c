#include "fs/commit/staging.h"

#include "base/lock.h"
#include "fs/commit/open_writers.h"
#include "fs/commit/rename.h"
#include "fs/commit/staged_file.h"

static const struct node_kind directory_kind;

static bool is_directory(const struct staged_node *staged)
{
    return staged->node.kind == &directory_kind;
}

struct map *staging_children(struct node *node)
{
    return node->kind == &directory_kind ? &((struct staged_node *)node)->children : NULL;
}

/* These handlers are only ever those of a place. */
static struct place place_from(struct node *directory)
{
    struct place place;
    place_of(directory, &place);
    return place;
}

struct node *staging_lookup(struct node *directory, const struct request *request, const char *name,
                            struct error *err)
{
    (void)request;
    struct place place = place_from(directory);
    HOLD(&place.area->staging_lock);
    struct node *node = map_get(place.staged, slice_of(name));
    return node ? node_ref(node) : error_absent(err);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp((*(struct staged_node *const *)a)->name, (*(struct staged_node *const *)b)->name);
}

/* Adds a reference to each node, in name order. Hold the staging lock. */
static void collect(const struct map *staged, struct node_list *list)
{
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(staged, &cursor));)
        VECTOR_PUSH(&list->nodes, node_ref(entry->value));
    if (list->nodes.count)
        qsort(list->nodes.items, list->nodes.count, sizeof(struct node *), compare_names);
}

int staging_list(struct node *directory, struct listing *listing, struct error *err)
{
    (void)err;
    struct place place = place_from(directory);
    SCOPED(node_list_free) struct node_list list = {0};
    HOLD(&place.area->staging_lock);
    collect(place.staged, &list);
    for (size_t i = 0; i < list.nodes.count; i++) {
        const struct staged_node *staged = (struct staged_node *)list.nodes.items[i];
        listing_add(listing, staged->name, is_directory(staged) ? S_IFDIR : S_IFREG);
    }
    return 0;
}

void staging_clear(struct commit_area *area, struct map *staged)
{
    pthread_mutex_lock(&area->staging_lock);
    struct map names = *staged;
    *staged = (struct map){0};
    pthread_mutex_unlock(&area->staging_lock);
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(&names, &cursor));) {
        if (staging_children(entry->value))
            staging_clear(area, staging_children(entry->value));
        staged_node_unname(entry->value);
    }
    map_free(&names);
}

/* Takes over the node, and gives it back if it now has its name. */
static struct node *add_name(const struct place *place, struct staged_node *staged,
                             struct error *err)
{
    AUTO(node_unref) struct node *node = &staged->node;
    HOLD(&place->area->staging_lock);
    if (map_get(place->staged, slice_of(staged->name))) {
        error_fill(err, EEXIST, "%s is staged already", staged->name);
        return NULL;
    }
    map_put(place->staged, slice_of(staged->name), node_ref(node));
    return TAKE(node);
}

struct node *staging_create(struct node *directory, const struct request *request, const char *name,
                            struct handle *handle, struct error *err)
{
    (void)request;
    struct place place = place_from(directory);
    if (area_enter(place.area, WORK_BEGINNING, err) < 0)
        return NULL;
    open_writers_await_closes(place.area->open_writers);
    struct staged_node *staged = staged_file_new(directory, name, err);
    area_leave(place.area);
    handle->direct_io = true;
    return staged ? add_name(&place, staged, err) : NULL;
}

struct node *staging_mkdir(struct node *directory, const struct request *request, const char *name,
                           struct error *err)
{
    (void)request;
    struct place place = place_from(directory);
    if (!place.prefix)
        error_fill(err, EPERM, "a staged directory holds only files");
    else if (!commit_name_is_temporary(name))
        error_fill(err, EPERM, "a directory here needs a temporary name, such as .%s", name);
    else
        return add_name(&place, staged_node_new(&directory_kind, directory, name), err);
    return NULL;
}

int staging_remove(struct node *directory, const struct request *request, const char *name,
                   struct error *err)
{
    (void)request;
    struct place place = place_from(directory);
    AUTO(staged_node_unname) struct staged_node *removed = NULL;
    HOLD(&place.area->staging_lock);
    const struct staged_node *staged = map_get(place.staged, slice_of(name));
    if (!staged)
        return error_set(err, EPERM, "%s is not staged, so it cannot be removed", name);
    if (staged->children.count)
        return error_set(err, ENOTEMPTY, "%s still holds files", name);
    removed = map_remove(place.staged, slice_of(name));
    return 0;
}

/* From one temporary name to another. */
static int move(const struct place *from, const char *name, const struct place *to,
                const char *new_name, bool no_replace, struct error *err)
{
    AUTO(staged_node_unname) struct staged_node *replaced = NULL;
    HOLD(&from->area->staging_lock);
    struct staged_node *staged = map_get(from->staged, slice_of(name));
    const struct staged_node *old = map_get(to->staged, slice_of(new_name));
    if (!staged)
        return error_set(err, ENOENT, "%s is not staged", name);
    if (is_directory(staged) && !to->prefix)
        return error_set(err, EPERM, "a staged directory holds only files");
    if (old == staged)
        return 0;
    if (old && (no_replace || old->children.count))
        return error_set(err, no_replace ? EEXIST : ENOTEMPTY, "%s is staged already", new_name);
    replaced = map_remove(to->staged, slice_of(new_name));
    map_remove(from->staged, slice_of(name));
    free(staged->name);
    staged->name = mem_strdup(new_name);
    map_put(to->staged, slice_of(staged->name), staged);
    return 0;
}

/* Runs the files as one transaction, and empties them if it succeeds. `names` is NULL for one. */
static int commit_files(struct commit_area *area, const struct request *request,
                        const struct address *address, const struct node_list *files,
                        const struct strings *names, struct error *err)
{
    size_t count = files->nodes.count;
    struct staged_node *const *nodes = (struct staged_node *const *)files->nodes.items;
    AUTO(free) struct staged_entry *entries = mem_zalloc(count + 1, sizeof(*entries));
    int result = 0;
    for (size_t i = 0; i < count; i++) {
        entries[i].name = names ? names->items[i] : NULL;
        entries[i].file = staged_file_take(nodes[i]);
        if (!entries[i].file)
            result = error_set(err, ENOENT, "a file is no longer staged");
    }
    struct author author = area_author(area, request);
    if (result == 0)
        result = staged_commit(area, address, entries, count, &author, err);
    for (size_t i = 0; i < count; i++) {
        if (result == 0)
            staged_free(entries[i].file);
        else if (entries[i].file)
            staged_file_put_back(nodes[i], entries[i].file);
    }
    return result;
}

static int commit_directory_files(struct commit_area *area, const struct request *request,
                                  const struct address *address, struct staged_node *directory,
                                  struct error *err)
{
    SCOPED(node_list_free) struct node_list files = {0};
    SCOPED(strings_free) struct strings names = {0};
    pthread_mutex_lock(&area->staging_lock);
    collect(&directory->children, &files);
    for (size_t i = 0; i < files.nodes.count; i++)
        strings_add(&names, ((struct staged_node *)files.nodes.items[i])->name);
    pthread_mutex_unlock(&area->staging_lock);
    if (commit_files(area, request, address, &files, &names, err) < 0)
        return -1;
    staging_clear(area, &directory->children);
    return 0;
}

static int commit(const struct rename *rename, const char *transaction_name, struct error *err)
{
    const struct request *request = rename->request;
    struct commit_area *area = rename->to.area;
    SCOPED(node_list_free) struct node_list source = {0};
    struct node *node = staging_lookup(rename->directory, request, rename->name, err);
    if (!node)
        return error_set(err, ENOENT, "%s is not staged", rename->name);
    VECTOR_PUSH(&source.nodes, node);
    struct address address = area_address(area, transaction_name, rename->to.options);
    int result = staging_children(node) ? commit_directory_files(area, request, &address,
                                                                 (struct staged_node *)node, err)
                                        : commit_files(area, request, &address, &source, NULL, err);
    struct error gone_already;
    if (result == 0)
        staging_remove(rename->directory, request, rename->name, &gone_already);
    return result;
}

int staging_rename(struct node *directory, const struct request *request, const char *name,
                   struct node *new_directory, const char *new_name, bool no_replace,
                   struct error *err)
{
    struct place from = place_from(directory), to;
    if (!place_of(new_directory, &to) || to.area != from.area)
        return error_set(err, EXDEV, "a staged file leaves its table's commit/ only as a copy");
    if (!to.prefix || commit_name_is_temporary(new_name))
        return move(&from, name, &to, new_name, no_replace, err);
    return rename_run(&(struct rename){directory, request, name, to, new_name, no_replace}, commit,
                      err);
}

static const struct node_kind directory_kind = {
    .size = sizeof(struct staged_node),
    .mode = S_IFDIR | 0777,
    .name_cache = CACHE_NEVER,
    .attribute_cache = CACHE_NEVER,
    .setattr = place_setattr,
    .destroy = staged_node_destroy,
    .lookup = staging_lookup,
    .list = staging_list,
    .create = staging_create,
    .mkdir = staging_mkdir,
    .unlink = staging_remove,
    .rename = staging_rename,
};
