#include "fs/kernel/amend.h"

#include <fcntl.h>
#include <unistd.h>

#include "fs/kernel/receive.h"

static _Thread_local struct amendment {
    bool handshake, passthrough;
    int32_t backing_id;
} pending;

void amend_handshake(bool passthrough)
{
    pending = (struct amendment){.handshake = true, .passthrough = passthrough};
}

void amend_open(int32_t backing_id)
{
    pending = (struct amendment){.backing_id = backing_id};
}

#if LIBFUSE_AT_LEAST(14) && !LIBFUSE_AT_LEAST(17)

/* From the kernel's protocol 7.40, which older headers lack. Older kernels ignore the additions. */
struct init_reply {
    uint32_t major, minor, max_read_ahead, flags;
    uint32_t limits[4];
    uint32_t flags2, max_stack_depth;
};

struct open_reply {
    uint64_t handle;
    uint32_t flags;
    int32_t backing_id;
};

#define INIT_FLAG_PARALLEL_DIROPS (1U << 18)
#define INIT_FLAG2_PASSTHROUGH (1U << 5)
#define OPEN_FLAG_PASSTHROUGH (1U << 7)

static void amend(const struct iovec *body)
{
    if (pending.handshake && body->iov_len >= sizeof(struct init_reply)) {
        struct init_reply *reply = body->iov_base;
        reply->flags |= INIT_FLAG_PARALLEL_DIROPS;
        if (pending.passthrough) {
            reply->flags2 |= INIT_FLAG2_PASSTHROUGH;
            reply->max_stack_depth = 1; /* leaves room for an overlay on top of the mount */
        }
    }
    if (pending.backing_id && body->iov_len >= sizeof(struct open_reply)) {
        struct open_reply *reply = body->iov_base;
        reply->flags |= OPEN_FLAG_PASSTHROUGH;
        reply->backing_id = pending.backing_id;
    }
}

static ssize_t send_reply(int fd, struct iovec *parts, int count, void *unused)
{
    (void)unused;
    if (count == 2)
        amend(&parts[1]);
    pending = (struct amendment){0};
    return writev(fd, parts, count);
}

static ssize_t splice_reply(int from, off_t *from_offset, int to, off_t *to_offset, size_t size,
                            unsigned flags, void *unused)
{
    (void)unused;
    return splice(from, from_offset, to, to_offset, size, flags);
}

static ssize_t read_request(int fd, void *buffer, size_t size, void *unused)
{
    (void)unused;
    return receive_request(fd, buffer, size);
}

bool amend_attach(struct fuse_session *session)
{
    const struct fuse_custom_io io = {
        .writev = send_reply,
        .read = read_request,
        .splice_send = splice_reply,
    };
    if (fuse_session_custom_io(session, &io, fuse_session_fd(session)) != 0)
        return false;
    receive_prepare(fuse_session_fd(session));
    return true;
}

#else

bool amend_attach(struct fuse_session *session)
{
    (void)session;
    return false;
}

#endif
