/*
 * Blocks of S3 objects, from the disk cache or by ranged requests.
 *
 * 1. Every block after the first is requested, checked and cached under the ETag and size that came
 *    with the first, so one open object never mixes two contents.
 * 2. A name with a UUID in it is never used twice, so its cached first block is believed. For any
 *    other name the store is asked whether the ETag still holds.
 */
#include <ctype.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/limits.h"
#include "store/s3/reply.h"
#include "store/s3/s3.h"

#define FIRST_BLOCK_BYTES MIB
#define BLOCK_BYTES (4 * MIB)
#define LARGEST_OBJECT (1024 * 1024 * GIB)

size_t s3_block_at(int64_t offset)
{
    return offset < FIRST_BLOCK_BYTES ? 0
                                      : (size_t)((offset - FIRST_BLOCK_BYTES) / BLOCK_BYTES) + 1;
}

int64_t s3_block_start(size_t index)
{
    return index ? FIRST_BLOCK_BYTES + (int64_t)(index - 1) * BLOCK_BYTES : 0;
}

static bool has_uuid(const char *name)
{
    static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (; *name; name++) {
        size_t i = 0;
        while (shape[i] && (shape[i] == '-' ? name[i] == '-' : isxdigit((unsigned char)name[i])))
            i++;
        if (!shape[i])
            return true;
    }
    return false;
}

/* An ETag that is missing or too long leaves it empty; such an object is not cached. */
static struct object_version version_of(const struct http_response *response, int64_t size)
{
    struct object_version version = {.size = size};
    const char *etag = http_response_header(response, "ETag");
    if (etag && strlen(etag) < sizeof version.etag)
        memcpy(version.etag, etag, strlen(etag) + 1);
    return version;
}

static bool same_version(const struct object_version *a, const struct object_version *b)
{
    return a->size == b->size && text_equal(a->etag, b->etag);
}

static int64_t block_size(const struct object_version *version, size_t index)
{
    return MIN(s3_block_start(index + 1), version->size) - s3_block_start(index);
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

/* 1 if the store still has this version, 0 if not. */
static int still_current(struct s3_store *s3, const char *path, const struct object_version *cached,
                         struct error *err)
{
    if (has_uuid(path_base_name(path)))
        return 1;
    SCOPED(s3_call_free) struct s3_call call = {0};
    int64_t size;
    if (s3_head(s3, path, &call, &size, err) < 0)
        return -1;
    struct object_version present = version_of(&call.response, size);
    return same_version(&present, cached);
}

int s3_read_first_block(struct s3_store *s3, const char *path, struct object_version *version,
                        struct buffer *out, struct error *err)
{
    AUTO(free) char *key = s3_identity(s3, slice_of(path));
    if (disk_cache_get(key, version, out) && (int64_t)out->size == block_size(version, 0)) {
        int current = still_current(s3, path, version, err);
        if (current)
            return MIN(current, 0);
    }
    SCOPED(s3_call_free) struct s3_call call = {.kind = "get", .path = path};
    int64_t size;
    if (get_range(s3, &call, 0, FIRST_BLOCK_BYTES, "", &size, err) < 0)
        return -1;
    *version = version_of(&call.response, size);
    swap_body(&call, out);
    if (*version->etag)
        disk_cache_put(key, version, buffer_slice(out));
    return 0;
}

int s3_read_block(struct s3_store *s3, const char *path, const struct object_version *version,
                  size_t index, struct buffer *out, struct error *err)
{
    AUTO(free) char *identity = s3_identity(s3, slice_of(path));
    AUTO(free) char *key = index ? mem_printf("%zu %s", index, identity) : mem_strdup(identity);
    struct object_version found;
    if (disk_cache_get(key, &found, out) && same_version(&found, version) &&
        (int64_t)out->size == block_size(version, index))
        return 0;

    SCOPED(s3_call_free) struct s3_call call = {.kind = "get", .path = path};
    int64_t start = s3_block_start(index), size = 0;
    swap_body(&call, out);
    int result =
        get_range(s3, &call, start, start + block_size(version, index), version->etag, &size, err);
    if (result < 0 && call.response.status != 412 && call.response.status != 416)
        return -1;
    found = version_of(&call.response, size);
    if (result < 0 || !same_version(&found, version)) {
        disk_cache_drop(identity);
        return error_set(err, EIO, "%s was replaced while it was being read", path);
    }
    swap_body(&call, out);
    if (*version->etag)
        disk_cache_put(key, version, buffer_slice(out));
    return 0;
}

void s3_cache_written(struct s3_store *s3, const struct s3_call *put)
{
    AUTO(free) char *key = s3_identity(s3, slice_of(put->path));
    struct object_version version = version_of(&put->response, (int64_t)put->body.size);
    if (*version.etag && version.size <= FIRST_BLOCK_BYTES)
        disk_cache_put(key, &version, put->body);
    else
        disk_cache_drop(key);
}

void s3_cache_forget(struct s3_store *s3, const char *path)
{
    AUTO(free) char *key = s3_identity(s3, slice_of(path));
    disk_cache_drop(key);
}
