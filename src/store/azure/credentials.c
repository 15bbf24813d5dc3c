/* The sources of Azure credentials, in order. One that is not set up leaves them anonymous. */
#include <strings.h>

#include "base/clock.h"
#include "store/azure/account.h"
#include "store/base64.h"
#include "store/remote/token_service.h"

#define RESOURCE "https://storage.azure.com/"
#define USUAL_AUTHORITY "https://login.microsoftonline.com"
#define INSTANCE_HOST "http://169.254.169.254"

static const struct setting
    SIGNATURE = {{"adls.sas-token"}, {"AZURE_STORAGE_SAS_TOKEN"}, NULL},
    KEY = {{"adls.account-key", "adls.auth.shared-key.account.key"},
           {"AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT_KEY"},
           NULL},
    TENANT = {{"adls.tenant-id"}, {"AZURE_TENANT_ID", "AZURE_STORAGE_TENANT_ID"}, NULL},
    CLIENT = {{"adls.client-id"}, {"AZURE_CLIENT_ID", "AZURE_STORAGE_CLIENT_ID"}, NULL},
    SECRET = {{"adls.client-secret"}, {"AZURE_CLIENT_SECRET", "AZURE_STORAGE_CLIENT_SECRET"}, NULL},
    AUTHORITY = {{NULL}, {"AZURE_AUTHORITY_HOST"}, NULL};

struct search {
    const struct azure_account *account;
    const struct json *settings;
    struct credentials *out;
    const char *for_another; /* a setting that was passed over, as it is for another account */
};

static int use_signature(struct search *search, struct setting_value signature, struct error *err)
{
    const char *query = signature.text + (*signature.text == '?');
    if (!strstr(query, "sig=") || strpbrk(query, "?# \t\r\n"))
        return error_set(err, EACCES, "%s is not a shared access signature", signature.name);
    *search->out = (struct credentials){.signature = mem_strdup(query), .source = signature.name};
    return 0;
}

static int use_key(struct search *search, struct setting_value key, struct error *err)
{
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (!base64_decode(key.text, &bytes))
        return error_set(err, EACCES, "the account key in %s is not base64", key.name);
    *search->out = (struct credentials){.secret_key = mem_strdup(key.text), .source = key.name};
    return 0;
}

static int from_vended(struct search *search, struct error *err)
{
    const struct json *settings = search->settings;
    const char *name = search->account->name, *token = setting_text(settings, "adls.token");
    struct setting_value signature = {azure_account_setting(settings, "adls.sas-token", name),
                                      "adls.sas-token"};
    if (signature.text && use_signature(search, signature, err) < 0)
        return -1;
    if (signature.text)
        credentials_expire_at(
            search->out, azure_account_setting(settings, "adls.sas-token-expires-at-ms", name));
    else if (token)
        *search->out = (struct credentials){.token = mem_strdup(token), .source = "adls.token"};
    return 0;
}

static bool is_for_another(struct search *search, const char *account, const char *setting)
{
    if (!account || text_equal(account, search->account->name))
        return false;
    search->for_another = setting;
    return true;
}

static bool comes_from_catalog(const char *setting)
{
    return text_starts_with(setting, "adls.");
}

/* A signature, a key or a connection string: from the catalog, or else from the environment. */
static int from_shared_secret(struct search *search, bool catalog, struct error *err)
{
    const struct json *settings = catalog ? search->settings : NULL;
    struct setting_value named = azure_named_account(settings);
    struct setting_value signature = setting_find(&SIGNATURE, settings, NULL);
    struct setting_value key = setting_find(&KEY, settings, NULL);
    bool has_signature = signature.text && comes_from_catalog(signature.name) == catalog;
    bool has_key = key.text && comes_from_catalog(key.name) == catalog;
    if ((has_signature || has_key) && !is_for_another(search, named.text, named.name))
        return has_signature ? use_signature(search, signature, err) : use_key(search, key, err);

    SCOPED(arena_free) struct arena arena = {0};
    struct connection given;
    if (azure_find_connection(settings, search->account->name, &arena, &given, err) < 0)
        return -1;
    if ((!given.signature && !given.key) || comes_from_catalog(given.setting) != catalog ||
        is_for_another(search, given.account, given.setting))
        return 0;
    if (given.signature)
        return use_signature(search, (struct setting_value){given.signature, given.setting}, err);
    return use_key(search, (struct setting_value){given.key, given.setting}, err);
}

static int from_catalog_secret(struct search *search, struct error *err)
{
    return from_shared_secret(search, true, err);
}

static int from_environment_secret(struct search *search, struct error *err)
{
    return from_shared_secret(search, false, err);
}

/* A service principal with its secret, or a workload with a federated token. */
static int from_entra(struct search *search, struct error *err)
{
    struct setting_value secret = setting_find(&SECRET, search->settings, NULL);
    const char *token_file = environment_text("AZURE_FEDERATED_TOKEN_FILE");
    const char *tenant = setting_find(&TENANT, search->settings, NULL).text;
    const char *client = setting_find(&CLIENT, search->settings, NULL).text;
    if (!secret.text && !token_file)
        return 0;
    if (!tenant || !client || !text_is_made_of(tenant, LETTERS_AND_DIGITS ".-"))
        return error_set(err, EACCES, "%s needs a valid AZURE_TENANT_ID and AZURE_CLIENT_ID",
                         secret.text ? secret.name : "AZURE_FEDERATED_TOKEN_FILE");
    SCOPED(buffer_free) struct buffer form = {0};
    form_add(&form, "grant_type", "client_credentials");
    form_add(&form, "scope", RESOURCE ".default");
    form_add(&form, "client_id", client);
    form_add(&form, "client_secret", secret.text);
    if (!secret.text) {
        AUTO(free) char *assertion = token_file_read(token_file, err);
        if (!assertion)
            return -1;
        form_add(&form, "client_assertion_type",
                 "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
        form_add(&form, "client_assertion", assertion);
    }
    const char *authority = setting_find(&AUTHORITY, NULL, NULL).text;
    authority = authority ? authority : USUAL_AUTHORITY;
    AUTO(free)
    char *url = mem_printf("%s%s%s%s/oauth2/v2.0/token", strstr(authority, "://") ? "" : "https://",
                           authority, text_ends_with(authority, "/") ? "" : "/", tenant);
    return oauth_token_fetch(url, &form, search->account->ca_file, "Microsoft Entra ID",
                             search->out, err);
}

static int from_catalog_principal(struct search *search, struct error *err)
{
    return setting_text(search->settings, SECRET.keys[0]) ? from_entra(search, err) : 0;
}

static bool is_chosen(const char *credential)
{
    const char *chosen = environment_text("AZURE_TOKEN_CREDENTIALS");
    return chosen && !strcasecmp(chosen, credential);
}

/*
 * App Service and Container Apps name their agent. Unlike Azure's tools, this asks a machine's own
 * only when told to: elsewhere its address belongs to somebody else.
 */
static int from_managed_identity(struct search *search, struct error *err)
{
    const char *agent = environment_text("IDENTITY_ENDPOINT");
    const char *ticket = agent ? environment_text("IDENTITY_HEADER") : NULL;
    const char *host = environment_text("AZURE_POD_IDENTITY_AUTHORITY_HOST");
    if (!ticket && !is_chosen("ManagedIdentityCredential"))
        return 0;
    SCOPED(buffer_free) struct buffer query = {0};
    form_add(&query, "api-version", ticket ? "2019-08-01" : "2018-02-01");
    form_add(&query, "resource", RESOURCE);
    form_add(&query, "client_id", setting_find(&CLIENT, search->settings, NULL).text);
    AUTO(free)
    char *url = ticket ? mem_printf("%s?%s", agent, buffer_text(&query))
                       : mem_printf("%s/metadata/identity/oauth2/token?%s",
                                    host ? host : INSTANCE_HOST, buffer_text(&query));
    AUTO(free)
    char *header =
        ticket ? mem_printf("X-IDENTITY-HEADER: %s", ticket) : mem_strdup("Metadata: true");
    const char *service = "the managed identity";
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_agent_ask("GET", url, header, service, &response, err) < 0)
        return -1;
    return oauth_reply_parse(&response, service, search->out, err);
}

static int from_command_line_tool(struct search *search, struct error *err)
{
    const char *source = "az account get-access-token";
    if (!is_chosen("AzureCliCredential"))
        return 0;
    SCOPED(http_response_free) struct http_response output = {.status = 200};
    if (token_command_run("az account get-access-token --output json --resource " RESOURCE
                          " --query '{access_token:accessToken,expires_on:expires_on}'",
                          source, &output.body, err) < 0)
        return -1;
    return oauth_reply_parse(&output, source, search->out, err);
}

static int find(const void *account, const struct json *settings, struct credentials *out,
                struct error *err)
{
    static int (*const sources[])(struct search *, struct error *) = {
        from_vended, from_catalog_secret,    from_catalog_principal, from_environment_secret,
        from_entra,  from_command_line_tool, from_managed_identity,
    };
    struct search search = {account, settings, out, NULL};
    if (setting_is_true(setting_text(settings, "adls.anon")))
        return 0;
    for (size_t i = 0; i < COUNT_OF(sources) && !out->source; i++)
        if (sources[i](&search, err) < 0)
            return -1;
    if (!out->source && search.for_another)
        return error_set(err, EACCES, "%s is for another account than %s", search.for_another,
                         search.account->name);
    return 0;
}

struct keyring *azure_keyring_new(const struct azure_account *account,
                                  const struct store_options *options)
{
    return keyring_open("Azure", find, account, options);
}
