/* Lists a directory of a remote store, a page at a time. */
#include "base/limits.h"
#include "base/map.h"
#include "store/remote/remote.h"

#define LIST_PAGE_BYTES (16 * MIB)

struct listing {
    struct remote_store *remote;
    const char *directory;
    char *prefix; /* of the keys: empty, or ending in a slash */
    char *token;  /* for the next page */
    enum store_depth depth;
    store_visitor *visit;
    void *context;
    /* Those visited. Azure gives a folder twice: as its marker, and as a prefix. */
    struct map directories;
    struct arena names;
};

static void listing_free(struct listing *listing)
{
    free(listing->prefix);
    map_free(&listing->directories);
    arena_free(&listing->names);
}

void list_page_free(struct list_page *page)
{
    arena_free(&page->arena);
    free(page->entries.items);
}

static int fetch_page(const struct listing *listing, struct list_page *page, struct error *err)
{
    const struct remote_ops *ops = listing->remote->ops;
    SCOPED(buffer_free) struct buffer query = {0};
    ops->list_query(&query, listing->prefix, listing->depth, listing->token);
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "list",
                               .method = "GET",
                               .path = listing->directory,
                               .query = buffer_text(&query),
                               .body_limit = LIST_PAGE_BYTES,
                               .on_bucket = true};
    if (remote_call_run(listing->remote, &call, err) < 0)
        return -1;
    if (ops->list_parse(buffer_slice(&call.response.body), page, err) < 0)
        return error_wrap(err, "%s", listing->directory);
    if (page->next_token && text_equal(page->next_token, listing->token))
        return error_set(err, EIO, "%s: the store repeats a page of the listing",
                         listing->directory);
    return 0;
}

/* Passes over the markers of folders, and children that no path can name. */
static int visit_entry(struct listing *listing, struct store_entry entry, struct error *err)
{
    if (!text_starts_with(entry.name, listing->prefix))
        return 0;
    AUTO(free) char *name = mem_strdup(entry.name + strlen(listing->prefix));
    if (text_ends_with(name, "/")) {
        if (listing->depth == STORE_ALL_FILES)
            return 0;
        entry.is_directory = true;
        name[strlen(name) - 1] = '\0';
    }
    if (!*name || text_equal(name, ".") || text_equal(name, ".."))
        return 0;
    if (entry.is_directory &&
        map_put(&listing->directories, slice_of(arena_strdup(&listing->names, name)), listing))
        return 0;
    entry.name = name;
    return listing->visit(listing->context, &entry, err);
}

static int visit_page(struct listing *listing, struct error *err)
{
    SCOPED(list_page_free) struct list_page page = {0};
    int result = fetch_page(listing, &page, err);
    for (size_t i = 0; !result && i < page.entries.count; i++)
        result = visit_entry(listing, page.entries.items[i], err);
    free(listing->token);
    listing->token = !result && page.next_token ? mem_strdup(page.next_token) : NULL;
    return result;
}

int remote_list(struct store *store, const char *directory, enum store_depth depth,
                store_visitor *visit, void *context, struct error *err)
{
    const char *key = remote_key(directory);
    SCOPED(listing_free)
    struct listing listing = {.remote = (struct remote_store *)store,
                              .directory = directory,
                              .prefix = mem_printf("%s%s", key, *key ? "/" : ""),
                              .depth = depth,
                              .visit = visit,
                              .context = context};
    int result;
    do
        result = visit_page(&listing, err);
    while (listing.token);
    return result;
}
