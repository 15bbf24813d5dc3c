/*
 * A journal promises to take appends, and to show the last published state, while the store is
 * down, and a pin needs no news. On such a mount of a remote source, a table that has been loaded
 * is served from memory: the way to it costs no request, and it is refreshed on the side.
 * Thread-safe.
 */
#ifndef BERGFS_FS_CORE_OFFLINE_CACHE_H
#define BERGFS_FS_CORE_OFFLINE_CACHE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct mounted_table;

/* Zero is off. */
struct offline_cache {
    atomic_bool in_table;
    atomic_long tables_below;       /* of a folder */
    struct background_job *refresh; /* set before `in_table` first is */
    _Atomic int64_t fresh_until_ms;
};

/* Call when a table has been loaded, or found to be gone. */
void offline_cache_update(struct mounted_table *table, bool exists);
/* Refreshes such a table if that is due. It waits a few seconds, or not at all after a failure.
 */
void offline_cache_refresh(struct mounted_table *table);
void offline_cache_free(struct offline_cache *offline);

#endif
