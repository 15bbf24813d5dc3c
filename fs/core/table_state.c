#include "fs/core/table_state.h"

#include "fs/core/budget.h"
#include "fs/core/pin.h"

void table_state_unref(const struct table_state *state)
{
    if (!refcount_drop(&state->refs))
        return;
    metadata_unref(state->metadata);
    table_version_unref(state->version);
    free((struct table_state *)state);
}

static void unref_state(const void *state)
{
    table_state_unref(state);
}

static void unload_table(const void *state)
{
    struct mounted_table *table = ((struct table_state *)state)->table;
    mounted_changed(table); /* It may have been an empty folder when last probed. */
    if (!table->commits || table->mount->commits_are_idle(table))
        table_unload(table->table);
}

/* Cached under the table's path. */
static struct cache_kind cached_tables = {
    .gauge = "bergfs_loaded_tables",
    .spared = 4,
    .unref = unref_state,
    .evicted = unload_table,
};

static const struct table_state *state_of(struct mounted_table *table,
                                          const struct table_version *version, struct error *err)
{
    static atomic_uint_fast64_t last_serial;
    AUTO(table_state_unref) const struct table_state *cached = budget_find(table->path);
    if (cached && cached->version == version)
        return TAKE(cached);

    const struct metadata *shown = table->pin ? pin_apply(table->pin, version->metadata, err)
                                              : metadata_ref(version->metadata);
    if (!shown)
        return NULL;
    struct table_state *state = NEW(struct table_state);
    state->table = table;
    state->version = table_version_ref(version);
    state->metadata = shown;
    state->serial = ++last_serial;
    state->bytes = metadata_bytes(version->metadata) + (table->pin ? metadata_bytes(shown) : 0);
    offline_cache_update(table, true);
    budget_put(table->path, &cached_tables, state, state->bytes);
    return state;
}

const struct table_state *table_state_published(struct mounted_table *table, struct error *err)
{
    AUTO(table_version_unref) const struct table_version *version = NULL;
    if (table->offline.in_table && mounted_is_loaded(table)) {
        offline_cache_refresh(table);
        version = table_known(table->table);
    }
    if (!version)
        version = table_current(table->table, err);
    if (version)
        return state_of(table, version, err);
    if (err->code == ENOENT) {
        budget_drop(table->path);
        offline_cache_update(table, false);
        mounted_changed(table);
    }
    return NULL;
}

const struct table_state *table_state_fresh(struct mounted_table *table, struct error *err)
{
    if (table->commits)
        table->mount->settle_commits(table);
    return table_state_published(table, err);
}

const struct table_state *table_state_any(struct mounted_table *table, struct error *err)
{
    AUTO(table_version_unref) const struct table_version *known = table_known(table->table);
    return known ? state_of(table, known, err) : table_state_published(table, err);
}

void mounted_table_touch(struct mounted_table *table)
{
    struct error ignored;
    AUTO(table_version_unref) const struct table_version *known = table_known(table->table);
    const struct table_state *state = known ? state_of(table, known, &ignored) : NULL;
    if (state)
        table_state_unref(state);
}

char *snapshot_identity(const struct metadata *metadata, const struct snapshot *snapshot)
{
    return mem_printf("%s %s %lld %s", metadata->table_uuid, snapshot_id_text(snapshot->id).text,
                      (long long)snapshot->timestamp_ms,
                      snapshot->manifest_list ? snapshot->manifest_list : "");
}
