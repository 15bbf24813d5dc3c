#include "fs/render/cache.h"

#include <sys/statvfs.h>

#include "base/background_job.h"
#include "base/cancel.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/limits.h"
#include "base/metrics.h"
#include "base/object_cache.h"

#define BYTES_GAUGE "bergfs_render_cache_bytes"
#define MOST_IDLE 512 /* each holds a descriptor or a little memory */
#define MOST_PAUSED 4 /* each holds a thread and a scan */
#define PAUSE_MS 10000
#define DISK_RESERVE_BYTES (1 * GIB) /* or a twentieth of a small disk: journals need it more */

static void unref_run(const void *run)
{
    render_run_unref((void *)run);
}

/* Guards the slots. A run that may still be at work is let go of outside it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct object_cache idle = {PTHREAD_MUTEX_INITIALIZER,
                                   .kind = {unref_run, .spared = MOST_IDLE}};
/* Those whose last user was interrupted, and may well ask again. */
static struct object_cache paused = {PTHREAD_MUTEX_INITIALIZER,
                                     .kind = {unref_run, .spared = MOST_PAUSED}};
/* Held while one is stopped, so that its node waits for that before it goes. */
static pthread_mutex_t pause_lock = PTHREAD_MUTEX_INITIALIZER;
static struct background_job *pause_ending;
static _Atomic int64_t pause_ends_ms;
static _Atomic int64_t room;

#define KEY_OF(slot) ((struct slice){(const char *)&(slot), sizeof(slot)})

void render_cache_set_size(int64_t bytes)
{
    room = bytes;
}

static int end_pauses(void *unused, struct error *err)
{
    (void)unused, (void)err;
    int64_t left_ms = pause_ends_ms - clock_monotonic_ms();
    if (left_ms > 0)
        background_job_schedule(pause_ending, left_ms);
    HOLD(&pause_lock);
    while (left_ms <= 0 && object_cache_drop_oldest(&paused))
        continue;
    return 0;
}

static void make_pause_ending(void)
{
    pause_ending = background_job_new(end_pauses, NULL, FOREVER);
}

static void pause_run(struct render_slot *slot, struct render_run *run)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_pause_ending);
    render_run_pause(run);
    HOLD(&pause_lock);
    object_cache_put(&paused, KEY_OF(slot), run, 1);
    pause_ends_ms = clock_monotonic_ms() + PAUSE_MS;
    background_job_schedule(pause_ending, PAUSE_MS);
}

static struct render_run *take_from(struct object_cache *cache, struct render_slot *slot)
{
    struct render_run *run = object_cache_get(cache, KEY_OF(slot));
    if (run)
        object_cache_drop(cache, KEY_OF(slot));
    return run;
}

struct render_run *render_slot_enter(struct render_slot *slot, render_function *render,
                                     struct node *node)
{
    struct render_run *failed = NULL, *run;
    {
        HOLD(&lock);
        if (slot->users++ == 0 && !(slot->run = take_from(&idle, slot)))
            slot->run = take_from(&paused, slot);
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
    bool was_interrupted;
    {
        HOLD(&lock);
        was_interrupted = slot->was_interrupted || cancel_requested();
        slot->was_interrupted = --slot->users && was_interrupted;
        if (!slot->users && render_run_is_whole(left = TAKE(slot->run)))
            object_cache_put(&idle, KEY_OF(slot), left, 0);
    }
    if (left && was_interrupted && !render_run_is_whole(left))
        pause_run(slot, left);
    render_run_unref(run);
    render_run_unref(left);
}

void render_slot_clear(struct render_slot *slot)
{
    object_cache_drop(&idle, KEY_OF(slot));
    HOLD(&pause_lock);
    object_cache_drop(&paused, KEY_OF(slot));
}

void render_cache_free_descriptors(void)
{
    while (descriptors_are_scarce() && object_cache_drop_oldest(&idle))
        continue;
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
