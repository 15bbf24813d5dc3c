/* Reading open files. */
#include <unistd.h>

#include "fs/kernel/call.h"

/* A read that has not been answered. */
struct pending_read {
    struct waiter waiter;
    fuse_req_t req;
    fuse_ino_t id;
    struct handle *handle;
    int64_t offset;
    size_t size;
    bool fills_page_cache;
};

static void reply_read(fuse_req_t req, const struct read_reply *reply)
{
    if (reply->fd < 0 || !reply->size) {
        fuse_reply_buf(req, reply->bytes.data, reply->bytes.size);
        return;
    }
    struct fuse_bufvec data = FUSE_BUFVEC_INIT(reply->size);
    data.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK | FUSE_BUF_FD_RETRY;
    data.buf[0].fd = reply->fd;
    data.buf[0].pos = reply->fd_offset;
    fuse_reply_data(req, &data, 0);
}

/* Answers, or else gives what to wait for. */
static struct wait_ticket try_read(const struct pending_read *read)
{
    struct call call;
    call_begin(&call, read->req, read->id, NULL);
    const struct node_kind *kind = call.node->kind;
    struct read_reply reply = {.fd = -1, .fills_page_cache = read->fills_page_cache};
    int result =
        kind->read ? kind->read(read->handle, read->offset, read->size, &reply, &call.err) : 0;
    /*
     * Read-ahead takes the first short answer for the end of the file and ignores later ones. An
     * answer from beyond the end would leave a run of zeros before it.
     */
    if (reply.past_end && read->fills_page_cache)
        result = error_set(&call.err, EIO, "%s", "");
    if (call_end(&call, result) && !reply.wait.queue)
        reply_read(read->req, &reply);
    buffer_free(&reply.bytes);
    return result < 0 ? (struct wait_ticket){0} : reply.wait;
}

/* The wait may last for ever, so any signal ends it, as on a pipe. */
static void on_interrupt(fuse_req_t req, void *context)
{
    struct pending_read *read = context;
    if (!waiter_withdraw(&read->waiter))
        return;
    fuse_reply_err(req, EINTR);
    free(read);
}

/* Takes over the read. */
static void wait_for(struct pending_read *read, struct wait_ticket ticket)
{
    for (; ticket.queue; ticket = try_read(read)) {
        /* First, so that a callback which libfuse makes at once, under its lock, does not reply. */
        fuse_req_interrupt_func(read->req, on_interrupt, read);
        enum wait_outcome outcome = waiter_begin(&read->waiter, ticket);
        if (outcome == WAIT_BEGUN)
            return;
        if (outcome == WAIT_WITHDRAWN) {
            fuse_req_interrupt_func(read->req, NULL, NULL);
            fuse_reply_err(read->req, EINTR);
            break;
        }
    }
    free(read);
}

static void resume_read(struct waiter *waiter)
{
    struct pending_read *read = (struct pending_read *)waiter;
    wait_for(read, try_read(read));
}

static void op_read(fuse_req_t req, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *info)
{
    const struct pending_read read = {.waiter.resume = resume_read,
                                      .req = req,
                                      .id = id,
                                      .handle = handle_of(info),
                                      .offset = offset,
                                      .size = size,
                                      .fills_page_cache = !info->lock_owner};
    struct wait_ticket ticket = try_read(&read);
    if (ticket.queue)
        wait_for(memcpy(NEW(struct pending_read), &read, sizeof(read)), ticket);
}

/*
 * Asked only for SEEK_DATA and SEEK_HOLE. No file has holes, but grep calls a file binary if its
 * first "hole", which is its end, comes before the size that it was told.
 */
static void op_lseek(fuse_req_t req, fuse_ino_t id, off_t offset, int whence,
                     struct fuse_file_info *info)
{
    struct call call;
    call_begin(&call, req, id, NULL);
    struct description description = {0};
    int result = handle_of(info)->direct_io
                     ? error_set(&call.err, EINVAL, "%s", "")
                     : describe_node(call.node, &call.request, &description, &call.err);
    off_t size = description.status.st_size;
    if (result == 0 && (offset < 0 || offset >= size))
        result = error_set(&call.err, ENXIO, "%s", "");
    if (call_end(&call, result))
        fuse_reply_lseek(req, whence == SEEK_HOLE ? size : offset);
}

void read_operations(struct fuse_lowlevel_ops *ops)
{
    ops->read = op_read;
    ops->lseek = op_lseek;
}
