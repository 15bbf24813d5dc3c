/* Writes a new S3 object: in one request if it is small, else in parts that travel side by side. */
#include "base/limits.h"
#include "store/background.h"
#include "store/s3/reply.h"
#include "store/s3/s3.h"

/* S3 takes 10,000 parts, so their size doubles after each thousand. */
#define FIRST_PART_BYTES (8 * MIB)
#define PARTS_PER_SIZE 1000
#define MOST_PARTS_AHEAD 4
#define MOST_PARTS_SENDING 8 /* in the background, over all uploads */

static atomic_int parts_sending;

struct part {
    struct s3_upload *upload;
    size_t number;
    struct spool *bytes;
    struct background *send;
    atomic_bool counted; /* among parts_sending */
    char *etag;
};

/* What is not yet sent waits in spools, since a commit may have thousands of uploads open. */
struct s3_upload {
    struct upload upload;
    struct s3_store *s3;
    char *path;
    int64_t size;
    struct spool *pending;
    char *id_query; /* "uploadId=...", once there are parts */
    VECTOR(struct part *) parts;
    size_t parts_done; /* the first ones */
    bool maybe_stored;
};

static int put_spool(struct s3_upload *upload, const struct spool *spool, struct s3_call *call,
                     struct error *err)
{
    size_t size = (size_t)spool_size(spool);
    AUTO(free) char *bytes = mem_alloc(size + 1);
    if (spool_read(spool, 0, bytes, size, err) < 0)
        return -1;
    call->kind = "put";
    call->method = "PUT";
    call->path = upload->path;
    call->body = (struct slice){bytes, size};
    int result = s3_call_run(upload->s3, call, err);
    if (result == 0 && !call->query)
        s3_cache_written(upload->s3, call);
    call->body = (struct slice){0};
    return result;
}

static void part_uncount(struct part *part)
{
    if (atomic_exchange(&part->counted, false))
        parts_sending--;
}

static int part_send(void *context, struct error *err)
{
    struct part *part = context;
    AUTO(free) char *query = mem_printf("partNumber=%zu&%s", part->number, part->upload->id_query);
    SCOPED(s3_call_free) struct s3_call call = {.query = query};
    int result = put_spool(part->upload, part->bytes, &call, err);
    part_uncount(part);
    if (result < 0)
        return -1;
    const char *etag = http_response_header(&call.response, "ETag");
    if (!etag || strpbrk(etag, "<&"))
        return error_set(err, EIO, "%s: the store gave no ETag for a part", call.path);
    part->etag = mem_strdup(etag);
    spool_unref(TAKE(part->bytes));
    return 0;
}

static int wait_for_parts(struct s3_upload *upload, size_t leave, struct error *err)
{
    for (; upload->parts_done + leave < upload->parts.count; upload->parts_done++)
        if (background_wait(upload->parts.items[upload->parts_done]->send, err) < 0)
            return -1;
    return 0;
}

static int begin_parts(struct s3_upload *upload, struct error *err)
{
    SCOPED(s3_call_free)
    struct s3_call call = {
        .kind = "put", .method = "POST", .path = upload->path, .query = "uploads="};
    if (s3_call_run(upload->s3, &call, err) < 0)
        return -1;
    SCOPED(arena_free) struct arena arena = {0};
    const char *id = xml_text(xml_parse(&arena, buffer_slice(&call.response.body)), "UploadId");
    if (!id || !*id)
        return error_set(err, EIO, "%s: the store gave no upload id", upload->path);
    struct buffer query = {0};
    buffer_add_text(&query, "uploadId=");
    http_escape(&query, id, false);
    upload->id_query = buffer_take(&query);
    return 0;
}

static int send_pending(struct s3_upload *upload, struct error *err)
{
    if ((!upload->id_query && begin_parts(upload, err) < 0) ||
        wait_for_parts(upload, MOST_PARTS_AHEAD - 1, err) < 0)
        return -1;
    struct part *part = NEW(struct part);
    VECTOR_PUSH(&upload->parts, part);
    part->upload = upload;
    part->number = upload->parts.count;
    part->bytes = upload->pending;
    upload->pending = spool_new();
    part->counted = true;
    bool ahead = ++parts_sending <= MOST_PARTS_SENDING;
    part->send = background_start(part_send, part, ahead);
    return ahead ? 0 : background_wait(part->send, err);
}

static int s3_upload_write(struct upload *base, struct slice bytes, struct error *err)
{
    struct s3_upload *upload = (struct s3_upload *)base;
    while (bytes.size) {
        int64_t held = spool_size(upload->pending);
        int64_t room = (FIRST_PART_BYTES << MIN(upload->parts.count / PARTS_PER_SIZE, 9)) - held;
        struct slice piece = {bytes.data, MIN(bytes.size, (size_t)room)};
        if ((room ? spool_write(upload->pending, held, piece, err) : send_pending(upload, err)) < 0)
            return -1;
        upload->size += (int64_t)piece.size;
        bytes = (struct slice){bytes.data + piece.size, bytes.size - piece.size};
    }
    return 0;
}

static bool is_stored(struct s3_upload *upload)
{
    SCOPED(s3_call_free) struct s3_call call = {0};
    struct error ignored;
    int64_t size;
    return s3_head(upload->s3, upload->path, &call, &size, &ignored) == 0 && size == upload->size;
}

static int complete_parts(struct s3_upload *upload, struct error *err)
{
    if (send_pending(upload, err) < 0 || wait_for_parts(upload, 0, err) < 0)
        return -1;
    SCOPED(buffer_free) struct buffer body = {0};
    buffer_add_text(&body, "<CompleteMultipartUpload>");
    for (size_t i = 0; i < upload->parts.count; i++)
        buffer_printf(&body, "<Part><PartNumber>%zu</PartNumber><ETag>%s</ETag></Part>", i + 1,
                      upload->parts.items[i]->etag);
    buffer_add_text(&body, "</CompleteMultipartUpload>");
    SCOPED(s3_call_free)
    struct s3_call call = {.kind = "put",
                           .method = "POST",
                           .path = upload->path,
                           .query = upload->id_query,
                           .body = buffer_slice(&body),
                           .late_errors = true};
    int result = s3_call_run(upload->s3, &call, err);
    upload->maybe_stored = result == 0 || call.maybe_applied;
    s3_cache_forget(upload->s3, upload->path);
    if (result == 0 && strstr(buffer_text(&call.response.body), "</CompleteMultipartUploadResult>"))
        return 0;
    if (result == 0)
        error_fill(err, EIO, "%s: the store did not confirm the upload", upload->path);
    /* After a lost reply the upload is unknown to the store, because it is complete. */
    return (result == 0 || text_equal(call.code, "NoSuchUpload")) && is_stored(upload) ? 0 : -1;
}

static void stop_parts(struct s3_upload *upload)
{
    for (size_t i = 0; i < upload->parts.count; i++)
        background_cancel(upload->parts.items[i]->send);
    for (size_t i = 0; i < upload->parts.count; i++) {
        struct part *part = upload->parts.items[i];
        background_end(part->send);
        part_uncount(part);
        spool_unref(part->bytes);
        free(part->etag);
        free(part);
    }
    upload->parts.count = 0;
}

static void s3_upload_free(struct s3_upload *upload)
{
    stop_parts(upload);
    free(upload->parts.items);
    free(upload->id_query);
    spool_unref(upload->pending);
    free(upload->path);
    store_unref(&upload->s3->store);
    free(upload);
}

static int put_whole(struct s3_upload *upload, struct error *err)
{
    SCOPED(s3_call_free) struct s3_call call = {0};
    int result = put_spool(upload, upload->pending, &call, err);
    upload->maybe_stored = call.maybe_applied;
    return result;
}

static int s3_upload_finish(struct upload *base, struct error *err)
{
    struct s3_upload *upload = (struct s3_upload *)base;
    if ((upload->id_query ? complete_parts(upload, err) : put_whole(upload, err)) < 0)
        return -1;
    s3_upload_free(upload);
    return 0;
}

static void s3_upload_abort(struct upload *base)
{
    struct s3_upload *upload = (struct s3_upload *)base;
    stop_parts(upload);
    if (upload->id_query)
        s3_clean_up(upload->s3, upload->path, upload->id_query);
    if (upload->maybe_stored)
        s3_clean_up(upload->s3, upload->path, NULL);
    s3_upload_free(upload);
}

struct upload *s3_create(struct store *store, const char *path, struct error *err)
{
    (void)err;
    struct s3_upload *upload = NEW(struct s3_upload);
    upload->upload = (struct upload){s3_upload_write, s3_upload_finish, s3_upload_abort};
    upload->s3 = (struct s3_store *)store_ref(store);
    upload->path = mem_strdup(path);
    upload->pending = spool_new();
    return &upload->upload;
}
