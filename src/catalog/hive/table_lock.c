#include "catalog/hive/table_lock.h"

#include <stdio.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/log.h"

#define AGENT_PREFIX "bergfs-"
#define BEATS_PER_STALE_TIME 6

/* Numbers of hive_metastore.thrift. */
enum {
    LOCK_EXCLUSIVE = 3,
    LEVEL_TABLE = 2,
    OPERATION_NO_TXN = 6,
    STATE_ACQUIRED = 1,
    STATE_WAITING
};
enum { SHOWN_ID = 1, SHOWN_HEARTBEAT = 8, SHOWN_AGENT = 13 };

/* For the calls whose one argument is a struct that starts with a lock's id. */
static int call_on(const struct table_lock *lock, struct hive_call *call, int64_t id,
                   struct error *err)
{
    wire_add(&call->arena, wire_add(&call->arena, hive_call_begin(call), 1, WIRE_STRUCT), 1,
             WIRE_I64)
        ->number = id;
    return hive_call_run(lock->client, call, err);
}

static int unlock(const struct table_lock *lock, int64_t id, struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {"unlock", .codes = {[1] = ENOENT}};
    return call_on(lock, &call, id, err) < 0 && err->code != ENOENT ? -1 : 0;
}

int table_lock_prove(const struct table_lock *lock, struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {"heartbeat", .codes = {[1] = EBUSY}};
    return call_on(lock, &call, lock->id, err);
}

static int beat(void *context, struct error *err)
{
    struct table_lock *lock = context;
    background_job_schedule(lock->heartbeats, lock->stale_ms / BEATS_PER_STALE_TIME);
    return table_lock_prove(lock, err);
}

/* The first of the table's locks, in the call's arena; NULL also after a failure. */
static const struct wire_value *show_locks(const struct table_lock *lock, struct hive_call *call)
{
    *call = (struct hive_call){.method = "show_locks"};
    struct wire_value *request = wire_add(&call->arena, hive_call_begin(call), 1, WIRE_STRUCT);
    wire_add_text(&call->arena, request, 1, lock->database);
    wire_add_text(&call->arena, request, 2, lock->table);
    hive_call_run(lock->client, call, &(struct error){0});
    return wire_first(wire_field(call->result, 1));
}

/* The oldest lock of another bergfs, as it was last seen to change. */
struct suspect {
    int64_t id, heartbeat, since_ms;
};

static void break_if_stale(const struct table_lock *lock, struct suspect *suspect)
{
    SCOPED(hive_call_free) struct hive_call call;
    struct suspect oldest = {.id = lock->id, .since_ms = clock_monotonic_ms()};
    for (const struct wire_value *shown = show_locks(lock, &call); shown; shown = shown->next) {
        const char *agent = wire_text(wire_field(shown, SHOWN_AGENT));
        int64_t id = wire_number(wire_field(shown, SHOWN_ID));
        if (agent && text_starts_with(agent, AGENT_PREFIX) && id < oldest.id) {
            oldest.id = id;
            oldest.heartbeat = wire_number(wire_field(shown, SHOWN_HEARTBEAT));
        }
    }
    if (oldest.id != suspect->id || oldest.heartbeat != suspect->heartbeat)
        *suspect = oldest;
    else if (oldest.id != lock->id && oldest.since_ms - suspect->since_ms >= lock->stale_ms &&
             unlock(lock, oldest.id, &(struct error){0}) == 0)
        log_warning("took away a lock on %s.%s that its holder had left", lock->database,
                    lock->table);
}

/* Returns the lock's state. */
static int request_lock(struct table_lock *lock, struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {"lock", .changes = true};
    struct arena *arena = &call.arena;
    struct wire_value *request = wire_add(arena, hive_call_begin(&call), 1, WIRE_STRUCT);
    struct wire_value *component =
        wire_add(arena, wire_add_list(arena, request, 1, WIRE_STRUCT), 0, WIRE_STRUCT);
    wire_add(arena, component, 1, WIRE_I32)->number = LOCK_EXCLUSIVE;
    wire_add(arena, component, 2, WIRE_I32)->number = LEVEL_TABLE;
    wire_add_text(arena, component, 3, lock->database);
    wire_add_text(arena, component, 4, lock->table);
    wire_add(arena, component, 6, WIRE_I32)->number = OPERATION_NO_TXN;
    char host[128] = "unknown";
    gethostname(host, sizeof host - 1);
    wire_add_text(arena, request, 3, lock->client->user ? lock->client->user : "bergfs");
    wire_add_text(arena, request, 4, host);
    snprintf(lock->agent, sizeof lock->agent, AGENT_PREFIX "%s", uuid_random().text);
    wire_add_text(arena, request, 5, lock->agent);
    if (hive_call_run(lock->client, &call, err) < 0)
        return -1;
    lock->id = wire_number(wire_field(call.result, 1));
    return (int)wire_number(wire_field(call.result, 2));
}

/* Returns the lock's state. It counts as a heartbeat. */
static int check_lock(const struct table_lock *lock, struct error *err)
{
    SCOPED(hive_call_free) struct hive_call call = {"check_lock", .codes = {[3] = EBUSY}};
    return call_on(lock, &call, lock->id, err) < 0 ? -1
                                                   : (int)wire_number(wire_field(call.result, 2));
}

int table_lock_acquire(struct table_lock *lock, struct error *err)
{
    struct suspect suspect = {0};
    int64_t began_ms = clock_monotonic_ms();
    int state = request_lock(lock, err);
    for (int attempt = 0; state == STATE_WAITING; attempt++) {
        int64_t waited_ms = clock_monotonic_ms() - began_ms;
        if (waited_ms > lock->stale_ms * 7 / 4)
            break;
        if (waited_ms > lock->stale_ms / BEATS_PER_STALE_TIME)
            break_if_stale(lock, &suspect);
        state = cancel_backoff(attempt, 10, MIN(lock->stale_ms / 10, 500) + 1, err) < 0
                    ? -1
                    : check_lock(lock, err);
    }
    if (state < 0)
        return -1;
    if (state != STATE_ACQUIRED)
        return error_set(err, EBUSY, "another writer holds the Hive Metastore's lock on %s.%s",
                         lock->database, lock->table);
    lock->heartbeats = background_job_new(beat, lock, FOREVER);
    background_job_schedule(lock->heartbeats, lock->stale_ms / BEATS_PER_STALE_TIME);
    return 0;
}

/* The request may have been granted, though its answer was lost. */
static int64_t find_own(const struct table_lock *lock)
{
    SCOPED(hive_call_free) struct hive_call call;
    for (const struct wire_value *shown = show_locks(lock, &call); shown; shown = shown->next)
        if (text_equal(wire_text(wire_field(shown, SHOWN_AGENT)), lock->agent))
            return wire_number(wire_field(shown, SHOWN_ID));
    return 0;
}

void table_lock_release(struct table_lock *lock)
{
    if (lock->heartbeats) {
        background_job_cancel(lock->heartbeats);
        background_job_free(lock->heartbeats);
    }
    struct cancel_token *token = cancel_enter(NULL);
    struct error err;
    int64_t id = lock->id || !*lock->agent ? lock->id : find_own(lock);
    if (id && !lock->abandoned && unlock(lock, id, &err) < 0)
        log_warning("the lock on %s.%s stays until it is stale: %s", lock->database, lock->table,
                    err.message);
    cancel_enter(token);
}
