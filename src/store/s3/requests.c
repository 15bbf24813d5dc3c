/* The single requests that store/remote builds reads and uploads from. */
#include <inttypes.h>

#include "base/limits.h"
#include "store/s3/reply.h"
#include "store/s3/s3.h"

#define LARGEST_OBJECT (1024 * 1024 * GIB)

static struct object_version version_of(const struct http_response *response, int64_t size)
{
    struct object_version version = {.size = size};
    const char *etag = http_response_header(response, "ETag");
    if (etag && strlen(etag) < sizeof version.etag)
        memcpy(version.etag, etag, strlen(etag) + 1);
    return version;
}

/* The object's size, if the reply holds just the bytes that were asked for; else -1. */
static int64_t size_in_reply(const struct http_response *response, int64_t start, int64_t end)
{
    struct content_range range;
    int64_t received = (int64_t)response->body.size;
    if (response->status == 200)
        return !start && received <= end ? received : -1;
    if (!content_range_parse(http_response_header(response, "Content-Range"), &range) ||
        range.first != start || range.last + 1 != MIN(end, range.total) ||
        received != range.last + 1 - start || range.total > LARGEST_OBJECT)
        return -1;
    return range.total;
}

/* `etag` is the one to insist on, or "". */
static int get_range(struct s3_store *s3, struct s3_call *call, int64_t start, int64_t end,
                     const char *etag, int64_t *size, struct error *err)
{
    AUTO(free) char *range = mem_printf("Range: bytes=%" PRId64 "-%" PRId64, start, end - 1);
    AUTO(free) char *match = *etag ? mem_printf("If-Match: %s", etag) : NULL;
    call->method = "GET";
    call->headers[0] = range;
    call->headers[1] = match;
    call->body_limit = end - start;
    int result = s3_call_run(s3, call, err);
    call->headers[0] = call->headers[1] = NULL;
    if (result < 0 && call->response.status == 416 && !start) {
        call->response.body.size = 0;
        *size = 0;
        return 0;
    }
    if (result < 0 && err->code != EFBIG)
        return -1;
    *size = result < 0 ? -1 : size_in_reply(&call->response, start, end);
    if (*size < 0)
        return error_set(err, EIO, "%s: the store sent other bytes than were asked for",
                         call->path);
    return 0;
}

int s3_head(struct s3_store *s3, const char *path, struct s3_call *call, int64_t *size,
            struct error *err)
{
    *call = (struct s3_call){.kind = "stat", .method = "HEAD", .path = path};
    if (s3_call_run(s3, call, err) == 0) {
        const char *length = http_response_header(&call->response, "Content-Length");
        if (length && slice_to_int64(slice_of(length), size) && *size >= 0)
            return 0;
    } else if (call->response.status < 300 || call->response.status > 403) {
        return -1;
    }
    /* A refused HEAD has no body to say why, and the remedy depends on that. */
    return get_range(s3, call, 0, 1, "", size, err);
}

/* Lends a block's memory to a call before it, and takes the reply's bytes after it. */
static void swap_body(struct s3_call *call, struct buffer *block)
{
    struct buffer body = call->response.body;
    call->response.body = *block;
    *block = body;
}

static int head_version(struct store *store, const char *path, struct object_version *version,
                        struct error *err)
{
    SCOPED(s3_call_free) struct s3_call call = {0};
    int64_t size;
    if (s3_head((struct s3_store *)store, path, &call, &size, err) < 0)
        return -1;
    *version = version_of(&call.response, size);
    return 0;
}

static int get_block(struct store *store, const char *path, int64_t start, int64_t end,
                     struct object_version *version, struct buffer *out, struct error *err)
{
    SCOPED(s3_call_free) struct s3_call call = {.kind = "get", .path = path};
    int64_t size;
    swap_body(&call, out);
    if (get_range((struct s3_store *)store, &call, start, end, version->etag, &size, err) < 0) {
        if (call.response.status == 412 || call.response.status == 416)
            err->code = ESTALE;
        return -1;
    }
    *version = version_of(&call.response, size);
    swap_body(&call, out);
    return 0;
}

static int put_whole(struct store *store, const char *path, struct slice bytes,
                     struct object_version *written, bool *maybe_stored, struct error *err)
{
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "put", .method = "PUT", .path = path, .body = bytes};
    int result = s3_call_run((struct s3_store *)store, &call, err);
    *maybe_stored = result == 0 || call.maybe_applied;
    *written = version_of(&call.response, (int64_t)bytes.size);
    return result;
}

/* The id is a query: "uploadId=...". */
static char *begin_parts(struct store *store, const char *path, struct error *err)
{
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "put", .method = "POST", .path = path, .query = "uploads="};
    if (s3_call_run((struct s3_store *)store, &call, err) < 0)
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

static char *put_part(struct store *store, const char *path, const char *id, size_t number,
                      struct slice bytes, struct error *err)
{
    AUTO(free) char *query = mem_printf("partNumber=%zu&%s", number, id);
    SCOPED(s3_call_free)
    struct s3_call call = {
        .kind = "put", .method = "PUT", .path = path, .query = query, .body = bytes};
    if (s3_call_run((struct s3_store *)store, &call, err) < 0)
        return NULL;
    const char *etag = http_response_header(&call.response, "ETag");
    if (etag && !strpbrk(etag, "<&"))
        return mem_strdup(etag);
    error_fill(err, EIO, "%s: the store gave no ETag for a part", path);
    return NULL;
}

static bool is_stored(struct store *store, const char *path, int64_t size)
{
    struct object_version found;
    return head_version(store, path, &found, &(struct error){0}) == 0 && found.size == size;
}

static int join_parts(struct store *store, const char *path, const char *id,
                      const struct strings *etags, int64_t size, bool *maybe_stored,
                      struct error *err)
{
    SCOPED(buffer_free) struct buffer body = {0};
    buffer_add_text(&body, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < etags->count; i++)
        buffer_printf(&body, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                      etags->items[i]);
    buffer_add_text(&body, "</CompleteMultipartUpload>");
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "put",
                           .method = "POST",
                           .path = path,
                           .query = id,
                           .body = buffer_slice(&body),
                           .late_errors = true};
    int result = s3_call_run((struct s3_store *)store, &call, err);
    *maybe_stored = result == 0 || call.maybe_applied;
    if (result == 0 && strstr(buffer_text(&call.response.body), "</CompleteMultipartUploadResult>"))
        return 0;
    if (result == 0)
        error_fill(err, EIO, "%s: the store did not confirm the upload", path);
    /* After a lost reply the upload is unknown to the store, because it is complete. */
    return (result == 0 || text_equal(call.code, "NoSuchUpload")) && is_stored(store, path, size)
               ? 0
               : -1;
}

const struct remote_ops s3_requests = {
    .identity = s3_identity,
    .head = head_version,
    .get_range = get_block,
    .put = put_whole,
    .begin_parts = begin_parts,
    .put_part = put_part,
    .join_parts = join_parts,
    .clean_up = s3_clean_up,
};
