#include "journal/claims.h"

struct claim {
    struct sha256_text digest; /* for an id, of the input; for a path, of the record's manifest */
    bool written;
    char key[];
};

static void add_claim(struct map *map, const char *key, const struct sha256_text *digest)
{
    struct slice text = slice_of(key);
    struct claim *claim = mem_zalloc(1, sizeof(*claim) + text.size + 1);
    claim->digest = *digest;
    text.data = memcpy(claim->key, key, text.size);
    free(map_put(map, text, claim));
}

static void free_claims(struct map *map)
{
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(map, &cursor));)
        free(entry->value);
    map_free(map);
}

void claims_free(struct claims *claims)
{
    free_claims(&claims->ids);
    free_claims(&claims->paths);
}

/* A claim is dropped only after the table's known version has the id, so one of the two has it. */
static bool find_id(struct claims *claims, struct table *table, const char *id,
                    struct id_record *taken)
{
    const struct claim *claim;
    while ((claim = map_get(&claims->ids, slice_of(id))) && !claim->written)
        pthread_cond_wait(&claims->settled, &claims->lock);
    if (claim) {
        *taken = (struct id_record){claim->digest, NO_SNAPSHOT};
        return true;
    }
    AUTO(table_version_unref) const struct table_version *known = table_known(table);
    return known && known->metadata && id_find(known->metadata, MAIN_BRANCH, id, taken);
}

static int check_id(struct claims *claims, struct table *table, const struct record *record,
                    snapshot_id *snapshot, struct error *err)
{
    struct id_record taken;
    if (!record->id || !find_id(claims, table, record->id, &taken))
        return 0;
    *snapshot = taken.snapshot;
    return id_check_input(record->id, &taken, &record->digest, err) < 0 ? -1 : 1;
}

int claims_check_id(struct claims *claims, struct table *table, const struct record *record,
                    snapshot_id *snapshot, struct error *err)
{
    HOLD(&claims->lock);
    return check_id(claims, table, record, snapshot, err);
}

int claims_take(struct claims *claims, struct table *table, const struct record *record,
                const struct strings *paths, snapshot_id *snapshot, struct error *err)
{
    HOLD(&claims->lock);
    int taken = table ? check_id(claims, table, record, snapshot, err) : 0;
    if (taken)
        return taken;
    for (size_t i = 0; table && i < paths->count; i++)
        if (map_get(&claims->paths, slice_of(paths->items[i])))
            return error_set(err, EEXIST, "%s is in the journal already", paths->items[i]);

    if (record->id)
        add_claim(&claims->ids, record->id, &record->digest);
    if (paths->count) {
        struct sha256_text owner = sha256_of(record->manifest);
        for (size_t i = 0; i < paths->count; i++)
            add_claim(&claims->paths, paths->items[i], &owner);
    }
    return 0;
}

void claims_settle(struct claims *claims, const struct record *record, bool written)
{
    if (!written) {
        claims_drop(claims, record);
    } else if (record->id) {
        HOLD(&claims->lock);
        struct claim *claim = map_get(&claims->ids, slice_of(record->id));
        if (claim)
            claim->written = true;
        pthread_cond_broadcast(&claims->settled);
    }
}

static void drop_paths(struct claims *claims, const struct record *record)
{
    struct sha256_text owner = sha256_of(record->manifest);
    VECTOR(const struct claim *) owned = {0};
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(&claims->paths, &cursor));)
        if (strcmp(((const struct claim *)entry->value)->digest.text, owner.text) == 0)
            VECTOR_PUSH(&owned, entry->value);
    for (size_t i = 0; i < owned.count; i++)
        free(map_remove(&claims->paths, slice_of(owned.items[i]->key)));
    free(owned.items);
}

void claims_drop(struct claims *claims, const struct record *record)
{
    HOLD(&claims->lock);
    if (record->id)
        free(map_remove(&claims->ids, slice_of(record->id)));
    if (record->manifest.size)
        drop_paths(claims, record);
    pthread_cond_broadcast(&claims->settled);
}

void claims_list_paths(struct claims *claims, struct strings *paths)
{
    HOLD(&claims->lock);
    const struct map_entry *entry;
    for (size_t cursor = 0; (entry = map_next(&claims->paths, &cursor));)
        strings_add(paths, entry->key.data);
}
