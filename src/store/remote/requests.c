/* The single requests that every remote store takes in the same shape. */
#include <inttypes.h>

#include "base/limits.h"
#include "store/http_headers.h"
#include "store/remote/remote.h"

#define LARGEST_OBJECT (1024 * 1024 * GIB)

void object_version_set_etag(struct object_version *version, const char *etag)
{
    memset(version->etag, 0, sizeof version->etag);
    if (etag && strlen(etag) < sizeof version->etag)
        memcpy(version->etag, etag, strlen(etag) + 1);
}

static struct object_version version_of(const struct remote_store *remote,
                                        const struct remote_call *call, int64_t size)
{
    struct object_version version = {.size = size};
    object_version_set_etag(&version,
                            http_response_header(&call->response, remote->ops->etag_header));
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

static int get_range(struct remote_store *remote, struct remote_call *call, int64_t start,
                     int64_t end, int64_t *size, struct error *err)
{
    AUTO(free) char *range = mem_printf("Range: bytes=%" PRId64 "-%" PRId64, start, end - 1);
    call->method = "GET";
    call->header = range;
    call->body_limit = end - start;
    int result = remote_call_run(remote, call, err);
    call->header = NULL;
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

int remote_head(struct remote_store *remote, const char *path, struct remote_call *call,
                struct object_status *out, struct error *err)
{
    *call = (struct remote_call){.kind = "stat", .method = "HEAD", .path = path};
    int64_t size = -1;
    if (remote_call_run(remote, call, err) == 0) {
        const char *length = http_response_header(&call->response, "Content-Length");
        if (!length || !slice_to_int64(slice_of(length), &size))
            size = -1;
    } else if (call->response.status < 300 || call->response.status > 403) {
        return -1;
    }
    /* A refused HEAD has no body to say why, and the remedy depends on that. */
    if (size < 0 && get_range(remote, call, 0, 1, &size, err) < 0)
        return -1;
    *out = (struct object_status){.version = version_of(remote, call, size)};
    http_date_parse(http_response_header(&call->response, "Last-Modified"), &out->modified_ms);
    return 0;
}

/* Lends a block's memory to a call before it, and takes the reply's bytes after it. */
static void swap_body(struct remote_call *call, struct buffer *block)
{
    struct buffer body = call->response.body;
    call->response.body = *block;
    *block = body;
}

int remote_get_range(struct store *store, const char *path, int64_t start, int64_t end,
                     struct object_version *version, struct buffer *out, struct error *err)
{
    struct remote_store *remote = (struct remote_store *)store;
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "get", .path = path, .etag = *version->etag ? version->etag : NULL};
    int64_t size;
    swap_body(&call, out);
    if (get_range(remote, &call, start, end, &size, err) < 0) {
        if (call.unmet || call.response.status == 416)
            err->code = ESTALE;
        return -1;
    }
    *version = version_of(remote, &call, size);
    swap_body(&call, out);
    return 0;
}

int remote_get_version(struct store *store, const char *path, struct object_version *version,
                       struct error *err)
{
    struct remote_store *remote = (struct remote_store *)store;
    struct object_status status;
    if (remote->ops->stat(remote, path, &status, err) < 0)
        return -1;
    *version = status.version;
    return 0;
}

int remote_get(struct remote_store *remote, struct remote_call *call, struct buffer *out,
               struct error *err)
{
    call->kind = "get";
    call->method = "GET";
    int result = remote_call_run(remote, call, err);
    if (result < 0 && err->code != EFBIG)
        return -1;
    if (result < 0 || (int64_t)call->response.body.size > call->body_limit)
        return error_set(err, EFBIG, "%s is larger than the limit of %" PRId64 " bytes", call->path,
                         call->body_limit);
    buffer_add_slice(out, buffer_slice(&call->response.body));
    return 0;
}

int remote_put(struct remote_store *remote, const char *path, struct slice bytes,
               struct object_version *written, bool *maybe_stored, struct error *err)
{
    SCOPED(remote_call_free)
    struct remote_call call = {
        .kind = "put", .method = "PUT", .path = path, .body = bytes, .creates = true};
    int result = remote_call_run(remote, &call, err);
    *maybe_stored = result == 0 || call.maybe_applied;
    *written = version_of(remote, &call, (int64_t)bytes.size);
    if (result == 0 && remote->ops->written_version)
        remote->ops->written_version(&call.response, written);
    return result;
}

bool remote_holds(struct remote_store *remote, const char *path, int64_t size)
{
    struct object_status found;
    return remote->ops->stat(remote, path, &found, &(struct error){0}) == 0 &&
           found.version.size == size;
}
