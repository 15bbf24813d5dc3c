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
    int32_t id; /* negative if the kernel refused */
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
    amend_open(backing->id);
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
