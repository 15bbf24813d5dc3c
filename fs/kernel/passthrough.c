/*
 * libfuse has calls for this only from 3.17. So the two replies that differ are amended on their
 * way to the kernel, by the layouts of its protocol 7.40, which older headers do not have.
 */
#include "fs/kernel/passthrough.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/metrics.h"

struct init_reply {
    uint32_t earlier[8];
    uint32_t flags2, max_stack_depth;
};

struct open_reply {
    uint64_t handle;
    uint32_t flags;
    int32_t backing_id;
};

struct backing_request {
    int32_t fd;
    uint32_t flags;
    uint64_t padding;
};

#define INIT_FLAG2_PASSTHROUGH (1U << 5)
#define OPEN_FLAG_PASSTHROUGH (1U << 7)
#define IOCTL_BACKING_OPEN _IOW(229, 1, struct backing_request)
#define IOCTL_BACKING_CLOSE _IOW(229, 2, uint32_t)

/* The kernel wants all open files of an inode to pass through to one backing file, or none to. */
struct backing {
    const struct node *node;
    size_t handles;
    int32_t id; /* negative if the kernel refused */
};

static int device = -1; /* set before any other thread looks */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map backings; /* by node */

/* What this thread's next reply is to get. */
static _Thread_local struct {
    bool negotiation;
    int32_t backing_id;
} amendment;

#if FUSE_VERSION >= FUSE_MAKE_VERSION(3, 14)
static void amend(const struct iovec *body)
{
    if (amendment.negotiation && body->iov_len >= sizeof(struct init_reply)) {
        struct init_reply *reply = body->iov_base;
        reply->flags2 |= INIT_FLAG2_PASSTHROUGH;
        reply->max_stack_depth = 1; /* leaves room for an overlay on top of the mount */
    }
    if (amendment.backing_id && body->iov_len >= sizeof(struct open_reply)) {
        struct open_reply *reply = body->iov_base;
        reply->flags |= OPEN_FLAG_PASSTHROUGH;
        reply->backing_id = amendment.backing_id;
    }
}

static ssize_t send_reply(int fd, struct iovec *parts, int count, void *unused)
{
    (void)unused;
    if (count == 2)
        amend(&parts[1]);
    amendment.negotiation = false;
    amendment.backing_id = 0;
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
    return read(fd, buffer, size);
}

void passthrough_attach(struct fuse_session *session)
{
    const struct fuse_custom_io io = {
        .writev = send_reply,
        .read = read_request,
        .splice_send = splice_reply,
    };
    if (geteuid() == 0 && fuse_session_custom_io(session, &io, fuse_session_fd(session)) == 0)
        device = fuse_session_fd(session);
}
#else
void passthrough_attach(struct fuse_session *session)
{
    (void)session;
}
#endif

void passthrough_negotiate(void)
{
    amendment.negotiation = true;
}

static struct slice key_of(const struct node *const *node)
{
    return (struct slice){(const char *)node, sizeof(*node)};
}

bool passthrough_open(const struct handle *handle)
{
    if (device < 0)
        return false;
    const struct node *node = handle->node;
    HOLD(&lock);
    struct backing *backing = map_get(&backings, key_of(&node));
    if (!backing) {
        const struct backing_request request = {.fd = handle->stored_fd};
        backing = NEW(struct backing);
        *backing = (struct backing){node, 0, ioctl(device, IOCTL_BACKING_OPEN, &request)};
        map_put(&backings, key_of(&backing->node), backing);
    }
    backing->handles++;
    if (backing->id <= 0)
        return false;
    amendment.backing_id = backing->id;
    metrics_add("bergfs_passthrough_opens_total", 1);
    return true;
}

void passthrough_release(const struct handle *handle)
{
    const struct node *node = handle->node;
    HOLD(&lock);
    struct backing *backing = map_get(&backings, key_of(&node));
    if (!backing || --backing->handles)
        return;
    if (backing->id > 0)
        ioctl(device, IOCTL_BACKING_CLOSE, &backing->id);
    map_remove(&backings, key_of(&node));
    free(backing);
}
