#include "catalog/table.h"

#include "base/cancel.h"
#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"

/* Long enough that the steps of one path do not each wait for a store that is down. */
#define FAILURE_LIFE_MS 1000

/*
 * One load runs at a time, with the lock released, and others wait for its result. An answer is as
 * fresh as the moment at which its load or commit began.
 */
struct table {
    struct catalog *catalog;
    struct strings name;
    int64_t refresh_ms;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t load_ended;
    const struct table_version *version;
    int64_t fresh_until_ms;
    uint64_t commits; /* counts those that ended, however */
    uint64_t loads_begun, loads_ended;
    uint64_t answered_by;  /* the last load that gave an answer: `version`, or else `failure` */
    struct error *failure; /* NULL unless that load failed */
    int64_t failure_until_ms;
    void (*listener)(void *context);
    void *listener_context;
};

enum demand {
    DEMAND_RECENT,       /* a recent answer, even a failure */
    DEMAND_RECENT_TABLE, /* a recent version, else as DEMAND_NEW */
    DEMAND_NEW,          /* the answer of a load that begins after the call */
};

struct table *table_new(struct catalog *catalog, const struct strings *name, int64_t refresh_ms)
{
    struct table *table = NEW(struct table);
    table->catalog = catalog;
    table->refresh_ms = refresh_ms;
    strings_add_all(&table->name, name);
    pthread_mutex_init(&table->lock, NULL);
    pthread_cond_init(&table->load_ended, NULL);
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    table_version_unref(table->version);
    free(table->failure);
    strings_free(&table->name);
    pthread_cond_destroy(&table->load_ended);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

struct catalog *table_catalog(const struct table *table)
{
    return table->catalog;
}

const struct strings *table_name(const struct table *table)
{
    return &table->name;
}

static bool is_same_table(const struct table_version *a, const struct table_version *b)
{
    return text_equal(a->metadata->table_uuid, b->metadata->table_uuid);
}

/* Only to order a load and a commit that overlapped; otherwise the catalog's word is final. */
static bool is_later(const struct table_version *a, const struct table_version *b)
{
    const struct metadata *left = a->metadata, *right = b->metadata;
    if (is_same_table(a, b) && a->number >= 0 && b->number >= 0 && a->number != b->number)
        return a->number > b->number;
    if (is_same_table(a, b) && left->last_sequence_number != right->last_sequence_number)
        return left->last_sequence_number > right->last_sequence_number;
    return left->last_updated_ms > right->last_updated_ms;
}

static void hold_version(struct table *table, const struct table_version *version)
{
    const struct table_version *old = table->version;
    if (old && version && !is_same_table(old, version)) {
        AUTO(free) char *name = strings_join(&table->name, "/");
        log_warning("/%s: another table, with UUID %s, has taken the place of %s", name,
                    version->metadata->table_uuid, old->metadata->table_uuid);
    }
    table->version = table_version_ref(version);
    if (version && version != old && table->listener)
        table->listener(table->listener_context);
    table_version_unref(old);
}

void table_on_new_version(struct table *table, void (*listener)(void *context), void *context)
{
    HOLD(&table->lock);
    table->listener = listener;
    table->listener_context = context;
}

static void note_failure(struct table *table, const struct error *err)
{
    free(table->failure);
    table->failure = mem_alloc(sizeof *err);
    *table->failure = *err;
    table->fresh_until_ms = 0;
    /* A missing table is cheap to ask for, and may appear at any moment. */
    table->failure_until_ms =
        err->code == ENOENT ? 0 : clock_monotonic_ms() + MIN(table->refresh_ms, FAILURE_LIFE_MS);
    if (err->code == ENOENT)
        hold_version(table, NULL);
}

/* Called with the lock held, which it releases meanwhile. Fails only when cancelled. */
static int run_load(struct table *table, struct error *err)
{
    uint64_t load = ++table->loads_begun, commits = table->commits;
    int64_t began_ms = clock_monotonic_ms();
    const struct table_version *known = table_version_ref(table->version);
    pthread_mutex_unlock(&table->lock);
    AUTO(table_version_unref)
    const struct table_version *loaded = catalog_load(table->catalog, &table->name, known, err);
    table_version_unref(known);
    pthread_mutex_lock(&table->lock);
    table->loads_ended = load;
    pthread_cond_broadcast(&table->load_ended);

    bool overlapped = table->commits != commits;
    if (!loaded && err->code == EINTR)
        return -1;
    if (overlapped && (loaded ? !table->version : err->code == ENOENT))
        return 0; /* It may predate the commit, and there is nothing to compare it with. */
    table->answered_by = load;
    if (!loaded) {
        note_failure(table, err);
        return 0;
    }
    free(TAKE(table->failure));
    if (!overlapped || is_later(loaded, table->version))
        hold_version(table, loaded);
    if (!overlapped)
        table->fresh_until_ms = began_ms + table->refresh_ms;
    return 0;
}

static const struct table_version *get_version(struct table *table, enum demand demand,
                                               struct error *err)
{
    HOLD(&table->lock);
    int64_t asked_ms = clock_monotonic_ms();
    uint64_t loads_before = table->loads_begun;
    for (;;) {
        bool answered = table->answered_by > loads_before;
        if (table->failure &&
            (answered || (demand == DEMAND_RECENT && asked_ms < table->failure_until_ms))) {
            *err = *table->failure;
            return NULL;
        }
        if (table->version &&
            (answered || (demand != DEMAND_NEW && asked_ms < table->fresh_until_ms)))
            return table_version_ref(table->version);
        if (table->loads_begun == table->loads_ended) {
            if (run_load(table, err) < 0)
                return NULL;
        } else if (!lock_wait_ms(&table->load_ended, &table->lock, CANCEL_POLL_MS) &&
                   cancel_check(err) < 0) {
            return NULL;
        }
    }
}

const struct table_version *table_current(struct table *table, struct error *err)
{
    return get_version(table, DEMAND_RECENT, err);
}

const struct table_version *table_reload(struct table *table, struct error *err)
{
    return get_version(table, DEMAND_NEW, err);
}

const struct table_version *table_known(struct table *table)
{
    HOLD(&table->lock);
    return table_version_ref(table->version);
}

const struct table_version *table_commit_base(struct table *table, struct error *err)
{
    const struct table_version *version = get_version(table, DEMAND_RECENT_TABLE, err);
    if (version || err->code != ENOENT)
        return version;
    version = catalog_stage(table->catalog, &table->name, err);
    return version || err->code != EEXIST ? version : table_reload(table, err);
}

enum publish_outcome table_commit(struct table *table, const struct table_version *base,
                                  const struct edit *edit, const struct strings *written,
                                  const struct table_version **committed, struct error *err)
{
    int64_t began_ms = clock_monotonic_ms();
    enum publish_outcome outcome =
        catalog_commit(table->catalog, &table->name, base, edit, written, committed, err);
    HOLD(&table->lock);
    table->commits++;
    if (outcome != PUBLISH_DONE) {
        table->fresh_until_ms = 0;
        return outcome;
    }
    if (!table->version || table->version == base || is_later(*committed, table->version))
        hold_version(table, *committed);
    free(TAKE(table->failure));
    table->fresh_until_ms = MAX(table->fresh_until_ms, began_ms + table->refresh_ms);
    return outcome;
}

void table_unload(struct table *table)
{
    HOLD(&table->lock);
    hold_version(table, NULL);
}
