#include "fs/render/cache.h"

#include <sys/statvfs.h>

#include "base/limits.h"
#include "base/metrics.h"

#define BYTES_GAUGE "bergfs_render_cache_bytes"
#define MOST_IDLE 512                /* each holds a descriptor or a little memory */
#define DISK_RESERVE_BYTES (1 * GIB) /* or a twentieth of a small disk: journals need it more */

/* Runs are let go of outside this lock, since that waits for their threads, which take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, render_slot) idle_slots = TAILQ_HEAD_INITIALIZER(idle_slots);
static size_t idle_count;
static int64_t capacity, used;

void render_cache_set_size(int64_t bytes)
{
    HOLD(&lock);
    capacity = bytes;
}

static void remove_from_idle(struct render_slot *slot)
{
    TAILQ_REMOVE(&idle_slots, slot, idle);
    idle_count--;
}

/* False unless more than `spared` were idle. */
static bool evict_one(size_t spared)
{
    struct render_run *run;
    {
        HOLD(&lock);
        struct render_slot *slot = TAILQ_FIRST(&idle_slots);
        if (!slot || idle_count <= spared)
            return false;
        remove_from_idle(slot);
        run = TAKE(slot->run);
    }
    render_run_unref(run);
    return true;
}

struct render_run *render_slot_enter(struct render_slot *slot, render_function *render,
                                     struct node *node)
{
    struct render_run *failed = NULL, *run;
    {
        HOLD(&lock);
        if (slot->users++ == 0 && slot->run)
            remove_from_idle(slot);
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
    struct render_run *unfinished = NULL;
    {
        HOLD(&lock);
        slot->users--;
        if (!slot->users && render_run_is_whole(slot->run)) {
            TAILQ_INSERT_TAIL(&idle_slots, slot, idle);
            idle_count++;
        } else if (!slot->users) {
            unfinished = TAKE(slot->run);
        }
    }
    render_run_unref(run);
    render_run_unref(unfinished);
    evict_one(MOST_IDLE);
}

void render_slot_clear(struct render_slot *slot)
{
    struct render_run *run;
    {
        HOLD(&lock);
        if (slot->run)
            remove_from_idle(slot);
        run = TAKE(slot->run);
    }
    render_run_unref(run);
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
    HOLD(&lock);
    if (bytes > capacity - used)
        return false;
    used += bytes;
    metrics_add(BYTES_GAUGE, bytes);
    return true;
}

bool render_cache_take_room(int fd, int64_t bytes)
{
    while (!disk_has_room(fd, bytes) || !take_from_capacity(bytes))
        if (!evict_one(0))
            return false;
    return true;
}

void render_cache_give_room(int64_t bytes)
{
    HOLD(&lock);
    used -= bytes;
    metrics_add(BYTES_GAUGE, -bytes);
}
