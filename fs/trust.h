/*
 * A journal promises to take appends, and to show the last published state, while the store is
 * down, and a pin needs no news. On such a mount of a remote source, a table that has been loaded
 * is taken on trust: the way to it costs no request, and it is refreshed on the side. Thread-safe.
 */
#ifndef BERGFS_FS_TRUST_H
#define BERGFS_FS_TRUST_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct mounted_table;

/* Zero is no trust. */
struct trust {
    atomic_bool in_table;
    atomic_long tables_below; /* of a folder */
    struct chore *refresh;    /* set before `in_table` first is */
    _Atomic int64_t fresh_until_ms;
    atomic_bool failing;
};

/* Call when a table has been loaded, or found to be gone. */
void trust_update(struct mounted_table *table, bool exists);
/* Refreshes a trusted table if that is due. It waits a few seconds, or not at all after a failure.
 */
void trust_refresh(struct mounted_table *table);
void trust_free(struct trust *trust);

#endif
