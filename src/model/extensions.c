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

char *inheritance_key(snapshot_id heir)
{
    return mem_printf(PROPERTY_INHERITED_PREFIX "%s", snapshot_id_text(heir).text);
}

/* The summary that decides for a snapshot, or NULL where expiry has taken it. */
static struct json *deciding_summary(const struct metadata *metadata,
                                     const struct snapshot *snapshot)
{
    struct error ignored;
    /* Counted, since damaged metadata may make the parents a ring. */
    for (size_t steps = 0; snapshot && steps <= metadata->snapshots.count; steps++) {
        if (made_by_bergfs(snapshot))
            return json_parse(snapshot->summary_text, &ignored);
        const struct snapshot *parent = metadata_snapshot(metadata, snapshot->parent_id);
        if (!parent) {
            AUTO(free) char *key = inheritance_key(snapshot->id);
            const char *text = metadata_property(metadata, key);
            return text ? json_parse(slice_of(text), &ignored) : NULL;
        }
        snapshot = parent;
    }
    return NULL;
}

char *inheritance_of(const struct metadata *metadata, const struct snapshot *heir)
{
    if (made_by_bergfs(heir))
        return NULL;
    AUTO(json_free) struct json *summary = deciding_summary(metadata, heir);
    AUTO(json_free) struct json *kept = json_new_object();
    JSON_EACH (member, summary)
        if (text_equal(json_key(member), SUMMARY_INDEXES_ID) ||
            text_equal(json_key(member), SUMMARY_PARTITIONS))
            json_set(kept, json_key(member), json_copy(member));
    bool matters = indexes_last_version(metadata) || json_get(kept, SUMMARY_PARTITIONS);
    return matters ? json_to_text(kept) : NULL;
}

static bool has_later_by_bergfs(const struct metadata *metadata, const struct snapshot *snapshot)
{
    for (size_t i = 0; i < metadata->snapshots.count; i++) {
        const struct snapshot *other = metadata->snapshots.items[i];
        if ((!snapshot || other->sequence_number >= snapshot->sequence_number) &&
            made_by_bergfs(other))
            return true;
    }
    return false;
}

int32_t indexes_version_of(const struct metadata *metadata, const struct snapshot *snapshot)
{
    int32_t last = indexes_last_version(metadata);
    if (!last)
        return 0;
    AUTO(json_free) struct json *summary = deciding_summary(metadata, snapshot);
    /* Where another engine's expiry has cut the ancestry, the last definitions stand. */
    if (!summary)
        return has_later_by_bergfs(metadata, snapshot) ? 0 : last;
    const char *text = json_string(json_get(summary, SUMMARY_INDEXES_ID));
    int64_t version;
    bool named = text && slice_to_int64(slice_of(text), &version);
    return named && version >= 0 && version < INT32_MAX ? (int32_t)version : 0;
}

struct json *declared_partitions_of(const struct metadata *metadata,
                                    const struct snapshot *snapshot)
{
    AUTO(json_free) struct json *summary = deciding_summary(metadata, snapshot);
    const char *text = json_string(json_get(summary, SUMMARY_PARTITIONS));
    struct json *partitions = text ? parse_array(slice_of(text)) : NULL;
    return partitions ? partitions : json_new_array();
}
