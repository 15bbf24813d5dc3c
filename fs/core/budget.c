#include "fs/core/budget.h"

#include <malloc.h>

#include "base/limits.h"

#define ENTRY_OVERHEAD 400 /* for the node that names it */
#define LEAST_TRIM_BYTES (4 * MIB)

static struct object_cache cache = {PTHREAD_MUTEX_INITIALIZER, .bytes_gauge = "bergfs_kept_bytes"};
static atomic_size_t evicted_since_trim;

void budget_set(int64_t bytes)
{
    object_cache_set_budget(&cache, (size_t)bytes);
}

void *budget_find(const char *key)
{
    return object_cache_get(&cache, slice_of(key));
}

void budget_put(const char *key, struct cache_kind *kind, const void *value, size_t bytes)
{
    size_t evicted =
        object_cache_put_as(&cache, kind, slice_of(key), value, bytes + ENTRY_OVERHEAD);
    if (!evicted || atomic_fetch_add(&evicted_since_trim, evicted) + evicted <
                        MAX(cache.budget / 4, (size_t)LEAST_TRIM_BYTES))
        return;
    evicted_since_trim = 0;
#ifdef __GLIBC__
    /* What one thread's heap has freed is of no use to another's, so each would grow to the budget.
     */
    malloc_trim(0);
#endif
}

void budget_drop(const char *key)
{
    object_cache_drop(&cache, slice_of(key));
}

void budget_drop_all(void)
{
    while (object_cache_drop_oldest(&cache))
        continue;
}
