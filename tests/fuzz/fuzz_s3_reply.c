/* Everything that S3 and the sources of credentials may answer. */
#include "store/http_headers.h"
#include "store/s3/credential_services.h"
#include "store/s3/profile.h"
#include "store/s3/reply.h"
#include "store/s3/s3.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const long statuses[] = {200, 301, 400, 403, 404, 409, 503};
    struct slice reply = {(const char *)data, size};
    struct error err;

    SCOPED(list_page_free) struct list_page page = {0};
    s3_list_page_parse(reply, &page, &err);

    SCOPED(credentials_free) struct credentials credentials = {0};
    credentials_parse(reply, "the fuzzer", &credentials, &err);

    SCOPED(remote_call_free) struct remote_call call = {.method = "GET", .path = "s3://bucket/key"};
    call.response.status = statuses[size % COUNT_OF(statuses)];
    buffer_add_slice(&call.response.body, reply);
    AUTO(free) char *region = NULL;
    s3_explain(&call, &(struct remote_attempt){.credentials = credentials, .region = "us-east-1"},
               &region, &err);

    const char *header = buffer_text(&call.response.body);
    AUTO(json_free) struct json *keys = json_new_object();
    aws_section_read(header, "profile", "p", keys);
    content_range_parse(header, &(struct content_range){0});
    http_date_parse(header, &(int64_t){0});
    http_url_split(header, &(struct http_url){0});
    return 0;
}
