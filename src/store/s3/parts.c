/* S3's multipart uploads. */
#include "store/remote/xml.h"
#include "store/s3/s3.h"

/* The id is a query: "uploadId=...". */
char *s3_begin_parts(struct remote_store *remote, const char *path, struct error *err)
{
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "put", .method = "POST", .path = path, .query = "uploads=", .creates = true};
    if (remote_call_run(remote, &call, err) < 0)
        return NULL;
    SCOPED(arena_free) struct arena arena = {0};
    const char *id = xml_text(xml_parse(&arena, buffer_slice(&call.response.body)), "UploadId");
    if (!id || !*id) {
        error_fill(err, EIO, "%s: the store gave no upload id", path);
        return NULL;
    }
    struct buffer query = {0};
    buffer_add_text(&query, "uploadId=");
    http_escape(&query, id, false);
    return buffer_take(&query);
}

char *s3_put_part(struct remote_store *remote, const char *path, const char *id,
                  const struct remote_part *part, struct error *err)
{
    AUTO(free) char *query = mem_printf("partNumber=%zu&%s", part->number, id);
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "put", .method = "PUT", .path = path, .query = query, .body = part->bytes};
    if (remote_call_run(remote, &call, err) < 0)
        return NULL;
    const char *etag = http_response_header(&call.response, "ETag");
    if (etag && !strpbrk(etag, "<&"))
        return mem_strdup(etag);
    error_fill(err, EIO, "%s: the store gave no ETag for a part", path);
    return NULL;
}

/* The reply may be an error although its status is 200. */
static bool has_no_late_error(const struct http_response *response)
{
    const struct buffer *body = &response->body;
    return response->status / 100 == 2 &&
           !(body->size && memmem(body->data, body->size, "<Error>", strlen("<Error>")));
}

int s3_join_parts(struct remote_store *remote, const char *path, const char *id,
                  const struct strings *etags, int64_t size, struct error *err)
{
    SCOPED(buffer_free) struct buffer body = {0};
    buffer_add_text(&body, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < etags->count; i++)
        buffer_printf(&body, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                      etags->items[i]);
    buffer_add_text(&body, "</CompleteMultipartUpload>");
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "put",
                               .method = "POST",
                               .path = path,
                               .query = id,
                               .body = buffer_slice(&body),
                               .succeeded = has_no_late_error};
    int result = remote_call_run(remote, &call, err);
    if (result == 0 && strstr(buffer_text(&call.response.body), "</CompleteMultipartUploadResult>"))
        return 0;
    if (result == 0)
        error_fill(err, EIO, "%s: the store did not confirm the upload", path);
    /* After a lost reply the upload is unknown to the store, because it is complete. */
    return (result == 0 || text_equal(call.code, "NoSuchUpload")) &&
                   remote_holds(remote, path, size)
               ? 0
               : -1;
}
