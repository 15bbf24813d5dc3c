/* Turns each type of Google credentials file into a token. No message quotes the file. */
#include <inttypes.h>
#include <openssl/pem.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/moment.h"
#include "store/base64.h"
#include "store/gcs/credentials.h"
#include "store/remote/setting.h"
#include "store/remote/token_service.h"

#define TOKEN_URL "https://oauth2.googleapis.com/token"
#define IAM_SCOPE "https://www.googleapis.com/auth/cloud-platform"
#define ASSERTION_SECONDS 3600

static const char *need(const struct json *file, const char *key, struct error *err)
{
    const char *text = setting_text(file, key);
    if (!text)
        error_fill(err, EACCES, "it has no %s", key);
    return text;
}

static const char *token_url(const struct json *file)
{
    const char *url = setting_text(file, "token_uri");
    return url ? url : TOKEN_URL;
}

/* With an empty passphrase, so that OpenSSL never asks the terminal for one. */
static bool sign_rs256(const char *pem, struct slice text, struct buffer *signature)
{
    BIO *input = BIO_new_mem_buf(pem, -1);
    EVP_PKEY *key = input ? PEM_read_bio_PrivateKey(input, NULL, NULL, "") : NULL;
    EVP_MD_CTX *digest = EVP_MD_CTX_new();
    size_t size = key ? (size_t)EVP_PKEY_size(key) : 0;
    bool done = key && digest && EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, key) == 1 &&
                EVP_DigestSign(digest, (unsigned char *)buffer_reserve(signature, size), &size,
                               (const unsigned char *)text.data, text.size) == 1;
    signature->size += done ? size : 0;
    EVP_MD_CTX_free(digest);
    EVP_PKEY_free(key);
    BIO_free(input);
    return done;
}

static char *encode_json(const struct json *json)
{
    AUTO(free) char *text = json_to_text(json);
    return base64_encode_for_url(slice_of(text));
}

/* A signed JSON Web Token that asks for the scopes. */
static char *make_assertion(const struct json *file, const char *scopes, struct error *err)
{
    const char *email = need(file, "client_email", err), *pem = need(file, "private_key", err);
    const char *key_id = setting_text(file, "private_key_id");
    if (!email || !pem)
        return NULL;
    AUTO(json_free) struct json *head = json_new_object();
    json_set_string(head, "alg", "RS256");
    json_set_string(head, "typ", "JWT");
    if (key_id)
        json_set_string(head, "kid", key_id);
    AUTO(json_free) struct json *claims = json_new_object();
    int64_t now = clock_now_ms() / SECOND_MS;
    json_set_string(claims, "iss", email);
    json_set_string(claims, "scope", scopes);
    json_set_string(claims, "aud", TOKEN_URL);
    json_set_int(claims, "iat", now);
    json_set_int(claims, "exp", now + ASSERTION_SECONDS);

    AUTO(free) char *head_text = encode_json(head);
    AUTO(free) char *claims_text = encode_json(claims);
    AUTO(free) char *signed_part = mem_printf("%s.%s", head_text, claims_text);
    SCOPED(buffer_free) struct buffer signature = {0};
    if (!sign_rs256(pem, slice_of(signed_part), &signature)) {
        error_fill(err, EACCES, "its private_key is not a key in PEM form");
        return NULL;
    }
    AUTO(free) char *signature_text = base64_encode_for_url(buffer_slice(&signature));
    return mem_printf("%s.%s", signed_part, signature_text);
}

static int from_service_account(const struct google_config *config, const struct json *file,
                                struct credentials *out, struct error *err)
{
    AUTO(free) char *assertion = make_assertion(file, config->scopes, err);
    if (!assertion)
        return -1;
    SCOPED(buffer_free) struct buffer form = {0};
    form_add(&form, "grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
    form_add(&form, "assertion", assertion);
    return oauth_token_fetch(token_url(file), &form, config->ca_file, "Google's OAuth2 server", out,
                             err);
}

static int from_user(const struct google_config *config, const struct json *file,
                     struct credentials *out, struct error *err)
{
    static const char *const fields[] = {"client_id", "client_secret", "refresh_token"};
    SCOPED(buffer_free) struct buffer form = {0};
    form_add(&form, "grant_type", "refresh_token");
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const char *value = need(file, fields[i], err);
        if (!value)
            return -1;
        form_add(&form, fields[i], value);
    }
    return oauth_token_fetch(token_url(file), &form, config->ca_file, "Google's OAuth2 server", out,
                             err);
}

static char *fetch_subject_token(const struct google_config *config, const struct json *source,
                                 struct error *err)
{
    SCOPED(strings_free) struct strings headers = {0};
    JSON_EACH (header, json_get(source, "headers"))
        if (json_key(header) && json_string(header))
            strings_add_owned(&headers,
                              mem_printf("%s: %s", json_key(header), json_string(header)));
    struct http_request request = {.method = "GET",
                                   .url = setting_text(source, "url"),
                                   .headers = &headers,
                                   .ca_file = config->ca_file};
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_service_ask(request, "its credential_source", &response, err) < 0)
        return NULL;
    if (response.status == 200)
        return mem_printf("%.*s", SLICE_ARGS(slice_trim(buffer_slice(&response.body))));
    error_fill(err, EACCES, "its credential_source gave no token (HTTP %ld)", response.status);
    return NULL;
}

/* What another identity provider says of this workload. */
static char *subject_token(const struct google_config *config, const struct json *source,
                           struct error *err)
{
    const char *path = setting_text(source, "file");
    if (json_get(source, "environment_id") || (!path && !setting_text(source, "url"))) {
        error_fill(err, EACCES, "its credential_source must be a file or a URL");
        return NULL;
    }
    AUTO(free)
    char *text = path ? token_file_read(path, err) : fetch_subject_token(config, source, err);
    const struct json *format = json_get(source, "format");
    if (!text || !text_equal(setting_text(format, "type"), "json"))
        return TAKE(text);
    AUTO(json_free) struct json *document = json_parse(slice_of(text), err);
    const char *field = setting_text(format, "subject_token_field_name");
    const char *token = field ? setting_text(document, field) : NULL;
    if (!token)
        error_fill(err, EACCES, "its credential_source gave no JSON with subject_token_field_name");
    return token ? mem_strdup(token) : NULL;
}

static int from_federation(const struct google_config *config, const struct json *file,
                           struct credentials *out, struct error *err)
{
    const char *audience = need(file, "audience", err), *url = need(file, "token_url", err);
    const char *type = need(file, "subject_token_type", err);
    if (!audience || !url || !type)
        return -1;
    AUTO(free) char *token = subject_token(config, json_get(file, "credential_source"), err);
    if (!token)
        return -1;
    SCOPED(buffer_free) struct buffer form = {0};
    form_add(&form, "grant_type", "urn:ietf:params:oauth:grant-type:token-exchange");
    form_add(&form, "requested_token_type", "urn:ietf:params:oauth:token-type:access_token");
    form_add(&form, "audience", audience);
    form_add(&form, "scope", config->scopes);
    form_add(&form, "subject_token_type", type);
    form_add(&form, "subject_token", token);
    return oauth_token_fetch(url, &form, config->ca_file, "Google's STS", out, err);
}

int google_impersonation_parse(const struct http_response *response, struct credentials *out,
                               struct error *err)
{
    AUTO(json_free) struct json *reply = json_parse(buffer_slice(&response->body), err);
    const char *token = setting_text(reply, "accessToken");
    const char *expiry = setting_text(reply, "expireTime");
    if (response->status != 200 || !token || !expiry ||
        time_parse(slice_of(expiry), 0, &out->expires_ms, err) < 0)
        return error_set(err, response->status >= 500 ? EIO : EACCES,
                         "its service_account_impersonation_url gave no token (HTTP %ld)",
                         response->status);
    mem_replace_text(&out->token, token);
    out->source = "the impersonated service account";
    return 0;
}

/* Replaces `credentials` with those of the service account that the URL names. */
static int impersonate(const struct google_config *config, const struct json *file, const char *url,
                       struct credentials *credentials, struct error *err)
{
    AUTO(json_free) struct json *body = json_new_object();
    struct json *scope_list = json_set(body, "scope", json_new_array());
    SCOPED(strings_free) struct strings scopes = {0};
    strings_split(&scopes, config->scopes, ' ');
    for (size_t i = 0; i < scopes.count; i++)
        json_push(scope_list, json_new_string(scopes.items[i]));
    if (json_count(json_get(file, "delegates")))
        json_set(body, "delegates", json_copy(json_get(file, "delegates")));
    AUTO(free) char *text = json_to_text(body);
    SCOPED(strings_free) struct strings headers = {0};
    strings_add(&headers, "Content-Type: application/json");
    credentials_add_bearer(credentials, &headers);
    struct http_request request = {.method = "POST",
                                   .url = url,
                                   .headers = &headers,
                                   .body = slice_of(text),
                                   .ca_file = config->ca_file};
    SCOPED(http_response_free) struct http_response response = {0};
    if (token_service_ask(request, "Google's IAM", &response, err) < 0)
        return -1;
    return google_impersonation_parse(&response, credentials, err);
}

static int from_identity(const struct google_config *config, const struct json *file,
                         struct credentials *out, struct error *err)
{
    const char *type = setting_text(file, "type");
    if (text_equal(type, "service_account"))
        return from_service_account(config, file, out, err);
    if (text_equal(type, "authorized_user"))
        return from_user(config, file, out, err);
    if (text_equal(type, "external_account"))
        return from_federation(config, file, out, err);
    return error_set(err, EACCES,
                     "it is not JSON with the type service_account, authorized_user, "
                     "external_account or impersonated_service_account");
}

static int from_document(const struct google_config *config, const struct json *file,
                         struct credentials *out, struct error *err)
{
    const char *url = setting_text(file, "service_account_impersonation_url");
    if (!url)
        return from_identity(config, file, out, err);
    const struct json *source = json_get(file, "source_credentials");
    struct google_config for_iam = *config;
    for_iam.scopes = IAM_SCOPE;
    if (from_identity(&for_iam, source ? source : file, out, err) < 0)
        return -1;
    return impersonate(config, file, url, out, err);
}

int google_credentials_from_file(const struct google_config *config, struct credentials *out,
                                 struct error *err)
{
    /* The variable is sometimes given the content by mistake. */
    if (strchr(config->file, '{'))
        return error_set(err, EACCES, "GOOGLE_APPLICATION_CREDENTIALS must be the name of a file");
    SCOPED(buffer_free) struct buffer text = {0};
    if (file_read_all(config->file, MIB, &text, err) < 0)
        return error_wrap(err, "the Google credentials file");
    AUTO(json_free) struct json *file = json_parse(buffer_slice(&text), err);
    if (from_document(config, file, out, err) < 0)
        return error_wrap(err, "the Google credentials file %s", config->file);
    return 0;
}
