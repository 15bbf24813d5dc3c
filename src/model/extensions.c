#include "model/extensions.h"

int32_t indexes_last_version(const struct metadata *metadata)
{
    int64_t last = 0;
    JSON_EACH (property, metadata->properties) {
        const char *key = json_key(property);
        int64_t version;
        if (text_starts_with(key, PROPERTY_INDEXES_PREFIX) &&
            slice_to_int64(slice_of(key + strlen(PROPERTY_INDEXES_PREFIX)), &version) &&
            version < INT32_MAX)
            last = MAX(last, version);
    }
    return (int32_t)last;
}

static struct json *parse_array(struct slice text)
{
    struct error ignored;
    AUTO(json_free) struct json *json = json_parse(text, &ignored);
    return json_kind(json) == JSON_ARRAY ? TAKE(json) : NULL;
}

struct json *indexes_of_version(const struct metadata *metadata, int32_t version)
{
    if (version == 0)
        return json_new_array();
    AUTO(free) char *key = mem_printf(PROPERTY_INDEXES_PREFIX "%d", version);
    const char *text = metadata_property(metadata, key);
    return text ? parse_array(slice_of(text)) : NULL;
}

static bool made_by_bergfs(const struct snapshot *snapshot)
{
    struct slice summary = snapshot->summary_text, mark = SLICE("\"bergfs.");
    return summary.size && memmem(summary.data, summary.size, mark.data, mark.size);
}

static const struct snapshot *nearest_by_bergfs(const struct metadata *metadata,
                                                const struct snapshot *snapshot)
{
    /* Counted, since damaged metadata may make the parents a ring. */
    for (size_t steps = 0; snapshot && steps <= metadata->snapshots.count; steps++) {
        if (made_by_bergfs(snapshot))
            return snapshot;
        snapshot = metadata_snapshot(metadata, snapshot->parent_id);
    }
    return NULL;
}

int32_t indexes_version_of(const struct metadata *metadata, const struct snapshot *snapshot)
{
    const struct snapshot *own = nearest_by_bergfs(metadata, snapshot);
    if (own) {
        int64_t version;
        bool named = snapshot_summary_int(own, SUMMARY_INDEXES_ID, &version);
        return named && version >= 0 && version < INT32_MAX ? (int32_t)version : 0;
    }
    /* Where other engines have expired every snapshot by bergfs, the last definitions stand. */
    int32_t last = indexes_last_version(metadata);
    for (size_t i = 0; last && i < metadata->snapshots.count; i++)
        if (made_by_bergfs(metadata->snapshots.items[i]))
            return 0;
    return last;
}

struct json *declared_partitions_of(const struct metadata *metadata,
                                    const struct snapshot *snapshot)
{
    const struct snapshot *own = nearest_by_bergfs(metadata, snapshot);
    SCOPED(buffer_free) struct buffer text = {0};
    struct json *partitions = NULL;
    if (own && snapshot_summary(own, SUMMARY_PARTITIONS, &text))
        partitions = parse_array(buffer_slice(&text));
    return partitions ? partitions : json_new_array();
}
