#include "fs/commit/roster.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"

/* The kernel queues a release before close returns; this is for it to reach its handler. */
#define RELEASE_GRACE_MS 100
#define LINGER_MS 1000
#define LINGERING_NAMES 32

struct lingering {
    char *name;
    pid_t thread;
    int64_t size, until_ms;
};

struct roster {
    pthread_mutex_t lock;
    pthread_cond_t released;
    LIST_HEAD(, roster_entry) entries;
    atomic_size_t awaited_count;
    uint64_t last_awaited;
    struct lingering lingering[LINGERING_NAMES];
    size_t next_lingering;
};

void node_list_free(struct node_list *list)
{
    for (size_t i = 0; i < list->nodes.count; i++)
        node_unref(list->nodes.items[i]);
    free(list->nodes.items);
}

struct roster *roster_new(void)
{
    struct roster *roster = NEW(struct roster);
    pthread_mutex_init(&roster->lock, NULL);
    pthread_cond_init(&roster->released, NULL);
    return roster;
}

void roster_free(struct roster *roster)
{
    for (size_t i = 0; i < LINGERING_NAMES; i++)
        free(roster->lingering[i].name);
    pthread_mutex_destroy(&roster->lock);
    pthread_cond_destroy(&roster->released);
    free(roster);
}

void roster_add(struct roster *roster, struct roster_entry *entry)
{
    HOLD(&roster->lock);
    LIST_INSERT_HEAD(&roster->entries, entry, link);
}

void roster_remove(struct roster *roster, struct roster_entry *entry)
{
    HOLD(&roster->lock);
    LIST_REMOVE(entry, link);
}

bool roster_is_empty(struct roster *roster)
{
    HOLD(&roster->lock);
    return LIST_EMPTY(&roster->entries);
}

/* What is known of a caller; looked up only once a name matches. */
struct caller {
    pid_t process;
    bool only_removes;
};

static struct caller identify(pid_t thread)
{
    char name[16];
    process_name(thread, name);
    return (struct caller){process_of_thread(thread),
                           strcmp(name, "rm") == 0 || strcmp(name, "unlink") == 0};
}

static bool exists_for(struct roster_entry *entry, struct caller caller, uid_t uid)
{
    if (entry->opener == caller.process || (caller.only_removes && (uid == entry->uid || !uid)))
        return true;
    if (!entry->openers_parent)
        entry->openers_parent = process_parent(entry->opener);
    return entry->openers_parent == caller.process;
}

void roster_find(struct roster *roster, const char *name, const struct request *request,
                 struct node_list *found)
{
    if (!request->pid)
        return;
    struct caller caller = {0};
    HOLD(&roster->lock);
    for (struct roster_entry *entry = LIST_FIRST(&roster->entries); entry;
         entry = LIST_NEXT(entry, link)) {
        if (entry->nameless || strcmp(entry->name, name) != 0)
            continue;
        if (!caller.process)
            caller = identify(request->pid);
        if (exists_for(entry, caller, request->uid))
            VECTOR_PUSH(&found->nodes, node_ref(entry->node));
    }
}

static void stop_awaiting(struct roster *roster, struct roster_entry *entry)
{
    if (!entry->awaited)
        return;
    entry->awaited = 0;
    roster->awaited_count--;
    pthread_cond_broadcast(&roster->released);
}

void roster_set_outlook(struct roster *roster, struct roster_entry *entry,
                        enum close_outlook outlook)
{
    HOLD(&roster->lock);
    if (outlook == CLOSE_NOT_DUE) {
        stop_awaiting(roster, entry);
        return;
    }
    if (!entry->awaited) {
        entry->awaited = ++roster->last_awaited;
        roster->awaited_count++;
    }
    entry->due_ms = outlook == CLOSE_ARRIVED ? INT64_MAX : clock_monotonic_ms() + RELEASE_GRACE_MS;
}

/* How long the closes expected up to `last` may still take. */
static int64_t time_to_wait_ms(const struct roster *roster, uint64_t last, int64_t latest_due_ms)
{
    int64_t now_ms = clock_monotonic_ms(), until_ms = now_ms;
    for (const struct roster_entry *entry = LIST_FIRST(&roster->entries); entry;
         entry = LIST_NEXT(entry, link)) {
        if (entry->awaited && entry->awaited <= last)
            until_ms =
                MAX(until_ms, entry->due_ms == INT64_MAX ? now_ms + CANCEL_POLL_MS
                                                         : MIN(entry->due_ms, latest_due_ms));
    }
    return until_ms - now_ms;
}

void roster_await_closes(struct roster *roster)
{
    if (!roster->awaited_count)
        return;
    HOLD(&roster->lock);
    uint64_t last = roster->last_awaited;
    int64_t latest_due_ms = clock_monotonic_ms() + RELEASE_GRACE_MS, wait_ms;
    while ((wait_ms = time_to_wait_ms(roster, last, latest_due_ms)) > 0 && !cancel_requested())
        lock_wait_ms(&roster->released, &roster->lock, wait_ms);
}

static struct lingering *find_lingering(struct roster *roster, const char *name, pid_t thread)
{
    for (struct lingering *slot = roster->lingering; slot < roster->lingering + LINGERING_NAMES;
         slot++)
        if (slot->thread == thread && text_equal(slot->name, name))
            return slot;
    return NULL;
}

void roster_linger(struct roster *roster, const char *name, pid_t thread, int64_t size)
{
    HOLD(&roster->lock);
    struct lingering *slot = find_lingering(roster, name, thread);
    if (!slot)
        slot = &roster->lingering[roster->next_lingering++ % LINGERING_NAMES];
    free(slot->name);
    *slot = (struct lingering){mem_strdup(name), thread, size, clock_monotonic_ms() + LINGER_MS};
}

int64_t roster_lingering(struct roster *roster, const char *name, pid_t thread, bool remove)
{
    HOLD(&roster->lock);
    struct lingering *slot = find_lingering(roster, name, thread);
    if (!slot || slot->until_ms < clock_monotonic_ms())
        return -1;
    if (remove)
        free(TAKE(slot->name));
    return slot->size;
}
