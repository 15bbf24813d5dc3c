#include "catalog/rest/auth.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "model/metadata.h"
#include "store/base64.h"
#include "store/gcs/credentials.h"
#include "store/remote/token_service.h"
#include "store/retry.h"

#define TOKEN_ATTEMPTS 4
#define EARLIEST_RENEWAL_MS ((int64_t)60 * 1000) /* before a token expires */
#define LONGEST_LIFE_SECONDS ((int64_t)365 * 24 * 3600)

struct rest_auth {
    struct strings secrets;
    char *ca_file;
    /* For OAuth2; `token_url` is NULL without it. */
    char *token_url, *token_form, *token_header;
    /* For SigV4; `sigv4` is NULL without it. */
    char *sigv4;
    struct s3_config aws;
    struct keyring *keyring;
    /* For Google; `google_keyring` is NULL without it. */
    struct arena arena;
    struct google_config google;
    struct keyring *google_keyring;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t renewed;
    char *authorization; /* the header's value, or NULL */
    int64_t renew_ms, expires_ms;
    bool renewing;
};

static char *basic_authorization(const char *user, const char *password)
{
    AUTO(free) char *pair = mem_printf("%s:%s", user, password);
    AUTO(free) char *encoded = base64_encode(slice_of(pair));
    return mem_printf("Basic %s", encoded);
}

/* PyIceberg spells these with underscores, which its variables turn into hyphens. */
static const char *oauth2_setting(const struct settings *settings, const char *first,
                                  const char *second)
{
    AUTO(free) char *in_file = mem_printf("auth.oauth2.%s_%s", first, second);
    AUTO(free) char *in_variable = mem_printf("auth.oauth2.%s-%s", first, second);
    const char *value = settings_get(settings, in_variable);
    return value ? value : settings_get(settings, in_file);
}

static int use_oauth2_section(struct rest_auth *auth, const struct settings *settings,
                              struct buffer *form, struct error *err)
{
    const char *id = oauth2_setting(settings, "client", "id");
    const char *secret = oauth2_setting(settings, "client", "secret");
    const char *url = oauth2_setting(settings, "token", "url");
    if (!id || !secret || !url)
        return error_set(err, EINVAL, "auth.oauth2 needs client_id, client_secret and token_url");
    AUTO(free) char *basic = basic_authorization(id, secret);
    strings_add(&auth->secrets, basic + strlen("Basic "));
    auth->token_header = mem_printf("Authorization: %s", basic);
    auth->token_url = mem_strdup(url);
    form_add(form, "scope", settings_get(settings, "auth.oauth2.scope"));
    return 0;
}

static void use_credential(struct rest_auth *auth, const struct settings *settings, const char *uri,
                           struct buffer *form)
{
    const char *credential = settings_get(settings, "credential");
    const char *colon = strchr(credential, ':'), *secret = colon ? colon + 1 : credential;
    const char *url = settings_get(settings, "oauth2-server-uri");
    const char *scope = settings_get(settings, "scope");
    AUTO(free) char *id = colon ? mem_strndup(credential, (size_t)(colon - credential)) : NULL;
    auth->token_url = url ? mem_strdup(url) : mem_printf("%s/v1/oauth/tokens", uri);
    form_add(form, "client_id", id);
    size_t field_start = form->size + strlen("&client_secret=");
    form_add(form, "client_secret", secret);
    strings_add(&auth->secrets, secret);
    strings_add(&auth->secrets, buffer_text(form) + field_start);
    form_add(form, "scope", scope ? scope : "catalog");
    form_add(form, "audience", settings_get(settings, "audience"));
    form_add(form, "resource", settings_get(settings, "resource"));
}

/* By PyIceberg's names, or by Java's. */
static void use_google(struct rest_auth *auth, const struct settings *settings)
{
    static const struct setting file = {.keys = {"auth.google.credentials-path",
                                                 "auth.google.credentials_path",
                                                 "gcp.auth.credentials-path"}};
    static const struct setting scopes = {.keys = {"auth.google.scopes", "gcp.auth.scopes"}};
    const char *given = setting_find(&scopes, settings->values, NULL).text;
    SCOPED(strings_free) struct strings list = {0};
    strings_split(&list, given ? given : "", ',');
    AUTO(free) char *spaced = list.count ? strings_join(&list, " ") : NULL;
    google_config_load(&auth->google, &auth->arena,
                       setting_find(&file, settings->values, NULL).text, spaced);
    auth->google_keyring = google_keyring_new(&auth->google, &(struct store_options){0});
}

static int choose_method(struct rest_auth *auth, const struct settings *settings, const char *uri,
                         struct error *err)
{
    const char *type = settings_get(settings, "auth.type"),
               *token = settings_get(settings, "token");
    SCOPED(buffer_free) struct buffer form = {0};
    buffer_add_text(&form, "grant_type=client_credentials");
    if (!type || text_equal(type, "legacyoauth2")) {
        if (token)
            auth->authorization = mem_printf("Bearer %s", token);
        if (settings_get(settings, "credential"))
            use_credential(auth, settings, uri, &form);
    } else if (text_equal(type, "basic")) {
        const char *user = settings_get(settings, "auth.basic.username");
        const char *password = settings_get(settings, "auth.basic.password");
        if (!user || !password)
            return error_set(err, EINVAL, "auth.basic needs a username and a password");
        auth->authorization = basic_authorization(user, password);
    } else if (text_equal(type, "oauth2")) {
        if (use_oauth2_section(auth, settings, &form, err) < 0)
            return -1;
    } else if (text_equal(type, "google")) {
        use_google(auth, settings);
    } else if (!text_equal(type, "noop")) {
        return error_set(err, ENOTSUP,
                         "auth.type %s is not supported: use oauth2, basic, google or noop", type);
    }
    auth->token_form = buffer_take(&form);
    return 0;
}

static bool is_secret_key(const char *key)
{
    static const char *const endings[] = {"token",      "secret",        "password", "credential",
                                          "access-key", "authorization", "api-key"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(key, endings[i]))
            return true;
    return false;
}

int rest_auth_configure_signing(struct rest_auth *auth, const struct settings *settings,
                                struct error *err)
{
    if (auth->sigv4 || !properties_bool(settings->values, "rest.sigv4-enabled", false))
        return 0;
    /* The `s3.` keys are for the tables' files. */
    AUTO(json_free) struct json *client_settings = json_new_object();
    JSON_EACH (setting, settings->values)
        if (text_starts_with(json_key(setting), "client."))
            json_set(client_settings, json_key(setting), json_copy(setting));
    if (s3_config_load(&auth->aws, client_settings, err) < 0)
        return -1;
    const char *region = settings_get(settings, "rest.signing-region");
    const char *service = settings_get(settings, "rest.signing-name");
    auth->sigv4 = mem_printf("aws:amz:%s:%s", region ? region : s3_config_region(&auth->aws),
                             service ? service : "execute-api");
    auth->keyring = keyring_new(&auth->aws, &(struct store_options){.settings = client_settings});
    return 0;
}

struct rest_auth *rest_auth_new(const struct settings *settings, const char *uri, struct error *err)
{
    struct rest_auth *auth = NEW(struct rest_auth);
    pthread_mutex_init(&auth->lock, NULL);
    pthread_cond_init(&auth->renewed, NULL);
    auth->renew_ms = auth->expires_ms = INT64_MAX;
    if (settings_get(settings, "ssl.cabundle"))
        auth->ca_file = mem_strdup(settings_get(settings, "ssl.cabundle"));
    JSON_EACH (setting, settings->values)
        if (is_secret_key(json_key(setting)))
            strings_add(&auth->secrets, json_string(setting));
    if (choose_method(auth, settings, uri, err) == 0 &&
        rest_auth_configure_signing(auth, settings, err) == 0)
        return auth;
    rest_auth_free(auth);
    return NULL;
}

void rest_auth_free(struct rest_auth *auth)
{
    if (!auth)
        return;
    keyring_free(auth->keyring);
    keyring_free(auth->google_keyring);
    arena_free(&auth->arena);
    s3_config_free(&auth->aws);
    strings_free(&auth->secrets);
    free(auth->ca_file);
    free(auth->token_url);
    free(auth->token_form);
    free(auth->token_header);
    free(auth->sigv4);
    free(auth->authorization);
    pthread_cond_destroy(&auth->renewed);
    pthread_mutex_destroy(&auth->lock);
    free(auth);
}

bool rest_auth_is_anonymous(const struct rest_auth *auth)
{
    return !auth->token_url && !auth->sigv4 && !auth->authorization;
}

const char *rest_auth_censor(struct rest_auth *auth, const char *words)
{
    /* Tokens that were replaced are no longer known, but an echo of one names its scheme. */
    bool tells = strstr(words, "Bearer ") || strcasestr(words, "x-amz-security-token");
    for (size_t i = 0; i < auth->secrets.count; i++)
        tells |= *auth->secrets.items[i] && strstr(words, auth->secrets.items[i]);
    HOLD(&auth->lock);
    tells |= auth->authorization && strstr(words, strchr(auth->authorization, ' ') + 1);
    return tells ? "(its reply is not shown, as it holds a secret)" : words;
}

static int ask_token_server(struct rest_auth *auth, struct http_response *response,
                            struct error *err)
{
    SCOPED(strings_free) struct strings headers = {0};
    strings_add(&headers, "Content-Type: application/x-www-form-urlencoded");
    if (auth->token_header)
        strings_add(&headers, auth->token_header);
    struct http_request request = {.method = "POST",
                                   .url = auth->token_url,
                                   .headers = &headers,
                                   .body = slice_of(auth->token_form),
                                   .ca_file = auth->ca_file,
                                   .body_limit = MIB};
    int64_t deadline_ms = clock_monotonic_ms() + retry_patience_ms();
    for (int failures = 0, waits = 0;;) {
        metrics_add("bergfs_catalog_requests_total{kind=\"token\"}", 1);
        int result = http_send(&request, response, err);
        bool may_pass =
            result < 0 ? err->code == EIO && !response->hopeless : response->status >= 500;
        if (result == 0 && response->status == 429) {
            int waited = retry_wait_out(response, ++waits, deadline_ms, err);
            if (waited <= 0)
                return waited;
        } else if (!may_pass || ++failures == TOKEN_ATTEMPTS) {
            return result < 0 ? error_wrap(err, "cannot get an OAuth2 token") : 0;
        } else if (cancel_backoff(failures, 50, 1000, err) < 0) {
            return -1;
        }
        http_response_free(response);
        *response = (struct http_response){0};
    }
}

/* Gives the header's value. `life_ms` is left alone for a token that does not expire. */
static char *fetch_token(struct rest_auth *auth, int64_t *life_ms, struct error *err)
{
    SCOPED(http_response_free) struct http_response response = {0};
    if (ask_token_server(auth, &response, err) < 0)
        return NULL;
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&response.body), err);
    const char *token = json_string(json_get(reply, "access_token"));
    if (response.status != 200 || !token || !*token) {
        const char *why = json_string(json_get(reply, "error_description"));
        why = why ? why : json_string(json_get(reply, "error"));
        error_fill(err, response.status >= 500 || response.status == 429 ? EIO : EACCES,
                   "the OAuth2 server gave no token for the client credentials (HTTP %ld): %s",
                   response.status, rest_auth_censor(auth, why ? why : "it gave no reason"));
        return NULL;
    }
    int64_t seconds = properties_int(reply, "expires_in", 0);
    json_int64(json_get(reply, "expires_in"), &seconds);
    if (seconds > 0)
        *life_ms = MIN(seconds, LONGEST_LIFE_SECONDS) * 1000;
    return mem_printf("Bearer %s", token);
}

static bool token_is_usable(const struct rest_auth *auth)
{
    return auth->authorization && clock_now_ms() < auth->expires_ms;
}

/* The lock is held before and after, but not meanwhile. */
static int renew_token(struct rest_auth *auth, struct error *err)
{
    int64_t asked_ms = clock_now_ms(), life_ms = LONGEST_LIFE_SECONDS * 1000;
    auth->renewing = true;
    pthread_mutex_unlock(&auth->lock);
    char *fresh = fetch_token(auth, &life_ms, err);
    pthread_mutex_lock(&auth->lock);
    auth->renewing = false;
    pthread_cond_broadcast(&auth->renewed);
    if (fresh) {
        free(auth->authorization);
        auth->authorization = fresh;
        auth->expires_ms = asked_ms + life_ms;
    } else if (err->code == EINTR || !token_is_usable(auth)) {
        return -1;
    } else {
        log_warning("the catalog's token expires soon: %s", err->message);
    }
    auth->renew_ms =
        auth->expires_ms - MIN((auth->expires_ms - clock_now_ms()) / 2, EARLIEST_RENEWAL_MS);
    return 0;
}

static int take_google_token(struct rest_auth *auth, struct error *err)
{
    SCOPED(credentials_free) struct credentials credentials = {0};
    if (keyring_get(auth->google_keyring, &credentials, err) < 0)
        return -1;
    if (!credentials.token)
        return error_set(err, EACCES,
                         "auth.type google finds no credentials: set "
                         "GOOGLE_APPLICATION_CREDENTIALS, or on Google Cloud GCE_METADATA_HOST");
    HOLD(&auth->lock);
    free(auth->authorization);
    auth->authorization = mem_printf("Bearer %s", credentials.token);
    return 0;
}

static int get_authorization(struct rest_auth *auth, char **out, struct error *err)
{
    if (auth->google_keyring && take_google_token(auth, err) < 0)
        return -1;
    HOLD(&auth->lock);
    while (auth->renewing && !token_is_usable(auth))
        if (!lock_wait_ms(&auth->renewed, &auth->lock, CANCEL_POLL_MS) && cancel_check(err) < 0)
            return -1;
    bool due = !token_is_usable(auth) || clock_now_ms() >= auth->renew_ms;
    if (auth->token_url && due && !auth->renewing && renew_token(auth, err) < 0)
        return -1;
    *out = auth->authorization ? mem_strdup(auth->authorization) : NULL;
    return 0;
}

int rest_auth_apply(struct rest_auth *auth, struct rest_proof *proof, struct http_request *request,
                    struct strings *headers, struct error *err)
{
    request->ca_file = auth->ca_file;
    if (get_authorization(auth, &proof->authorization, err) < 0)
        return -1;
    if (proof->authorization && strpbrk(proof->authorization, "\r\n"))
        return error_set(err, EINVAL, "the catalog's token holds a line break");
    if (proof->authorization)
        strings_add_owned(headers, mem_printf("%sAuthorization: %s", auth->sigv4 ? "Original-" : "",
                                              proof->authorization));
    if (!auth->sigv4)
        return 0;
    if (keyring_get(auth->keyring, &proof->keys, err) < 0)
        return -1;
    credentials_apply(&proof->keys, auth->sigv4, request, headers);
    return 0;
}

bool rest_auth_reject(struct rest_auth *auth, const struct rest_proof *proof)
{
    if (auth->keyring)
        keyring_reject(auth->keyring, &proof->keys);
    if (auth->google_keyring && proof->authorization)
        keyring_reject(auth->google_keyring,
                       &(struct credentials){.token = proof->authorization + strlen("Bearer ")});
    HOLD(&auth->lock);
    if (auth->token_url && text_equal(auth->authorization, proof->authorization))
        auth->expires_ms = 0;
    return auth->token_url || auth->keyring || auth->google_keyring;
}

void rest_proof_free(struct rest_proof *proof)
{
    free(proof->authorization);
    credentials_free(&proof->keys);
}
