/* Azure's Shared Key signature. */
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/digest.h"
#include "store/azure/azure.h"
#include "store/base64.h"
#include "store/libcurl.h"

static void add_standard_headers(struct buffer *text, const struct remote_attempt *attempt)
{
    static const char *const after_length[] = {
        "Content-MD5",   "Content-Type",        "Date", "If-Modified-Since", "If-Match",
        "If-None-Match", "If-Unmodified-Since", "Range"};
    buffer_add_text(text, "\n\n"); /* the content has no encoding and no language */
    if (attempt->http.body.size)
        buffer_add_int(text, (int64_t)attempt->http.body.size);
    buffer_add_char(text, '\n');
    for (size_t i = 0; i < COUNT_OF(after_length); i++) {
        const char *value = http_header(&attempt->headers, after_length[i]);
        buffer_printf(text, "%s\n", value ? value : "");
    }
}

/* Names are in lower case already, and none of ours is the start of another. */
static void add_own_headers(struct buffer *text, const struct strings *headers)
{
    SCOPED(strings_free) struct strings sorted = {0};
    strings_add_all(&sorted, headers);
    strings_sort(&sorted);
    for (size_t i = 0; i < sorted.count; i++) {
        const char *header = sorted.items[i];
        int name = (int)strcspn(header, ":");
        if (text_starts_with(header, "x-ms-"))
            buffer_printf(text, "%.*s:%s\n", name, header, header + name + strlen(": "));
    }
}

static void add_query(struct buffer *text, struct slice query)
{
    if (libcurl_load(&(struct error){0}) < 0)
        return; /* sending the request fails too, and says why */
    AUTO(free) char *whole = mem_printf("%.*s", SLICE_ARGS(query));
    SCOPED(strings_free) struct strings pairs = {0};
    strings_split(&pairs, whole, '&');
    strings_sort(&pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        const char *pair = pairs.items[i];
        int name = (int)strcspn(pair, "=");
        char *value = libcurl.curl_easy_unescape(NULL, pair + name + (pair[name] == '='), 0, NULL);
        buffer_printf(text, "\n%.*s:%s", name, pair, value ? value : "");
        libcurl.curl_free(value);
    }
}

void azure_sign(const char *account, const char *key, struct remote_attempt *attempt)
{
    struct http_url url = {0};
    http_url_split(attempt->url, &url);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_printf(&text, "%s\n", attempt->http.method);
    add_standard_headers(&text, attempt);
    add_own_headers(&text, &attempt->headers);
    buffer_printf(&text, "/%s%.*s", account, SLICE_ARGS(url.path));
    add_query(&text, url.query);

    SCOPED(buffer_free) struct buffer secret = {0};
    unsigned char mac[SHA256_BYTES] = {0};
    base64_decode(key, &secret);
    HMAC(EVP_sha256(), secret.data, (int)secret.size, (unsigned char *)text.data, text.size, mac,
         NULL);
    AUTO(free) char *signature = base64_encode((struct slice){(char *)mac, sizeof mac});
    strings_add_owned(&attempt->headers,
                      mem_printf("Authorization: SharedKey %s:%s", account, signature));
}
