/*
 * The Azure store: where a request goes, blocks, folders, and its table of functions.
 *
 * A folder's marker has no slash at the end of its name, but the metadata hdi_isfolder. That is how
 * the Blob API makes a real folder in an account with a hierarchical namespace.
 */
#include "store/azure/azure.h"

#include "base/clock.h"
#include "base/lock.h"
#include "store/azure/account.h"
#include "store/base64.h"
#include "store/http_headers.h"
#include "store/location.h"
#include "store/remote/token_service.h"

#define SCHEME "abfss://"
#define API_VERSION "2021-08-06"
#define FOLDER_HEADER "x-ms-meta-hdi_isfolder"

/* An account that a path has named. */
struct known_account {
    char *host; /* as that path has it */
    struct azure_account account;
    struct keyring *keyring;
};

struct azure_store {
    struct remote_store remote;
    pthread_mutex_t lock;
    VECTOR(struct known_account *) accounts; /* under the lock; none is ever removed */
};

static const struct setting LIMITS[] = {
    {{NULL}, {"BERGFS_AZURE_CONNECT_TIMEOUT"}, NULL},
    {{NULL}, {"BERGFS_AZURE_REQUEST_TIMEOUT"}, NULL},
    {{NULL}, {"BERGFS_AZURE_MAX_ATTEMPTS"}, NULL},
};

static const char *const unsupported[] = {"adls.credential", "adls.token-credential-provider",
                                          "adls.encryption", NULL};

/* What follows the @ of "container@host", with or without a scheme and a key; or "". */
static char *host_of(struct slice path)
{
    AUTO(free) char *text = mem_printf("%.*s", SLICE_ARGS(path));
    struct slice authority = location_bucket(text);
    const char *at = memchr(authority.data, '@', authority.size);
    return at ? mem_strndup(at + 1, strcspn(at + 1, "/")) : mem_strdup("");
}

static void known_account_free(struct known_account *known)
{
    keyring_free(known->keyring);
    azure_account_free(&known->account);
    free(known->host);
    free(known);
}

static const struct known_account *account_of(struct azure_store *azure, struct slice path,
                                              struct error *err)
{
    AUTO(free) char *host = host_of(path);
    HOLD(&azure->lock);
    for (size_t i = 0; i < azure->accounts.count; i++)
        if (text_equal(azure->accounts.items[i]->host, host))
            return azure->accounts.items[i];
    struct known_account *known = NEW(struct known_account);
    known->host = TAKE(host);
    if (azure_account_load(&known->account, known->host, azure->remote.options.settings, err) < 0) {
        known_account_free(known);
        return NULL;
    }
    known->keyring = azure_keyring_new(&known->account, &azure->remote.options);
    VECTOR_PUSH(&azure->accounts, known);
    return known;
}

static char *azure_identity(const struct store *store, struct slice path)
{
    const struct known_account *known =
        account_of((struct azure_store *)store, path, &(struct error){0});
    return mem_printf("%s %.*s", known ? known->account.endpoint : "", SLICE_ARGS(path));
}

static char *url_of(const struct azure_account *account, const struct remote_call *call,
                    const char *signature, struct error *err)
{
    const char *start = location_bucket(call->path).data;
    AUTO(free) char *container = mem_strndup(start, strcspn(start, "@/"));
    if (!text_is_made_of(container, LETTERS_AND_DIGITS "$-_")) {
        error_fill(err, EIO, "the container name is not valid");
        return NULL;
    }
    struct buffer url = {0};
    buffer_printf(&url, "%s/%s", account->endpoint, container);
    if (!call->on_bucket) {
        buffer_add_char(&url, '/');
        http_escape(&url, remote_key(call->path), true);
        url.size -= text_ends_with(call->path, "/");
    }
    if (call->query)
        buffer_printf(&url, "?%s", call->query);
    if (signature)
        buffer_printf(&url, "%c%s", call->query ? '&' : '?', signature);
    return buffer_take(&url);
}

static int azure_prepare(struct remote_store *remote, const struct remote_call *call,
                         struct remote_attempt *attempt, struct error *err)
{
    const struct credentials *credentials = &attempt->credentials;
    const struct known_account *known =
        account_of((struct azure_store *)remote, slice_of(call->path), err);
    if (!known || remote_attempt_authorise(attempt, known->keyring, err) < 0 ||
        !(attempt->url = url_of(&known->account, call, credentials->signature, err)))
        return -1;
    attempt->http.ca_file = known->account.ca_file;
    AUTO(free) char *date = http_date_format(clock_now_ms());
    strings_add_owned(&attempt->headers, mem_printf("x-ms-date: %s", date));
    strings_add(&attempt->headers, "x-ms-version: " API_VERSION);
    if (call->creates)
        strings_add(&attempt->headers, "x-ms-blob-type: BlockBlob");
    remote_attempt_add_conditions(attempt, call);
    credentials_add_bearer(credentials, &attempt->headers);
    if (credentials->secret_key)
        azure_sign(known->account.name, credentials->secret_key, attempt);
    return 0;
}

static int azure_stat(struct remote_store *remote, const char *path, struct object_status *out,
                      struct error *err)
{
    SCOPED(remote_call_free) struct remote_call call = {0};
    if (remote_head(remote, path, &call, out, err) < 0)
        return -1;
    bool folder = setting_is_true(http_response_header(&call.response, FOLDER_HEADER));
    if (folder != text_ends_with(path, "/"))
        return error_set(err, ENOENT, "%s is %s", path, folder ? "a folder" : "not a folder");
    return 0;
}

/* A file may have the marker's name, and must stay. */
static int azure_make_marker(struct remote_store *remote, const char *marker, struct error *err)
{
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "put",
                               .method = "PUT",
                               .path = marker,
                               .header = FOLDER_HEADER ": true",
                               .creates = true,
                               .if_absent = true};
    if (remote_call_run(remote, &call, err) == 0)
        return 0;
    if (call.unmet && azure_stat(remote, marker, &(struct object_status){0}, err) == 0)
        return 0;
    err->code = call.unmet && err->code == ENOENT ? EEXIST : err->code;
    return -1;
}

static void azure_list_query(struct buffer *query, const char *prefix, enum store_depth depth,
                             const char *token)
{
    buffer_add_text(query, "restype=container&comp=list&include=metadata&maxresults=1000");
    form_add(query, "prefix", *prefix ? prefix : NULL);
    form_add(query, "delimiter", depth == STORE_CHILDREN ? "/" : NULL);
    form_add(query, "marker", token);
}

/* Blocks need no session. Azure drops those that no list has named within a week. */
static char *azure_begin_parts(struct remote_store *remote, const char *path, struct error *err)
{
    (void)remote, (void)path, (void)err;
    return mem_strdup("");
}

/* The ids of one blob's blocks must all be of one length. */
static char *azure_put_part(struct remote_store *remote, const char *path, const char *id,
                            const struct remote_part *part, struct error *err)
{
    (void)id;
    AUTO(free) char *number = mem_printf("%09zu", part->number);
    AUTO(free) char *block = base64_encode(slice_of(number));
    SCOPED(buffer_free) struct buffer query = {0};
    form_add(&query, "comp", "block");
    form_add(&query, "blockid", block);
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "put",
                               .method = "PUT",
                               .path = path,
                               .query = buffer_text(&query),
                               .body = part->bytes};
    return remote_call_run(remote, &call, err) < 0 ? NULL : TAKE(block);
}

/* "Latest" also finds a block that is committed, so the list may be sent again. */
static int azure_join_parts(struct remote_store *remote, const char *path, const char *id,
                            const struct strings *blocks, int64_t size, struct error *err)
{
    (void)id, (void)size;
    SCOPED(buffer_free) struct buffer body = {0};
    buffer_add_text(&body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (size_t i = 0; i < blocks->count; i++)
        buffer_printf(&body, "<Latest>%s</Latest>", blocks->items[i]);
    buffer_add_text(&body, "</BlockList>");
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "put",
                               .method = "PUT",
                               .path = path,
                               .query = "comp=blocklist",
                               .header = "Content-Type: application/xml",
                               .body = buffer_slice(&body)};
    return remote_call_run(remote, &call, err);
}

static void azure_free(struct remote_store *remote)
{
    struct azure_store *azure = (struct azure_store *)remote;
    for (size_t i = 0; i < azure->accounts.count; i++)
        known_account_free(azure->accounts.items[i]);
    free(azure->accounts.items);
    pthread_mutex_destroy(&azure->lock);
}

static const struct remote_ops azure_ops = {
    .name = "azure",
    .scheme = SCHEME,
    .condition = "If-None-Match",
    .etag_header = "ETag",
    .identity = azure_identity,
    .prepare = azure_prepare,
    .explain = azure_explain,
    .stat = azure_stat,
    .head = remote_get_version,
    .get_range = remote_get_range,
    .list_query = azure_list_query,
    .list_parse = azure_list_page_parse,
    .make_marker = azure_make_marker,
    .begin_parts = azure_begin_parts,
    .put_part = azure_put_part,
    .join_parts = azure_join_parts,
    .free = azure_free,
};

struct store *store_open_azure(const struct store_options *options, struct error *err)
{
    struct azure_store *azure = NEW(struct azure_store);
    remote_init(&azure->remote, &azure_ops, options);
    pthread_mutex_init(&azure->lock, NULL);
    SCOPED(arena_free) struct arena arena = {0};
    if (settings_refuse(options->settings, unsupported, err) == 0 &&
        azure_find_connection(options->settings, NULL, &arena, &(struct connection){0}, err) == 0 &&
        request_limits_load(&azure->remote.limits, LIMITS, options->settings, NULL, err) == 0)
        return &azure->remote.store;
    store_unref(&azure->remote.store);
    return NULL;
}

char *azure_complete_location(const char *path, struct error *err)
{
    struct slice container = location_bucket(path);
    if (memchr(container.data, '@', container.size))
        return mem_strdup(path);
    SCOPED(azure_account_free) struct azure_account account = {0};
    if (azure_account_load(&account, "", NULL, err) < 0)
        return NULL;
    return mem_printf(SCHEME "%.*s@%s%s", SLICE_ARGS(container), account.host,
                      container.data + container.size);
}
