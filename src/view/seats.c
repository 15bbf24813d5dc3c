#include "view/seats.h"

#include <sys/queue.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/lock.h"
#include "base/metrics.h"
#include "base/pool.h"

#define SEAT_BYTES (32 * MIB)
#define FEWEST_SEATS 2 /* for a diff */
#define REMOTE_TURNS 8
#define COPIED_BYTES (256 * KIB)
#define SCRATCH_NAME "a scratch file"

struct candidate {
    TAILQ_ENTRY(candidate) link;
    pthread_cond_t called;
    bool has_turn;
};

struct turns {
    size_t taken;
    TAILQ_HEAD(, candidate) waiting;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t seats = SIZE_MAX, seats_taken;
/* Apart, so that a store that hangs holds up no local table. */
static struct turns local = {.waiting = TAILQ_HEAD_INITIALIZER(local.waiting)};
static struct turns remote = {.waiting = TAILQ_HEAD_INITIALIZER(remote.waiting)};

void seats_set_budget(int64_t bytes)
{
    seats = (size_t)MAX(bytes / SEAT_BYTES, FEWEST_SEATS);
}

/* With the lock held. */
static int wait_for_turn(struct turns *turns, struct error *err)
{
    struct candidate self = {.called = PTHREAD_COND_INITIALIZER};
    TAILQ_INSERT_TAIL(&turns->waiting, &self, link);
    while (!self.has_turn && cancel_check(err) == 0)
        lock_wait_ms(&self.called, &lock, 5 * (int64_t)CANCEL_POLL_MS);
    if (!self.has_turn)
        TAILQ_REMOVE(&turns->waiting, &self, link);
    pthread_cond_destroy(&self.called);
    return self.has_turn ? 0 : -1;
}

int place_take(struct place *place, const struct plan *plan, struct error *err)
{
    struct turns *turns = store_is_local(table_io_store(plan->version->io)) ? &local : &remote;
    size_t most = turns == &local ? MIN(pool_cpu_count() + 1, seats) : REMOTE_TURNS;
    HOLD(&lock);
    if (seats_taken < seats) {
        seats_taken++;
        place->is_seat = true;
        return 0;
    }
    if (turns->taken < most)
        turns->taken++;
    else if (wait_for_turn(turns, err) < 0)
        return -1;
    place->turns = turns;
    metrics_add("bergfs_render_turns_total", 1);
    return 0;
}

void place_leave(struct place *place)
{
    HOLD(&lock);
    struct candidate *next = place->turns ? TAILQ_FIRST(&place->turns->waiting) : NULL;
    if (next) {
        TAILQ_REMOVE(&place->turns->waiting, next, link);
        next->has_turn = true;
        pthread_cond_signal(&next->called);
    } else if (place->turns) {
        place->turns->taken--;
    }
    seats_taken -= place->is_seat;
    *place = (struct place){0};
}

struct scratch {
    int fd;
    int64_t size;
};

static int add_to_scratch(void *context, struct slice bytes, struct error *err)
{
    struct scratch *scratch = context;
    int64_t offset = scratch->size;
    scratch->size += (int64_t)bytes.size;
    return file_write_at(scratch->fd, SCRATCH_NAME, offset, bytes, err);
}

static int send_scratch(struct scratch scratch, struct sink sink, struct error *err)
{
    AUTO(free) char *bytes = mem_alloc(COPIED_BYTES);
    for (int64_t offset = 0; offset < scratch.size; offset += COPIED_BYTES) {
        size_t size = (size_t)MIN(scratch.size - offset, COPIED_BYTES);
        if (file_read_at(scratch.fd, SCRATCH_NAME, offset, bytes, size, err) < 0 ||
            sink_write(sink, (struct slice){bytes, size}, err) < 0)
            return -1;
    }
    return 0;
}

int place_render(const struct plan *plan,
                 int (*render)(void *context, struct sink sink, struct error *err), void *context,
                 struct sink sink, struct error *err)
{
    SCOPED(place_leave) struct place place = {0};
    if (place_take(&place, plan, err) < 0)
        return -1;
    if (place.is_seat)
        return render(context, sink, err);
    SCOPED(file_close) int fd = file_open_scratch(err);
    struct scratch scratch = {fd, 0};
    if (fd < 0 || render(context, (struct sink){add_to_scratch, &scratch}, err) < 0)
        return -1;
    place_leave(&place);
    return send_scratch(scratch, sink, err);
}
