/* Writes a new remote object: in one request if it is small, else in parts that travel side by
 * side. */
#include "base/limits.h"
#include "store/remote/blocks.h"
#include "store/remote/transfer.h"

/*
 * R2 wants parts of equal size, and S3 takes only 10,000. So they are equal for as long as that
 * leaves room to grow, and then double after each hundred.
 */
#define EQUAL_PARTS 9000
#define PARTS_PER_SIZE 100
#define LARGEST_PART_BYTES (2 * GIB)
#define MOST_PARTS_AHEAD 4
#define MOST_PARTS_SENDING 8 /* in the background, over all uploads */

static atomic_int parts_sending;

struct part {
    struct remote_upload *upload;
    struct remote_part place; /* without the bytes */
    struct spool *bytes;
    struct transfer *send;
    atomic_bool counted; /* among parts_sending */
    char *receipt;
};

/* What is not yet sent waits in spools, since a commit may have thousands of uploads open. */
struct remote_upload {
    struct upload upload;
    struct remote_store *remote;
    char *path;
    int64_t size;
    struct spool *pending;
    char *id; /* once there are parts */
    VECTOR(struct part *) parts;
    size_t parts_done; /* the first ones */
    bool maybe_stored;
};

int64_t remote_part_size(int64_t first_bytes, size_t index)
{
    size_t doublings = index < EQUAL_PARTS ? 0 : (index - EQUAL_PARTS) / PARTS_PER_SIZE + 1;
    return MIN(first_bytes << MIN(doublings, 16), LARGEST_PART_BYTES);
}

static int read_whole(const struct spool *spool, struct buffer *out, struct error *err)
{
    size_t size = (size_t)spool_size(spool);
    return spool_read(spool, 0, buffer_extend(out, size), size, err);
}

static void part_uncount(struct part *part)
{
    if (atomic_exchange(&part->counted, false))
        parts_sending--;
}

static int part_send(void *context, struct error *err)
{
    struct part *part = context;
    struct remote_store *remote = part->upload->remote;
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (read_whole(part->bytes, &bytes, err) == 0) {
        struct remote_part whole = part->place;
        whole.bytes = buffer_slice(&bytes);
        part->receipt =
            remote->ops->put_part(remote, part->upload->path, part->upload->id, &whole, err);
    }
    part_uncount(part);
    if (!part->receipt)
        return -1;
    spool_unref(TAKE(part->bytes));
    return 0;
}

static int wait_for_parts(struct remote_upload *upload, size_t leave, struct error *err)
{
    for (; upload->parts_done + leave < upload->parts.count; upload->parts_done++)
        if (transfer_wait(upload->parts.items[upload->parts_done]->send, err) < 0)
            return -1;
    return 0;
}

static int send_pending(struct remote_upload *upload, bool last, struct error *err)
{
    const struct remote_ops *ops = upload->remote->ops;
    if (!upload->id)
        upload->id = ops->begin_parts(upload->remote, upload->path, err);
    if (!upload->id ||
        wait_for_parts(upload, ops->parts_in_order ? 0 : MOST_PARTS_AHEAD - 1, err) < 0)
        return -1;
    struct part *part = NEW(struct part);
    VECTOR_PUSH(&upload->parts, part);
    part->upload = upload;
    part->place = (struct remote_part){.number = upload->parts.count,
                                       .offset = upload->size - spool_size(upload->pending),
                                       .last = last};
    part->bytes = upload->pending;
    upload->pending = spool_new();
    part->counted = true;
    bool ahead = ++parts_sending <= MOST_PARTS_SENDING;
    part->send = transfer_start(part_send, part, ahead);
    return ahead ? 0 : transfer_wait(part->send, err);
}

static int remote_upload_write(struct upload *base, struct slice bytes, struct error *err)
{
    struct remote_upload *upload = (struct remote_upload *)base;
    while (bytes.size) {
        int64_t held = spool_size(upload->pending);
        int64_t room = remote_part_size(upload->remote->part_bytes, upload->parts.count) - held;
        struct slice piece = {bytes.data, MIN(bytes.size, (size_t)room)};
        if ((room ? spool_write(upload->pending, held, piece, err)
                  : send_pending(upload, false, err)) < 0)
            return -1;
        upload->size += (int64_t)piece.size;
        bytes = (struct slice){bytes.data + piece.size, bytes.size - piece.size};
    }
    return 0;
}

static int complete_parts(struct remote_upload *upload, struct error *err)
{
    upload->maybe_stored = true; /* on some stores the last part completes the object */
    if (send_pending(upload, true, err) < 0 || wait_for_parts(upload, 0, err) < 0)
        return -1;
    SCOPED(strings_free) struct strings receipts = {0};
    for (size_t i = 0; i < upload->parts.count; i++)
        strings_add(&receipts, upload->parts.items[i]->receipt);
    struct remote_store *remote = upload->remote;
    int result =
        remote->ops->join_parts(remote, upload->path, upload->id, &receipts, upload->size, err);
    remote_forget(&remote->store, upload->path);
    return result;
}

static void stop_parts(struct remote_upload *upload)
{
    for (size_t i = 0; i < upload->parts.count; i++)
        transfer_cancel(upload->parts.items[i]->send);
    for (size_t i = 0; i < upload->parts.count; i++) {
        struct part *part = upload->parts.items[i];
        transfer_end(part->send);
        part_uncount(part);
        spool_unref(part->bytes);
        free(part->receipt);
        free(part);
    }
    upload->parts.count = 0;
}

static void remote_upload_free(struct remote_upload *upload)
{
    stop_parts(upload);
    free(upload->parts.items);
    free(upload->id);
    spool_unref(upload->pending);
    free(upload->path);
    store_unref(&upload->remote->store);
    free(upload);
}

static int put_whole(struct remote_upload *upload, struct error *err)
{
    struct remote_store *remote = upload->remote;
    struct object_version version;
    SCOPED(buffer_free) struct buffer bytes = {0};
    if (read_whole(upload->pending, &bytes, err) < 0 ||
        remote_put(remote, upload->path, buffer_slice(&bytes), &version, &upload->maybe_stored,
                   err) < 0)
        return -1;
    block_note_written(remote, upload->path, &version, buffer_slice(&bytes));
    return 0;
}

static int remote_upload_finish(struct upload *base, struct error *err)
{
    struct remote_upload *upload = (struct remote_upload *)base;
    if ((upload->id ? complete_parts(upload, err) : put_whole(upload, err)) < 0)
        return -1;
    remote_upload_free(upload);
    return 0;
}

static void remote_upload_abort(struct upload *base)
{
    struct remote_upload *upload = (struct remote_upload *)base;
    stop_parts(upload);
    if (upload->id && upload->remote->ops->can_abandon_parts)
        remote_clean_up(upload->remote, upload->path, upload->id);
    if (upload->maybe_stored)
        remote_clean_up(upload->remote, upload->path, NULL);
    remote_upload_free(upload);
}

struct upload *remote_create(struct store *store, const char *path, struct error *err)
{
    (void)err;
    struct remote_upload *upload = NEW(struct remote_upload);
    upload->upload =
        (struct upload){remote_upload_write, remote_upload_finish, remote_upload_abort};
    upload->remote = (struct remote_store *)store_ref(store);
    upload->path = mem_strdup(path);
    upload->pending = spool_new();
    return &upload->upload;
}
