#include "store/azure/account.h"

#include <strings.h>

#include "store/http.h"

#define USUAL_SUFFIX "core.windows.net"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-"

static const struct setting CONNECTION = {{"adls.connection-string"},
                                          {"AZURE_STORAGE_CONNECTION_STRING"},
                                          NULL},
                            NAME = {{"adls.account-name", "adls.auth.shared-key.account.name"},
                                    {"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_ACCOUNT_NAME"},
                                    NULL},
                            ENDPOINT = {{NULL}, {"AZURE_STORAGE_SERVICE_ENDPOINT"}, NULL};

/* A path chooses the host that gets the credentials, so it may choose only among Microsoft's. */
static const char *const known_suffixes[] = {USUAL_SUFFIX, "core.usgovcloudapi.net",
                                             "core.chinacloudapi.cn", "fabric.microsoft.com"};

static const char *copy_printed(struct arena *arena, char *text)
{
    const char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}

/* Turns the URL of the DFS API into that of the Blob API, and finds the account in it. */
static int take_endpoint(struct slice text, struct arena *arena, struct connection *out,
                         struct error *err)
{
    AUTO(free) char *url = mem_printf("%.*s", SLICE_ARGS(text));
    const char *dfs = strstr(url, ".dfs.");
    AUTO(free)
    char *blob = dfs ? mem_printf("%.*s.blob.%s", (int)(dfs - url), url, dfs + strlen(".dfs."))
                     : mem_strdup(url);
    struct http_url parts;
    if (setting_to_url((struct setting_value){blob, out->setting}, arena, &out->endpoint, err) < 0)
        return -1;
    if (out->account || !http_url_split(out->endpoint, &parts))
        return 0;
    const char *service = strstr(out->endpoint, ".blob.");
    if (parts.path.size > 1)
        out->account = arena_copy(arena, slice_after(parts.path, 1));
    else if (service)
        out->account =
            arena_copy(arena, (struct slice){parts.host.data, strcspn(parts.host.data, ".")});
    return 0;
}

static const char *field_of(const struct strings *fields, const char *name, struct arena *arena)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < fields->count; i++) {
        struct slice field = slice_trim(slice_of(fields->items[i]));
        if (field.size > length + 1 && !strncasecmp(field.data, name, length) &&
            field.data[length] == '=')
            return arena_copy(arena, slice_after(field, length + 1));
    }
    return NULL;
}

int connection_parse(struct setting_value value, struct arena *arena, struct connection *out,
                     struct error *err)
{
    *out = (struct connection){.setting = value.name};
    struct http_url url;
    if (!value.text)
        return 0;
    if (http_url_split(value.text, &url)) {
        out->signature = url.query.size ? arena_copy(arena, url.query) : NULL;
        return take_endpoint((struct slice){value.text, strcspn(value.text, "?")}, arena, out, err);
    }
    SCOPED(strings_free) struct strings fields = {0};
    strings_split(&fields, value.text, ';');
    out->account = field_of(&fields, "AccountName", arena);
    out->key = field_of(&fields, "AccountKey", arena);
    out->signature = field_of(&fields, "SharedAccessSignature", arena);
    out->suffix = field_of(&fields, "EndpointSuffix", arena);
    const char *endpoint = field_of(&fields, "BlobEndpoint", arena);
    if (endpoint)
        return take_endpoint(slice_of(endpoint), arena, out, err);
    if (!out->account)
        return error_set(err, EINVAL, "%s has neither AccountName nor BlobEndpoint", value.name);
    const char *scheme = field_of(&fields, "DefaultEndpointsProtocol", arena);
    AUTO(free)
    char *usual = mem_printf("%s://%s.blob.%s", scheme ? scheme : "https", out->account,
                             out->suffix ? out->suffix : USUAL_SUFFIX);
    return take_endpoint(slice_of(usual), arena, out, err);
}

const char *azure_account_setting(const struct json *settings, const char *key, const char *account)
{
    if (!account)
        return NULL;
    AUTO(free) char *start = mem_printf("%s.%s", key, account);
    JSON_EACH (member, settings) {
        const char *name = json_key(member);
        if (text_starts_with(name, start) && (!name[strlen(start)] || name[strlen(start)] == '.'))
            return setting_text(settings, name);
    }
    return NULL;
}

int azure_find_connection(const struct json *settings, const char *account, struct arena *arena,
                          struct connection *out, struct error *err)
{
    const char *key = CONNECTION.keys[0], *own = azure_account_setting(settings, key, account);
    if (connection_parse(own ? (struct setting_value){own, key}
                             : setting_find(&CONNECTION, settings, NULL),
                         arena, out, err) < 0)
        return -1;
    out->account = own ? account : out->account;
    return 0;
}

struct setting_value azure_named_account(const struct json *settings)
{
    return setting_find(&NAME, settings, NULL);
}

/* PyArrow's authority is a suffix if it starts with a dot; else the account is in the path. */
static struct setting_value endpoint_in_settings(struct azure_account *account,
                                                 const struct json *settings)
{
    const char *scheme = setting_text(settings, "adls.blob-storage-scheme");
    const char *host = setting_text(settings, "adls.account-host");
    const char *authority = setting_text(settings, "adls.blob-storage-authority");
    scheme = scheme ? scheme : "https";
    if (!host && !authority)
        return (struct setting_value){0};
    char *url = host                ? mem_printf("%s://%s", scheme, host)
                : *authority == '.' ? mem_printf("%s://%s%s", scheme, account->name, authority)
                                    : mem_printf("%s://%s/%s", scheme, authority, account->name);
    return (struct setting_value){copy_printed(&account->arena, url),
                                  host ? "adls.account-host" : "adls.blob-storage-authority"};
}

static int load_endpoint(struct azure_account *account, const struct connection *connection,
                         const struct json *settings, struct error *err)
{
    struct setting_value given = endpoint_in_settings(account, settings);
    if (!given.text && (!connection->account || text_equal(connection->account, account->name)))
        given = (struct setting_value){connection->endpoint, connection->setting};
    if (!given.text)
        given = setting_find(&ENDPOINT, NULL, NULL);
    if (given.text)
        return setting_to_url(given, &account->arena, &account->endpoint, err);
    const char *service = account->host + strlen(account->name);
    for (size_t i = 0; text_starts_with(service, ".dfs.") && i < COUNT_OF(known_suffixes); i++)
        if (text_equal(service + strlen(".dfs."), known_suffixes[i])) {
            account->endpoint =
                copy_printed(&account->arena,
                             mem_printf("https://%s.blob.%s", account->name, known_suffixes[i]));
            return 0;
        }
    return error_set(err, EINVAL,
                     "%s is not a host of Azure's; to reach it, set AZURE_STORAGE_SERVICE_ENDPOINT",
                     account->host);
}

int azure_account_load(struct azure_account *account, const char *host, const struct json *settings,
                       struct error *err)
{
    struct arena *arena = &account->arena;
    account->ca_file = setting_to_path(arena, environment_text("SSL_CERT_FILE"));
    account->name = *host ? arena_copy(arena, (struct slice){host, strcspn(host, ".")})
                          : arena_strdup(arena, azure_named_account(settings).text);
    struct connection connection;
    if (azure_find_connection(settings, account->name, arena, &connection, err) < 0)
        return -1;
    account->name = account->name ? account->name : connection.account;
    if (!account->name)
        return error_set(err, EINVAL,
                         "the path names no account: set AZURE_STORAGE_ACCOUNT, or write "
                         "abfss://container@account.dfs.core.windows.net");
    if (!text_is_made_of(account->name, NAME_LETTERS))
        return error_set(err, EINVAL, "the name of the Azure storage account is not valid");
    const char *suffix = connection.suffix ? connection.suffix : USUAL_SUFFIX;
    account->host = strchr(host, '.')
                        ? arena_strdup(arena, host)
                        : copy_printed(arena, mem_printf("%s.dfs.%s", account->name, suffix));
    return load_endpoint(account, &connection, settings, err);
}

void azure_account_free(struct azure_account *account)
{
    arena_free(&account->arena);
}
