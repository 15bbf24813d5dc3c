#include "store/sigv4.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <time.h>

#include "base/digest.h"

/* Orders "name<separator>value" items by name, then by value. */
static int compare_pairs(const void *left, const void *right, void *separator)
{
    const char *a = *(char *const *)left, *b = *(char *const *)right;
    int order = slice_compare((struct slice){a, strcspn(a, separator)},
                              (struct slice){b, strcspn(b, separator)});
    return order ? order : strcmp(a, b);
}

static void sort_pairs(struct strings *pairs, const char *separator)
{
    if (pairs->count)
        qsort_r(pairs->items, pairs->count, sizeof(char *), compare_pairs, (void *)separator);
}

/* Every service but S3 signs the path encoded a second time. */
static void add_path(struct buffer *out, struct slice path, const char *service)
{
    AUTO(free) char *text = path.size ? mem_strndup(path.data, path.size) : mem_strdup("/");
    if (text_equal(service, "s3"))
        buffer_add_text(out, text);
    else
        http_escape(out, text, true);
    buffer_add_char(out, '\n');
}

static void add_query(struct buffer *out, struct slice query)
{
    AUTO(free) char *text = mem_printf("%.*s", SLICE_ARGS(query));
    SCOPED(strings_free) struct strings pairs = {0};
    strings_split(&pairs, text, '&');
    sort_pairs(&pairs, "=");
    for (size_t i = 0; i < pairs.count; i++)
        buffer_printf(out, "%s%s%s", i ? "&" : "", pairs.items[i],
                      strchr(pairs.items[i], '=') ? "" : "=");
    buffer_add_char(out, '\n');
}

static void add_headers(struct buffer *out, const struct strings *headers, struct buffer *names)
{
    SCOPED(strings_free) struct strings lines = {0};
    for (size_t i = 0; i < headers->count; i++) {
        const char *header = headers->items[i];
        size_t length = strcspn(header, ":");
        struct slice value = slice_trim(slice_of(header + length + (header[length] == ':')));
        char *line = mem_printf("%.*s:%.*s", (int)length, header, SLICE_ARGS(value));
        for (size_t at = 0; at < length; at++)
            line[at] = (char)tolower((unsigned char)line[at]);
        strings_add_owned(&lines, line);
    }
    sort_pairs(&lines, ":");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.items[i];
        buffer_printf(out, "%s\n", line);
        buffer_printf(names, "%s%.*s", i ? ";" : "", (int)strcspn(line, ":"), line);
    }
    buffer_printf(out, "\n%s\n", buffer_text(names));
}

/* Each text is signed with the result of the one before, starting from the secret. */
static void add_signature(struct buffer *out, const char *secret, const char *const *texts,
                          size_t count)
{
    SCOPED(buffer_free) struct buffer key = {0};
    buffer_printf(&key, "AWS4%s", secret);
    for (size_t i = 0; i < count; i++) {
        unsigned char mac[SHA256_BYTES] = {0};
        HMAC(EVP_sha256(), key.data, (int)key.size, (const unsigned char *)texts[i],
             strlen(texts[i]), mac, NULL);
        key.size = 0;
        buffer_add(&key, mac, sizeof mac);
    }
    buffer_add_hex(out, buffer_slice(&key));
}

void sigv4_sign(const struct http_request *request, const struct http_url *url, int64_t now_ms,
                struct strings *headers)
{
    SCOPED(strings_free) struct strings provider = {0};
    strings_split(&provider, request->sigv4, ':');
    const char *region = provider.count > 2 ? provider.items[2] : "";
    const char *service = provider.count > 3 ? provider.items[3] : "";

    struct tm utc;
    char stamp[32], day[16];
    gmtime_r(&(time_t){now_ms / 1000}, &utc);
    strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", &utc);
    strftime(day, sizeof day, "%Y%m%d", &utc);
    struct sha256_text payload = sha256_of(request->body);
    strings_add_owned(headers, mem_printf("Host: %.*s", SLICE_ARGS(url->host)));
    strings_add_owned(headers, mem_printf("x-amz-date: %s", stamp));
    strings_add_owned(headers, mem_printf("x-amz-content-sha256: %s", payload.text));

    SCOPED(buffer_free) struct buffer canonical = {0};
    SCOPED(buffer_free) struct buffer names = {0};
    buffer_printf(&canonical, "%s\n", request->method);
    add_path(&canonical, url->path, service);
    add_query(&canonical, url->query);
    add_headers(&canonical, headers, &names);
    buffer_add_text(&canonical, payload.text);

    AUTO(free) char *scope = mem_printf("%s/%s/%s/aws4_request", day, region, service);
    AUTO(free)
    char *summary = mem_printf("AWS4-HMAC-SHA256\n%s\n%s\n%s", stamp, scope,
                               sha256_of(buffer_slice(&canonical)).text);
    const char *texts[] = {day, region, service, "aws4_request", summary};
    struct buffer line = {0};
    buffer_printf(&line,
                  "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=",
                  request->access_key, scope, buffer_text(&names));
    add_signature(&line, request->secret_key, texts, COUNT_OF(texts));
    strings_add_owned(headers, buffer_take(&line));
}
