#include "model/metadata_internal.h"

#include "base/clock.h"
#include <strings.h>

const char *const metadata_key_names[METADATA_KEY_COUNT] = {
    [KEY_FORMAT_VERSION] = "format-version",
    [KEY_TABLE_UUID] = "table-uuid",
    [KEY_LOCATION] = "location",
    [KEY_LAST_SEQUENCE_NUMBER] = "last-sequence-number",
    [KEY_LAST_UPDATED_MS] = "last-updated-ms",
    [KEY_LAST_COLUMN_ID] = "last-column-id",
    [KEY_CURRENT_SCHEMA_ID] = "current-schema-id",
    [KEY_SCHEMAS] = "schemas",
    [KEY_DEFAULT_SPEC_ID] = "default-spec-id",
    [KEY_PARTITION_SPECS] = "partition-specs",
    [KEY_LAST_PARTITION_ID] = "last-partition-id",
    [KEY_PROPERTIES] = "properties",
    [KEY_CURRENT_SNAPSHOT_ID] = "current-snapshot-id",
    [KEY_REFS] = "refs",
    [KEY_SNAPSHOTS] = "snapshots",
    [KEY_SNAPSHOT_LOG] = "snapshot-log",
    [KEY_METADATA_LOG] = "metadata-log",
};

/* Spare room, so that the next commit's additions do not move the items again. */
#define SPARE_ITEMS 4

static void *copy_items(const void *items, size_t count, size_t size, size_t *capacity)
{
    *capacity = count + SPARE_ITEMS;
    void *copy = mem_resize(NULL, *capacity, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

#define OWN(vector)                                                                                \
    ((vector).items =                                                                              \
         copy_items((vector).items, (vector).count, sizeof *(vector).items, &(vector).capacity))

void metadata_own_vectors(struct metadata *metadata)
{
    OWN(metadata->schemas);
    OWN(metadata->specs);
    OWN(metadata->snapshots);
    OWN(metadata->snapshots_by_id);
    OWN(metadata->named_refs);
    OWN(metadata->snapshot_log);
    OWN(metadata->metadata_log);
}

void metadata_free_vectors(struct metadata *metadata)
{
    free(metadata->schemas.items);
    free(metadata->specs.items);
    free(metadata->snapshots.items);
    free(metadata->snapshots_by_id.items);
    free(metadata->named_refs.items);
    free(metadata->snapshot_log.items);
    free(metadata->metadata_log.items);
}

const struct metadata *metadata_ref(const struct metadata *metadata)
{
    if (metadata)
        refcount_add(&metadata->refs);
    return metadata;
}

void metadata_unref(const struct metadata *metadata)
{
    if (!metadata || !refcount_drop(&metadata->refs))
        return;
    struct metadata *last = (struct metadata *)metadata;
    for (size_t i = 0; i < last->schemas.count; i++)
        schema_unref(last->schemas.items[i]);
    for (size_t i = 0; i < last->specs.count; i++)
        spec_unref(last->specs.items[i]);
    for (size_t i = 0; i < last->snapshots.count; i++)
        snapshot_unref(last->snapshots.items[i]);
    json_free((struct json *)last->properties);
    json_free((struct json *)last->other);
    metadata_free_vectors(last);
    arena_free(&last->arena);
    free(last);
}

size_t metadata_bytes(const struct metadata *metadata)
{
    size_t bytes = sizeof *metadata + metadata->arena.bytes +
                   metadata->snapshot_log.count * sizeof(struct snapshot_log_entry);
    for (size_t i = 0; i < metadata->schemas.count; i++)
        bytes += metadata->schemas.items[i]->arena.bytes;
    for (size_t i = 0; i < metadata->specs.count; i++)
        bytes += metadata->specs.items[i]->arena.bytes;
    const struct shared_text *source = NULL; /* there is one at most */
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        const struct snapshot *snapshot = metadata->snapshots.items[i];
        bytes += 2 * sizeof(struct snapshot) + (snapshot->source ? 0 : snapshot->text.size);
        source = snapshot->source ? snapshot->source : source;
    }
    return bytes + (source ? source->bytes.capacity : 0);
}

size_t metadata_snapshot_rank(const struct metadata *metadata, snapshot_id id)
{
    size_t low = 0, high = metadata->snapshots_by_id.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (metadata->snapshots_by_id.items[middle]->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct snapshot *metadata_snapshot(const struct metadata *metadata, snapshot_id id)
{
    size_t rank = metadata_snapshot_rank(metadata, id);
    if (rank == metadata->snapshots_by_id.count || metadata->snapshots_by_id.items[rank]->id != id)
        return NULL;
    return metadata->snapshots_by_id.items[rank];
}

const struct schema *metadata_schema(const struct metadata *metadata, int32_t id)
{
    for (size_t i = metadata->schemas.count; i-- > 0;)
        if (metadata->schemas.items[i]->id == id)
            return metadata->schemas.items[i];
    return NULL;
}

const struct spec *metadata_spec(const struct metadata *metadata, int32_t id)
{
    for (size_t i = metadata->specs.count; i-- > 0;)
        if (metadata->specs.items[i]->id == id)
            return metadata->specs.items[i];
    return NULL;
}

const struct ref *metadata_find_ref(const struct metadata *metadata, const char *name)
{
    for (size_t i = 0; i < metadata->named_refs.count; i++)
        if (strcmp(metadata->named_refs.items[i].name, name) == 0)
            return &metadata->named_refs.items[i];
    return NULL;
}

const char *metadata_property(const struct metadata *metadata, const char *key)
{
    return json_string(json_get(metadata->properties, key));
}

int metadata_check_clock(const struct metadata *metadata, struct error *err)
{
    const int64_t tolerance_ms = 60000; /* as in Iceberg's Java library */
    if (metadata->last_updated_ms <= clock_now_ms() + tolerance_ms)
        return 0;
    SCOPED(buffer_free) struct buffer time = {0};
    time_format(&time, metadata->last_updated_ms);
    return error_set(err, EINVAL,
                     "a writer's clock has dated the table %s, which is in the future; until then "
                     "new commits get that time, so name snapshots by id",
                     buffer_text(&time));
}

const struct snapshot *metadata_snapshot_at(const struct metadata *metadata, int64_t time_ms)
{
    /* Not a binary search: writers whose clocks disagree leave the log slightly out of order. */
    for (size_t i = metadata->snapshot_log.count; i-- > 0;)
        if (metadata->snapshot_log.items[i].timestamp_ms <= time_ms)
            return metadata_snapshot(metadata, metadata->snapshot_log.items[i].snapshot);
    return NULL;
}

const struct schema *metadata_schema_of(const struct metadata *metadata,
                                        const struct snapshot *snapshot)
{
    const struct schema *schema = snapshot ? metadata_schema(metadata, snapshot->schema_id) : NULL;
    return schema ? schema : metadata->schema;
}

const struct field *metadata_find_field(const struct metadata *metadata, int32_t id)
{
    const struct field *field = metadata->schema ? schema_find_id(metadata->schema, id) : NULL;
    for (size_t i = metadata->schemas.count; !field && i-- > 0;)
        field = schema_find_id(metadata->schemas.items[i], id);
    return field;
}

void metadata_bind_spec(const struct metadata *metadata, struct spec *spec)
{
    for (size_t i = 0; i < metadata->schemas.count; i++)
        spec_bind(spec, metadata->schemas.items[i]);
    if (metadata->schema)
        spec_bind(spec, metadata->schema);
}

void metadata_count_partition_ids(struct metadata *metadata, const struct spec *spec)
{
    for (size_t i = 0; i < spec->field_count; i++)
        metadata->last_partition_id = MAX(metadata->last_partition_id, spec->fields[i].field_id);
}

int64_t properties_int(const struct json *properties, const char *key, int64_t fallback)
{
    const char *text = json_string(json_get(properties, key));
    int64_t value;
    return text && slice_to_int64(slice_trim(slice_of(text)), &value) ? value : fallback;
}

bool properties_bool(const struct json *properties, const char *key, bool fallback)
{
    const char *text = json_string(json_get(properties, key));
    if (text && strcasecmp(text, "true") == 0)
        return true;
    if (text && strcasecmp(text, "false") == 0)
        return false;
    return fallback;
}
