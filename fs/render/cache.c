#include "fs/render/cache.h"

#include <sys/statvfs.h>

#include "base/limits.h"
#include "base/metrics.h"
#include "base/object_cache.h"

#define BYTES_GAUGE "bergfs_render_cache_bytes"
#define MOST_IDLE 512                /* each holds a descriptor or a little memory */
#define DISK_RESERVE_BYTES (1 * GIB) /* or a twentieth of a small disk: journals need it more */

static void unref_run(const void *run)
{
    render_run_unref((void *)run);
}

/* Guards the slots. A run that may still be at work is let go of outside it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object_cache idle = {PTHREAD_MUTEX_INITIALIZER,
                                   .kind = {unref_run, .spared = MOST_IDLE}};
static _Atomic int64_t room;

#define KEY_OF(slot) ((struct slice){(const char *)&(slot), sizeof(slot)})

void render_cache_set_size(int64_t bytes)
{
    room = bytes;
}

struct render_run *render_slot_enter(struct render_slot *slot, render_function *render,
                                     struct node *node)
{
    struct render_run *failed = NULL, *run;
    {
        HOLD(&lock);
        if (slot->users++ == 0 && (slot->run = object_cache_get(&idle, KEY_OF(slot))))
            object_cache_drop(&idle, KEY_OF(slot));
        if (slot->run && render_run_failed(slot->run))
            failed = TAKE(slot->run);
        if (!slot->run)
            slot->run = render_run_new(render, node, true);
        run = render_run_ref(slot->run);
    }
    render_run_unref(failed);
    return run;
}

void render_slot_leave(struct render_slot *slot, struct render_run *run)
{
    struct render_run *left = NULL;
    {
        HOLD(&lock);
        if (!--slot->users && render_run_is_whole(left = TAKE(slot->run)))
            object_cache_put(&idle, KEY_OF(slot), left, 0);
    }
    render_run_unref(run);
    render_run_unref(left);
}

void render_slot_clear(struct render_slot *slot)
{
    object_cache_drop(&idle, KEY_OF(slot));
}

static bool disk_has_room(int fd, int64_t bytes)
{
    struct statvfs disk;
    if (fstatvfs(fd, &disk) < 0 || !disk.f_blocks)
        return true;
    uint64_t reserve = MIN((uint64_t)DISK_RESERVE_BYTES, disk.f_blocks / 20 * disk.f_frsize);
    return disk.f_bavail * disk.f_frsize >= reserve + (uint64_t)bytes;
}

static bool take_from_capacity(int64_t bytes)
{
    int64_t left = room;
    do {
        if (bytes > left)
            return false;
    } while (!atomic_compare_exchange_weak(&room, &left, left - bytes));
    metrics_add(BYTES_GAUGE, bytes);
    return true;
}

bool render_cache_take_room(int fd, int64_t bytes)
{
    while (!disk_has_room(fd, bytes) || !take_from_capacity(bytes))
        if (!object_cache_drop_oldest(&idle))
            return false;
    return true;
}

void render_cache_give_room(int64_t bytes)
{
    room += bytes;
    metrics_add(BYTES_GAUGE, -bytes);
}
