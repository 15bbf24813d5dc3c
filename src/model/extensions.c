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

static struct slice inherited_summary(const struct metadata *metadata, snapshot_id heir)
{
    AUTO(free) char *key = inheritance_key(heir);
    const char *text = metadata_property(metadata, key);
    AUTO(json_free)
    struct json *valid = text ? json_parse(slice_of(text), &(struct error){0}) : NULL;
    return valid ? slice_of(text) : SLICE("");
}

/* The text of the summary that decides for a snapshot; empty where expiry has taken it. */
static struct slice deciding_summary(const struct metadata *metadata,
                                     const struct snapshot *snapshot)
{
    /* Counted, since damaged metadata may make the parents a ring. */
    for (size_t steps = 0; snapshot && steps <= metadata->snapshots.count; steps++) {
        if (made_by_bergfs(snapshot))
            return snapshot->summary_text;
        const struct snapshot *parent = metadata_snapshot(metadata, snapshot->parent_id);
        if (!parent)
            return inherited_summary(metadata, snapshot->id);
        snapshot = parent;
    }
    return SLICE("");
}

char *inheritance_of(const struct metadata *metadata, const struct snapshot *heir)
{
    if (made_by_bergfs(heir))
        return NULL;
    static const char *const keys[] = {SUMMARY_INDEXES_ID, SUMMARY_PARTITIONS};
    struct slice summary = deciding_summary(metadata, heir);
    AUTO(json_free) struct json *kept = json_new_object();
    SCOPED(buffer_free) struct buffer value = {0};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (summary_value(summary, keys[i], &value))
            json_set_string(kept, keys[i], buffer_text(&value));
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
    struct slice summary = deciding_summary(metadata, snapshot);
    /* Where another engine's expiry has cut the ancestry, the last definitions stand. */
    if (!summary.size)
        return has_later_by_bergfs(metadata, snapshot) ? 0 : last;
    SCOPED(buffer_free) struct buffer text = {0};
    int64_t version;
    bool named = summary_value(summary, SUMMARY_INDEXES_ID, &text) &&
                 slice_to_int64(buffer_slice(&text), &version);
    return named && version >= 0 && version < INT32_MAX ? (int32_t)version : 0;
}

struct json *declared_partitions_of(const struct metadata *metadata,
                                    const struct snapshot *snapshot)
{
    struct slice summary = deciding_summary(metadata, snapshot);
    SCOPED(buffer_free) struct buffer text = {0};
    bool named = summary_value(summary, SUMMARY_PARTITIONS, &text);
    struct json *partitions = named ? parse_array(buffer_slice(&text)) : NULL;
    return partitions ? partitions : json_new_array();
}
