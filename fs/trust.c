#include "fs/trust.h"

#include "base/chore.h"
#include "base/clock.h"
#include "base/log.h"
#include "fs/mount.h"
#include "store/location.h"

#define PATIENCE_MS 3000

static bool refresh_table(void *context)
{
    struct mounted_table *table = context;
    struct error err;
    int64_t began_ms = clock_monotonic_ms();
    AUTO(table_version_unref)
    const struct table_version *version = table_reload(table->table, &err);
    table->trust.failing = !version;
    table->trust.fresh_until_ms = began_ms + table->mount->options->refresh_ms;
    if (!version && err.code != EINTR && err.code != ENOENT)
        log_failure(table->path, &err);
    return false;
}

void trust_refresh(struct mounted_table *table)
{
    if (clock_monotonic_ms() >= table->trust.fresh_until_ms)
        chore_request(table->trust.refresh, table->trust.failing ? 0 : PATIENCE_MS);
}

static void count_in_folders(struct mounted_table *table, long change)
{
    for (struct mounted_table *at = mounted_parent(table); at; at = mounted_parent(at))
        at->trust.tables_below += change;
}

void trust_update(struct mounted_table *table, bool exists)
{
    const struct mount *mount = table->mount;
    if (table->trust.in_table == exists || !(mount->options->journal || mount->options->pinned) ||
        location_is_local(catalog_identity(mount->catalog)))
        return;
    HOLD(&table->lock);
    if (!table->trust.refresh)
        table->trust.refresh = chore_new(refresh_table, table, 0);
    if (atomic_exchange(&table->trust.in_table, exists) != exists)
        count_in_folders(table, exists ? 1 : -1);
}

void trust_free(struct trust *trust)
{
    if (trust->refresh)
        chore_free(trust->refresh);
}
