#include "fs/kernel/passthrough.h"

#include <sys/ioctl.h>

#include "base/metrics.h"
#include "fs/kernel/amend.h"

/* From the kernel's protocol 7.40. */
struct backing_request {
    int32_t fd;
    uint32_t flags;
    uint64_t padding;
};

#define IOCTL_BACKING_OPEN _IOW(229, 1, struct backing_request)
#define IOCTL_BACKING_CLOSE _IOW(229, 2, uint32_t)

/* The kernel wants all open files of an inode to pass through to one backing file, or none to. */
struct backing {
    const struct node *node;
    size_t handles;
    int32_t id; /* not positive if the kernel refused */
};

static int device = -1; /* set before any other thread looks */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map backings; /* by node */

void passthrough_enable(int device_fd)
{
    device = device_fd;
}

static struct slice key_of(const struct node *const *node)
{
    return (struct slice){(const char *)node, sizeof(*node)};
}

#if LIBFUSE_AT_LEAST(17)

static int32_t register_backing(fuse_req_t req, int fd)
{
    return fuse_passthrough_open(req, fd);
}

static void name_backing(struct fuse_file_info *info, int32_t id)
{
    info->backing_id = id;
}

#else

static int32_t register_backing(fuse_req_t req, int fd)
{
    (void)req;
    return ioctl(device, IOCTL_BACKING_OPEN, &(struct backing_request){.fd = fd});
}

static void name_backing(struct fuse_file_info *info, int32_t id)
{
    (void)info;
    amend_open(id);
}

#endif

bool passthrough_open(fuse_req_t req, const struct handle *handle, struct fuse_file_info *info)
{
    if (device < 0)
        return false;
    const struct node *node = handle->node;
    HOLD(&lock);
    struct backing *backing = map_get(&backings, key_of(&node));
    if (!backing) {
        backing = NEW(struct backing);
        *backing = (struct backing){node, 0, register_backing(req, handle->stored_fd)};
        map_put(&backings, key_of(&backing->node), backing);
    }
    backing->handles++;
    if (backing->id <= 0)
        return false;
    name_backing(info, backing->id);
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
    if (backing->id > 0) /* libfuse's own call needs a request, and an unmount has none */
        ioctl(device, IOCTL_BACKING_CLOSE, &backing->id);
    map_remove(&backings, key_of(&node));
    free(backing);
}
