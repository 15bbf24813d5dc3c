/*
 * Google's resumable uploads. Parts go in order, and the last one completes the object. The store
 * passes over bytes that it has already, so a part may be sent again.
 */
#include <inttypes.h>

#include "store/gcs/gcs.h"

#define SESSION_KEY "upload_id="
#define STATUS_INCOMPLETE 308
#define MOST_IDLE_ROUNDS 3

/* The id is a query. The rest of the session's URL is not followed. */
char *gcs_begin_parts(struct remote_store *remote, const char *path, struct error *err)
{
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "put",
                               .method = "POST",
                               .path = path,
                               .query = "uploadType=resumable",
                               .creates = true};
    if (remote_call_run(remote, &call, err) < 0)
        return NULL;
    const char *session = http_response_header(&call.response, "Location");
    const char *id = session ? strstr(session, SESSION_KEY) : NULL;
    if (id)
        return mem_printf("uploadType=resumable&%.*s", (int)strcspn(id, "&# "), id);
    error_fill(err, EIO, "%s: the store gave no upload id", path);
    return NULL;
}

static bool takes_part(const struct http_response *response)
{
    return response->status / 100 == 2 || response->status == STATUS_INCOMPLETE;
}

/* Sends the part from `*stored` on, and sets that to how much of the object the store now has. */
static int send_rest(struct remote_store *remote, const char *path, const char *id,
                     const struct remote_part *part, int64_t *stored, struct error *err)
{
    int64_t end = part->offset + (int64_t)part->bytes.size;
    AUTO(free) char *total = part->last ? mem_printf("%" PRId64, end) : mem_strdup("*");
    AUTO(free)
    char *range =
        mem_printf("Content-Range: bytes %" PRId64 "-%" PRId64 "/%s", *stored, end - 1, total);
    SCOPED(remote_call_free)
    struct remote_call call = {.kind = "put",
                               .method = "PUT",
                               .path = path,
                               .query = id,
                               .header = range,
                               .body = slice_after(part->bytes, (size_t)(*stored - part->offset)),
                               .succeeded = takes_part};
    if (remote_call_run(remote, &call, err) < 0) {
        if (err->code == ENOENT)
            error_fill(err, EIO, "%s: the store has dropped the upload", path);
        /* After a lost reply the upload may be unknown to the store, because it is complete. */
        if (!part->last || !call.maybe_applied || !remote_holds(remote, path, end))
            return -1;
    } else if (call.response.status == STATUS_INCOMPLETE) {
        const char *held = http_response_header(&call.response, "Range");
        int64_t last = -1;
        if (held && text_starts_with(held, "bytes=0-"))
            slice_to_int64(slice_of(held + strlen("bytes=0-")), &last);
        if (last < part->offset - 1 || last >= end)
            return error_set(err, EIO, "%s: the store has lost its place in the upload", path);
        end = last + 1;
    }
    *stored = end;
    return 0;
}

/* The store may keep less than it was sent. */
char *gcs_put_part(struct remote_store *remote, const char *path, const char *id,
                   const struct remote_part *part, struct error *err)
{
    int64_t stored = part->offset;
    for (int idle = 0; idle < MOST_IDLE_ROUNDS;) {
        int64_t before = stored;
        if (send_rest(remote, path, id, part, &stored, err) < 0)
            return NULL;
        if (stored == part->offset + (int64_t)part->bytes.size)
            return mem_strdup("");
        idle += stored <= before;
    }
    error_fill(err, EIO, "%s: the store takes no more of the upload", path);
    return NULL;
}

int gcs_join_parts(struct remote_store *remote, const char *path, const char *id,
                   const struct strings *receipts, int64_t size, struct error *err)
{
    (void)id, (void)receipts;
    struct object_status status;
    int result = remote->ops->stat(remote, path, &status, err);
    if (result < 0 ? err->code == ENOENT : status.version.size != size)
        return error_set(err, EIO, "%s: the store does not hold what was uploaded", path);
    return result;
}
