#include "catalog/rest/signer.h"

#include <strings.h>

#include "base/file.h"
#include "catalog/rest/rest.h"

#define USUAL_ENDPOINT "v1/aws/s3/sign"

static const struct setting URI = {{"signer.uri", "s3.signer.uri"}, {NULL}, NULL},
                            ENDPOINT = {{"signer.endpoint", "s3.signer.endpoint"}, {NULL}, NULL};

static bool is_encrypted(const char *url)
{
    return strncasecmp(url, "https:", strlen("https:")) == 0;
}

char *rest_signer_url(const struct rest_client *client, const struct strings *table,
                      const struct json *settings, struct error *err)
{
    const char *uri = setting_find(&URI, settings, NULL).text;
    const char *endpoint = setting_find(&ENDPOINT, settings, NULL).text;
    if (!uri && !endpoint && strings_contain(&client->endpoints, "POST " TABLE_ENDPOINT "/sign"))
        return rest_table_url(client, table, "/sign");
    struct http_url parts;
    endpoint = endpoint ? endpoint : USUAL_ENDPOINT;
    AUTO(free)
    char *url = http_url_split(endpoint, &parts)
                    ? mem_strdup(endpoint)
                    : path_join(uri ? uri : client->uri, endpoint + strspn(endpoint, "/"));
    /* The signer gets the catalog's token. */
    if (http_url_split(url, &parts) && !parts.has_user &&
        (is_encrypted(url) || !is_encrypted(client->uri)))
        return TAKE(url);
    error_fill(err, EINVAL,
               "s3.signer.uri must be a URL with no user, and https if the catalog's is");
    return NULL;
}

static struct json *describe(const char *region, const char *method, const char *url,
                             const struct strings *headers)
{
    struct json *request = json_new_object();
    json_set_string(request, "region", region);
    json_set_string(request, "method", method);
    json_set_string(request, "uri", url);
    struct json *lists = json_set(request, "headers", json_new_object());
    for (size_t i = 0; i < headers->count; i++) {
        AUTO(free) char *name = mem_strndup(headers->items[i], strcspn(headers->items[i], ":"));
        json_push(json_set(lists, name, json_new_array()),
                  json_new_string(http_header(headers, name)));
    }
    return request;
}

static int add_header(struct strings *headers, const struct json *list, struct error *err)
{
    SCOPED(strings_free) struct strings values = {0};
    JSON_EACH (value, list)
        if (json_string(value))
            strings_add(&values, json_string(value));
    if (!values.count || !text_is_made_of(json_key(list), LETTERS_AND_DIGITS "-_"))
        return error_set(err, EIO, "the catalog's signer gave a header that is not valid");
    AUTO(free) char *joined = strings_join(&values, ",");
    strings_add_owned(headers, mem_printf("%s: %s", json_key(list), joined));
    return 0;
}

int rest_signature_apply(const struct json *reply, char **url, struct strings *headers,
                         struct error *err)
{
    const char *signed_url = json_string(json_get(reply, "uri"));
    const struct json *lists = json_get(reply, "headers");
    if (!signed_url || json_kind(lists) != JSON_OBJECT)
        return error_set(err, EIO, "the catalog's signer gave no uri and headers");
    if (is_encrypted(*url) && !is_encrypted(signed_url))
        return error_set(err, EIO, "the catalog's signer gave a URL without https");
    SCOPED(strings_free) struct strings merged = {0};
    JSON_EACH (list, lists)
        if (add_header(&merged, list, err) < 0)
            return -1;
    /* A signer may leave out what it does not sign, and a condition must never be lost. */
    for (size_t i = 0; i < headers->count; i++) {
        AUTO(free) char *name = mem_strndup(headers->items[i], strcspn(headers->items[i], ":"));
        if (!http_header(&merged, name))
            strings_add(&merged, headers->items[i]);
    }
    struct strings unsigned_headers = *headers;
    *headers = merged;
    merged = unsigned_headers;
    mem_replace_text(url, signed_url);
    return 0;
}

int rest_sign(struct rest_client *client, const char *signer_url, const char *region,
              const char *method, char **url, struct strings *headers, struct error *err)
{
    AUTO(json_free) struct json *body = describe(region, method, *url, headers);
    struct rest_request request = {
        .method = "POST", .kind = "sign", .url = signer_url, .body = body};
    long status;
    AUTO(json_free) struct json *reply = rest_call(client, &request, &status, err);
    if (reply)
        return rest_signature_apply(reply, url, headers, err);
    /* A signer that is not there must not pass for an object that is not there. */
    if (err->code != EINTR && err->code != EACCES)
        err->code = EIO;
    return -1;
}
