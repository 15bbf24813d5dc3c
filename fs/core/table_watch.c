#include "fs/core/table_watch.h"

#include "base/background_job.h"
#include "base/log.h"
#include "fs/core/table_state.h"

#define SHORTEST_POLL_MS 100

struct table_watch {
    struct mounted_table *table;
    size_t users; /* under `lock` */
    struct wait_queue queue;
    struct background_job *poll;
    /* For the job alone. */
    uint64_t serial;
    bool failing;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map watches; /* by the table's path */

/* A store that is down ends no wait: the commits will still be there when it is back. */
static int poll_table(void *context, struct error *err)
{
    struct table_watch *watch = context;
    struct mounted_table *table = watch->table;
    AUTO(table_state_unref) const struct table_state *state = table_state_published(table, err);
    bool is_gone = !state && err->code == ENOENT;
    if (!state && !is_gone && !watch->failing && err->code != EINTR)
        log_failure(table->path, err);
    watch->failing = !state;
    if (is_gone || (state && state->serial != watch->serial)) {
        watch->serial = state ? state->serial : 0;
        wait_queue_wake(&watch->queue);
    }
    /* A round that fails is run again after the interval, until the job is freed. */
    return error_set(err, EAGAIN, "the table may change again");
}

static void poll_now(void *context)
{
    background_job_schedule(((struct table_watch *)context)->poll, 0);
}

struct table_watch *table_watch_join(struct mounted_table *table)
{
    HOLD(&lock);
    struct table_watch *watch = map_get(&watches, slice_of(table->path));
    if (!watch) {
        watch = NEW(struct table_watch);
        watch->table = table;
        watch->poll = background_job_new(poll_table, watch,
                                         MAX(table->mount->options->refresh_ms, SHORTEST_POLL_MS));
        map_put(&watches, slice_of(table->path), watch);
        table_on_new_version(table->table, poll_now, watch);
        poll_now(watch);
    }
    watch->users++;
    return watch;
}

static bool is_last_to_leave(struct table_watch *watch)
{
    HOLD(&lock);
    if (--watch->users)
        return false;
    table_on_new_version(watch->table->table, NULL, NULL);
    map_remove(&watches, slice_of(watch->table->path));
    if (!watches.count)
        map_free(&watches);
    return true;
}

void table_watch_leave(struct table_watch *watch)
{
    if (!is_last_to_leave(watch))
        return;
    background_job_cancel(watch->poll);
    background_job_free(watch->poll);
    free(watch);
}

struct wait_ticket table_watch_ticket(struct table_watch *watch)
{
    return wait_ticket_of(&watch->queue);
}
