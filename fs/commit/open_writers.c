#include "fs/commit/open_writers.h"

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

struct open_writers {
    pthread_mutex_t lock;
    pthread_cond_t released;
    LIST_HEAD(, open_writer) entries;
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

struct open_writers *open_writers_new(void)
{
    struct open_writers *open_writers = NEW(struct open_writers);
    pthread_mutex_init(&open_writers->lock, NULL);
    pthread_cond_init(&open_writers->released, NULL);
    return open_writers;
}

void open_writers_free(struct open_writers *open_writers)
{
    for (size_t i = 0; i < LINGERING_NAMES; i++)
        free(open_writers->lingering[i].name);
    pthread_mutex_destroy(&open_writers->lock);
    pthread_cond_destroy(&open_writers->released);
    free(open_writers);
}

void open_writers_add(struct open_writers *open_writers, struct open_writer *entry)
{
    HOLD(&open_writers->lock);
    LIST_INSERT_HEAD(&open_writers->entries, entry, link);
}

void open_writers_remove(struct open_writers *open_writers, struct open_writer *entry)
{
    HOLD(&open_writers->lock);
    LIST_REMOVE(entry, link);
}

bool open_writers_is_empty(struct open_writers *open_writers)
{
    HOLD(&open_writers->lock);
    return LIST_EMPTY(&open_writers->entries);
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

static bool exists_for(struct open_writer *entry, struct caller caller, uid_t uid)
{
    if (entry->opener == caller.process || (caller.only_removes && (uid == entry->uid || !uid)))
        return true;
    if (entry->openers_parent <= 0)
        entry->openers_parent = process_parent(entry->opener);
    return entry->openers_parent == caller.process;
}

void open_writers_find(struct open_writers *open_writers, const char *name,
                       const struct request *request, struct node_list *found)
{
    if (!request->pid)
        return;
    struct caller caller = {0};
    HOLD(&open_writers->lock);
    for (struct open_writer *entry = LIST_FIRST(&open_writers->entries); entry;
         entry = LIST_NEXT(entry, link)) {
        if (entry->nameless || strcmp(entry->name, name) != 0)
            continue;
        if (!caller.process)
            caller = identify(request->pid);
        if (exists_for(entry, caller, request->uid))
            VECTOR_PUSH(&found->nodes, node_ref(entry->node));
    }
}

static void stop_awaiting(struct open_writers *open_writers, struct open_writer *entry)
{
    if (!entry->awaited)
        return;
    entry->awaited = 0;
    open_writers->awaited_count--;
    pthread_cond_broadcast(&open_writers->released);
}

void open_writers_set_outlook(struct open_writers *open_writers, struct open_writer *entry,
                              enum close_outlook outlook)
{
    HOLD(&open_writers->lock);
    if (outlook == CLOSE_NOT_DUE) {
        stop_awaiting(open_writers, entry);
        return;
    }
    if (!entry->awaited) {
        entry->awaited = ++open_writers->last_awaited;
        open_writers->awaited_count++;
    }
    entry->due_ms = outlook == CLOSE_ARRIVED ? INT64_MAX : clock_monotonic_ms() + RELEASE_GRACE_MS;
}

/* How long the closes expected up to `last` may still take. */
static int64_t time_to_wait_ms(const struct open_writers *open_writers, uint64_t last,
                               int64_t latest_due_ms)
{
    int64_t now_ms = clock_monotonic_ms(), until_ms = now_ms;
    for (const struct open_writer *entry = LIST_FIRST(&open_writers->entries); entry;
         entry = LIST_NEXT(entry, link)) {
        if (entry->awaited && entry->awaited <= last)
            until_ms =
                MAX(until_ms, entry->due_ms == INT64_MAX ? now_ms + CANCEL_POLL_MS
                                                         : MIN(entry->due_ms, latest_due_ms));
    }
    return until_ms - now_ms;
}

void open_writers_await_closes(struct open_writers *open_writers)
{
    if (!open_writers->awaited_count)
        return;
    HOLD(&open_writers->lock);
    uint64_t last = open_writers->last_awaited;
    int64_t latest_due_ms = clock_monotonic_ms() + RELEASE_GRACE_MS, wait_ms;
    while ((wait_ms = time_to_wait_ms(open_writers, last, latest_due_ms)) > 0 &&
           !cancel_requested())
        lock_wait_ms(&open_writers->released, &open_writers->lock, wait_ms);
}

static struct lingering *find_lingering(struct open_writers *open_writers, const char *name,
                                        pid_t thread)
{
    for (struct lingering *slot = open_writers->lingering;
         slot < open_writers->lingering + LINGERING_NAMES; slot++)
        if (slot->thread == thread && text_equal(slot->name, name))
            return slot;
    return NULL;
}

void open_writers_linger(struct open_writers *open_writers, const char *name, pid_t thread,
                         int64_t size)
{
    HOLD(&open_writers->lock);
    struct lingering *slot = find_lingering(open_writers, name, thread);
    if (!slot)
        slot = &open_writers->lingering[open_writers->next_lingering++ % LINGERING_NAMES];
    free(slot->name);
    *slot = (struct lingering){mem_strdup(name), thread, size, clock_monotonic_ms() + LINGER_MS};
}

int64_t open_writers_lingering(struct open_writers *open_writers, const char *name, pid_t thread,
                               bool remove)
{
    HOLD(&open_writers->lock);
    struct lingering *slot = find_lingering(open_writers, name, thread);
    if (!slot || slot->until_ms < clock_monotonic_ms())
        return -1;
    if (remove)
        free(TAKE(slot->name));
    return slot->size;
}
