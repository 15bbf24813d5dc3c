/* The S3 store: whole objects, listings, folders, and its table of functions. */
#include "store/s3/s3.h"

#include <inttypes.h>

#include "base/limits.h"
#include "store/location.h"
#include "store/s3/reply.h"

#define LIST_PAGE_BYTES (16 * MIB)

static int s3_stat(struct store *store, const char *path, struct store_entry *out,
                   struct error *err)
{
    SCOPED(s3_call_free) struct s3_call call = {0};
    *out = (struct store_entry){0};
    if (s3_head((struct s3_store *)store, path, &call, &out->size, err) < 0)
        return -1;
    http_date_parse(http_response_header(&call.response, "Last-Modified"), &out->modified_ms);
    return 0;
}

static int s3_get(struct store *store, const char *path, int64_t limit, struct buffer *out,
                  struct error *err)
{
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "get", .method = "GET", .path = path, .body_limit = limit};
    int result = s3_call_run((struct s3_store *)store, &call, err);
    if (result < 0 && err->code != EFBIG)
        return -1;
    if (result < 0 || (int64_t)call.response.body.size > limit)
        return error_set(err, EFBIG, "%s is larger than the limit of %" PRId64 " bytes", path,
                         limit);
    buffer_add_slice(out, buffer_slice(&call.response.body));
    return 0;
}

struct listing {
    struct s3_store *s3;
    const char *directory;
    char *prefix; /* of the keys: empty, or ending in a slash */
    char *token;  /* for the next page */
    enum store_depth depth;
    store_visitor *visit;
    void *context;
};

static int fetch_page(const struct listing *listing, struct list_page *page, struct error *err)
{
    SCOPED(buffer_free) struct buffer query = {0};
    buffer_add_text(&query, "list-type=2&encoding-type=url&prefix=");
    http_escape(&query, listing->prefix, false);
    if (listing->depth == STORE_CHILDREN)
        buffer_add_text(&query, "&delimiter=%2F");
    if (listing->token) {
        buffer_add_text(&query, "&continuation-token=");
        http_escape(&query, listing->token, false);
    }
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "list",
                           .method = "GET",
                           .path = listing->directory,
                           .query = buffer_text(&query),
                           .body_limit = LIST_PAGE_BYTES,
                           .on_bucket = true};
    if (s3_call_run(listing->s3, &call, err) < 0)
        return -1;
    if (list_page_parse(buffer_slice(&call.response.body), page, err) < 0)
        return error_wrap(err, "%s", listing->directory);
    if (page->next_token && text_equal(page->next_token, listing->token))
        return error_set(err, EIO, "%s: the store repeats a page of the listing",
                         listing->directory);
    return 0;
}

/* Passes over the markers of folders, and children that no path can name. */
static int visit_entry(const struct listing *listing, struct store_entry entry, struct error *err)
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

static int s3_list(struct store *store, const char *directory, enum store_depth depth,
                   store_visitor *visit, void *context, struct error *err)
{
    if (!text_starts_with(directory, "s3://"))
        return error_set(err, EIO, "%s is not an S3 path", directory);
    struct slice bucket = location_bucket(directory);
    const char *key = bucket.data + bucket.size;
    AUTO(free) char *prefix = *key ? mem_printf("%s/", key + 1) : mem_strdup("");
    struct listing listing = {
        (struct s3_store *)store, directory, prefix, NULL, depth, visit, context};
    int result;
    do
        result = visit_page(&listing, err);
    while (listing.token);
    return result;
}

static int s3_replace(struct store *store, const char *path, struct slice bytes, struct error *err)
{
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "put", .method = "PUT", .path = path, .body = bytes};
    remote_forget(store, path);
    return s3_call_run((struct s3_store *)store, &call, err);
}

static int s3_remove(struct store *store, const char *path, struct error *err)
{
    SCOPED(s3_call_free) struct s3_call call = {.kind = "delete", .method = "DELETE", .path = path};
    remote_forget(store, path);
    return s3_call_run((struct s3_store *)store, &call, err) < 0 && err->code != ENOENT ? -1 : 0;
}

/* An empty folder is an empty object whose key ends in a slash. */
static int s3_make_directory(struct store *store, const char *path, struct error *err)
{
    AUTO(free) char *marker = mem_printf("%s/", path);
    return s3_replace(store, marker, SLICE(""), err);
}

static int refuse_entry(void *path, const struct store_entry *entry, struct error *err)
{
    return error_set(err, ENOTEMPTY, "%s is not empty: it holds %s", (char *)path, entry->name);
}

static int s3_remove_directory(struct store *store, const char *path, struct error *err)
{
    AUTO(free) char *marker = mem_printf("%s/", path);
    if (s3_list(store, path, STORE_CHILDREN, refuse_entry, marker, err) < 0)
        return -1;
    return s3_remove(store, marker, err);
}

static void s3_free(struct store *store)
{
    struct s3_store *s3 = (struct s3_store *)store;
    keyring_free(s3->keyring);
    json_free(s3->regions);
    pthread_mutex_destroy(&s3->lock);
    s3_config_free(&s3->config);
    free(s3);
}

static const struct store_ops s3_ops = {
    .stat = s3_stat,
    .list = s3_list,
    .get = s3_get,
    .open = remote_open,
    .create = remote_create,
    .publish = s3_publish,
    .replace = s3_replace,
    .remove = s3_remove,
    .make_directory = s3_make_directory,
    .remove_directory = s3_remove_directory,
    .free = s3_free,
};

struct store *store_open_s3(const struct store_options *options, struct error *err)
{
    struct s3_store *s3 = NEW(struct s3_store);
    s3->remote.store.ops = &s3_ops;
    s3->remote.ops = &s3_requests;
    s3->keyring = keyring_new(&s3->config, options);
    s3->regions = json_new_object();
    pthread_mutex_init(&s3->lock, NULL);
    if (s3_config_load(&s3->config, options->settings, err) == 0)
        return &s3->remote.store;
    s3_free(&s3->remote.store);
    return NULL;
}
