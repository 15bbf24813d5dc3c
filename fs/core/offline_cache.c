#include "fs/core/offline_cache.h"

#include "base/background_job.h"
#include "base/clock.h"
#include "base/log.h"
#include "fs/core/mount.h"
#include "store/location.h"

#define PATIENCE_MS 3000

static int refresh_table(void *context, struct error *err)
{
    struct mounted_table *table = context;
    int64_t began_ms = clock_monotonic_ms();
    AUTO(table_version_unref)
    const struct table_version *version = table_reload(table->table, err);
    table->offline.fresh_until_ms = began_ms + table->mount->options->refresh_ms;
    if (!version && err->code != EINTR && err->code != ENOENT)
        log_failure(table->path, err);
    return version ? 0 : -1;
}

void offline_cache_refresh(struct mounted_table *table)
{
    if (clock_monotonic_ms() >= table->offline.fresh_until_ms)
        background_job_run(table->offline.refresh,
                           background_job_is_failing(table->offline.refresh) ? 0 : PATIENCE_MS,
                           &(struct error){0});
}

static void count_in_folders(struct mounted_table *table, long change)
{
    for (struct mounted_table *at = mounted_parent(table); at; at = mounted_parent(at))
        at->offline.tables_below += change;
}

void offline_cache_update(struct mounted_table *table, bool exists)
{
    const struct mount *mount = table->mount;
    if (table->offline.in_table == exists || !(mount->options->journal || mount->options->pinned) ||
        location_is_local(catalog_identity(mount->catalog)))
        return;
    HOLD(&table->lock);
    if (!table->offline.refresh)
        table->offline.refresh = background_job_new(refresh_table, table, FOREVER);
    if (atomic_exchange(&table->offline.in_table, exists) != exists)
        count_in_folders(table, exists ? 1 : -1);
}

void offline_cache_free(struct offline_cache *offline)
{
    if (!offline->refresh)
        return;
    background_job_cancel(offline->refresh);
    background_job_free(offline->refresh);
}
