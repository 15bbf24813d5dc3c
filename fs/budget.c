#include "fs/budget.h"

#include <malloc.h>
#include <sys/queue.h>

#include "base/limits.h"
#include "base/lock.h"
#include "base/map.h"
#include "base/metrics.h"

#define BYTES_GAUGE "bergfs_kept_bytes"
#define ENTRY_OVERHEAD 512
#define LEAST_TRIM_BYTES (4 * MIB)

struct entry {
    TAILQ_ENTRY(entry) link;
    char *key;
    struct kept_kind *kind;
    void *value;
    int64_t bytes;
    bool evicted;
};

TAILQ_HEAD(entries, entry);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map by_key;
static struct entries by_age = TAILQ_HEAD_INITIALIZER(by_age); /* oldest first */
static int64_t budget, used, evicted_since_trim;

void budget_set(int64_t bytes)
{
    HOLD(&lock);
    budget = bytes;
}

static void resize(struct entry *entry, int64_t bytes)
{
    if (bytes != entry->bytes)
        metrics_add(BYTES_GAUGE, bytes - entry->bytes);
    used += bytes - entry->bytes;
    entry->bytes = bytes;
}

static void mark_used(struct entry *entry)
{
    TAILQ_REMOVE(&by_age, entry, link);
    TAILQ_INSERT_TAIL(&by_age, entry, link);
}

static void retire(struct entry *entry, struct entries *retired)
{
    map_remove(&by_key, slice_of(entry->key));
    TAILQ_REMOVE(&by_age, entry, link);
    TAILQ_INSERT_TAIL(retired, entry, link);
    resize(entry, 0);
    entry->kind->count--;
    metrics_add(entry->kind->gauge, -1);
}

/* Runs when the lock is free again, since letting go of a value may come back here. */
static void free_retired(struct entries *retired)
{
    for (struct entry *entry = TAILQ_FIRST(retired), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry->evicted && entry->kind->evicted)
            entry->kind->evicted(entry->value);
        entry->kind->unref(entry->value);
        free(entry->key);
        free(entry);
    }
}

#define RETIRED(name) SCOPED(free_retired) struct entries name = TAILQ_HEAD_INITIALIZER(name)

void *budget_find(const char *key)
{
    HOLD(&lock);
    struct entry *entry = map_get(&by_key, slice_of(key));
    if (!entry)
        return NULL;
    mark_used(entry);
    entry->kind->ref(entry->value);
    return entry->value;
}

static struct entry *add_entry(const char *key, struct kept_kind *kind, void *value)
{
    struct entry *entry = NEW(struct entry);
    *entry = (struct entry){.key = mem_strdup(key), .kind = kind, .value = value};
    kind->ref(value);
    kind->count++;
    metrics_add(kind->gauge, 1);
    map_put(&by_key, slice_of(entry->key), entry);
    TAILQ_INSERT_TAIL(&by_age, entry, link);
    return entry;
}

/* True when so much has been evicted that the heaps should be trimmed. */
static bool keep_and_evict(const char *key, struct kept_kind *kind, void *value, size_t bytes)
{
    RETIRED(retired);
    HOLD(&lock);
    struct entry *entry = map_get(&by_key, slice_of(key));
    if (entry && entry->value != value)
        retire(TAKE(entry), &retired);
    if (!entry)
        entry = add_entry(key, kind, value);
    mark_used(entry);
    resize(entry, (int64_t)bytes + ENTRY_OVERHEAD);

    for (struct entry *old = TAILQ_FIRST(&by_age), *next; old && used > budget; old = next) {
        next = TAILQ_NEXT(old, link);
        old->evicted = old->kind->count > old->kind->spared;
        if (old->evicted) {
            evicted_since_trim += old->bytes;
            retire(old, &retired);
        }
    }
    if (evicted_since_trim < MAX(budget / 4, LEAST_TRIM_BYTES))
        return false;
    evicted_since_trim = 0;
    return true;
}

/* What one thread's heap has freed is of no use to another's, so each would grow to the budget. */
static void trim_heaps(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void budget_keep(const char *key, struct kept_kind *kind, void *value, size_t bytes)
{
    if (keep_and_evict(key, kind, value, bytes))
        trim_heaps();
}

void budget_drop(const char *key)
{
    RETIRED(retired);
    HOLD(&lock);
    struct entry *entry = map_get(&by_key, slice_of(key));
    if (entry)
        retire(entry, &retired);
}

void budget_drop_all(void)
{
    RETIRED(retired);
    HOLD(&lock);
    while (!TAILQ_EMPTY(&by_age))
        retire(TAILQ_FIRST(&by_age), &retired);
    map_free(&by_key);
}
