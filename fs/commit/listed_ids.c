#include "fs/commit/listed_ids.h"

#include <limits.h>

#include "base/clock.h"
#include "base/lock.h"
#include "txn/draft/ids.h"

#define LINGER_MS 10000 /* since its last look */
#define MOST_LISTERS 8

struct lister {
    pid_t thread;
    int64_t until_ms;
    struct strings ids; /* sorted */
};

struct listed_ids {
    pthread_mutex_t lock;
    struct lister listers[MOST_LISTERS];
    size_t next;
};

struct listed_ids *listed_ids_new(void)
{
    struct listed_ids *listed = NEW(struct listed_ids);
    pthread_mutex_init(&listed->lock, NULL);
    return listed;
}

void listed_ids_free(struct listed_ids *listed)
{
    for (size_t i = 0; i < MOST_LISTERS; i++)
        strings_free(&listed->listers[i].ids);
    pthread_mutex_destroy(&listed->lock);
    free(listed);
}

static struct lister *find_lister(struct listed_ids *listed, pid_t thread)
{
    for (struct lister *lister = listed->listers; lister < listed->listers + MOST_LISTERS; lister++)
        if (lister->thread == thread && lister->until_ms > clock_monotonic_ms())
            return lister;
    return NULL;
}

static void remember(struct listed_ids *listed, pid_t thread, struct strings ids)
{
    HOLD(&listed->lock);
    struct lister *lister = find_lister(listed, thread);
    if (!lister)
        lister = &listed->listers[listed->next++ % MOST_LISTERS];
    strings_free(&lister->ids);
    *lister = (struct lister){thread, clock_monotonic_ms() + LINGER_MS, ids};
}

int listed_ids_list(const struct place *place, struct listing *listing, struct error *err)
{
    commit_settle(place->area->table);
    AUTO(table_version_unref)
    const struct table_version *version = table_writer_fresh_base(place->area->writer, err);
    if (!version)
        return -1;
    const char *branch = json_string(json_get(place->options, "branch"));
    struct strings ids = {0};
    if (version->metadata)
        ids_list(version->metadata, branch ? branch : MAIN_BRANCH, &ids);
    strings_sort(&ids);
    for (size_t i = 0; i < ids.count; i++) {
        const char *id = ids.items[i];
        bool is_name =
            *id && strlen(id) <= NAME_MAX && !strchr(id, '/') && !commit_name_is_temporary(id);
        if (is_name && !(i && text_equal(id, ids.items[i - 1])))
            listing_add(listing, id, S_IFREG);
    }
    remember(place->area->listed_ids, listing->asker, ids);
    return 0;
}

static int compare_id(const void *id, const void *item)
{
    return strcmp(id, *(char *const *)item);
}

bool listed_ids_exists_for(struct listed_ids *listed, const char *id, pid_t thread)
{
    HOLD(&listed->lock);
    struct lister *lister = find_lister(listed, thread);
    if (!lister || !lister->ids.count ||
        !bsearch(id, lister->ids.items, lister->ids.count, sizeof(char *), compare_id))
        return false;
    lister->until_ms = clock_monotonic_ms() + LINGER_MS;
    return true;
}
