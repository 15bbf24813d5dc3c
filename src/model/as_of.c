#include "model/as_of.h"

#include "base/map.h"
#include "model/extensions.h"

struct cut {
    const struct metadata *metadata;
    const struct snapshot *last;
    struct map kept; /* the snapshots that remain, by id */
    int32_t last_schema_id;
    int64_t last_spec_id; /* INT32_MAX where some snapshot does not say */
    int32_t last_indexes_id;
    struct json *out;
};

static struct slice id_key(const snapshot_id *id)
{
    return (struct slice){(const char *)id, sizeof(*id)};
}

static void cut_snapshots(struct cut *cut)
{
    struct json *list = json_set(cut->out, "snapshots", json_new_array());
    for (size_t i = 0; !map_get(&cut->kept, id_key(&cut->last->id)); i++) {
        const struct snapshot *snapshot = cut->metadata->snapshots.items[i];
        int64_t spec_id, indexes_id;
        if (!snapshot_summary_int(snapshot, SUMMARY_SPEC_ID, &spec_id))
            spec_id = INT32_MAX;
        if (snapshot_summary_int(snapshot, SUMMARY_INDEXES_ID, &indexes_id))
            cut->last_indexes_id = MAX(cut->last_indexes_id, MIN(indexes_id, INT32_MAX));
        cut->last_spec_id = MAX(cut->last_spec_id, spec_id);
        cut->last_schema_id = MAX(cut->last_schema_id, snapshot->schema_id);
        map_put(&cut->kept, id_key(&snapshot->id), snapshot);
        json_push(list, snapshot_to_json(snapshot));
    }
    json_set(cut->out, "current-snapshot-id", snapshot_id_to_json(cut->last->id));
    json_set_int(cut->out, "last-updated-ms", cut->last->timestamp_ms);
    if (cut->metadata->format_version > 1)
        json_set_int(cut->out, "last-sequence-number", cut->last->sequence_number);
}

static void cut_snapshot_log(struct cut *cut)
{
    struct json *log = json_set(cut->out, "snapshot-log", json_new_array());
    for (size_t i = 0; i < cut->metadata->snapshot_log.count; i++) {
        const struct snapshot_log_entry *entry = &cut->metadata->snapshot_log.items[i];
        bool is_last = entry->snapshot == cut->last->id;
        if (!is_last && (entry->timestamp_ms > cut->last->timestamp_ms ||
                         !map_get(&cut->kept, id_key(&entry->snapshot))))
            continue;
        struct json *item = json_push(log, json_new_object());
        json_set_int(item, "timestamp-ms", entry->timestamp_ms);
        json_set(item, "snapshot-id", snapshot_id_to_json(entry->snapshot));
        if (is_last)
            return;
    }
}

static void set_ref(struct json *refs, const char *name, enum ref_type type, snapshot_id snapshot)
{
    struct json *ref = json_set(refs, name, json_new_object());
    json_set(ref, "snapshot-id", snapshot_id_to_json(snapshot));
    json_set_string(ref, "type", type == REF_TAG ? "tag" : "branch");
}

static void cut_refs(struct cut *cut, const char *kept_ref)
{
    struct json *refs = json_set(cut->out, "refs", json_new_object());
    set_ref(refs, MAIN_BRANCH, REF_BRANCH, cut->last->id);
    for (size_t i = 0; i < cut->metadata->named_refs.count; i++) {
        const struct ref *ref = &cut->metadata->named_refs.items[i];
        if (text_equal(ref->name, kept_ref))
            set_ref(refs, ref->name, ref->type, cut->last->id);
        else if (ref->type == REF_TAG && map_get(&cut->kept, id_key(&ref->snapshot)))
            set_ref(refs, ref->name, REF_TAG, ref->snapshot);
    }
}

static void cut_schemas(struct cut *cut, const struct schema *current)
{
    struct json *list = json_set(cut->out, "schemas", json_new_array());
    int32_t last_column_id = 0;
    for (size_t i = 0; i < cut->metadata->schemas.count; i++) {
        const struct schema *schema = cut->metadata->schemas.items[i];
        if (schema->id > cut->last_schema_id)
            continue;
        json_push(list, schema_to_json(schema));
        last_column_id = MAX(last_column_id, type_highest_id(&schema->root));
    }
    json_set_int(cut->out, "current-schema-id", current->id);
    json_set_int(cut->out, "last-column-id", last_column_id);
}

static void cut_specs(struct cut *cut)
{
    int64_t current_id;
    if (!snapshot_summary_int(cut->last, SUMMARY_SPEC_ID, &current_id) || current_id < 0 ||
        current_id > INT32_MAX || !metadata_spec(cut->metadata, (int32_t)current_id))
        return;
    struct json *list = json_set(cut->out, "partition-specs", json_new_array());
    int32_t last_field_id = FIRST_PARTITION_FIELD_ID - 1;
    for (size_t i = 0; i < cut->metadata->specs.count; i++) {
        const struct spec *spec = cut->metadata->specs.items[i];
        if (spec->id > cut->last_spec_id)
            continue;
        json_push(list, spec_to_json(spec));
        for (size_t field = 0; field < spec->field_count; field++)
            last_field_id = MAX(last_field_id, spec->fields[field].field_id);
    }
    json_set_int(cut->out, "default-spec-id", current_id);
    json_set_int(cut->out, "last-partition-id", last_field_id);
}

/* Properties have no history. Those that commits change as they go are left out. */
static bool is_kept_property(const struct cut *cut, const char *key)
{
    int64_t version;
    if (text_starts_with(key, PROPERTY_INDEXES_PREFIX) &&
        slice_to_int64(slice_of(key + strlen(PROPERTY_INDEXES_PREFIX)), &version))
        return version <= cut->last_indexes_id;
    return !text_starts_with(key, "bergfs.") && !text_equal(key, PROPERTY_NAME_MAPPING);
}

static void cut_properties(struct cut *cut)
{
    struct json *properties = json_set(cut->out, "properties", json_new_object());
    JSON_EACH (property, cut->metadata->properties)
        if (is_kept_property(cut, json_key(property)))
            json_set(properties, json_key(property), json_copy(property));
}

const struct metadata *metadata_as_of(const struct metadata *metadata,
                                      const struct snapshot *snapshot, const struct schema *schema,
                                      const char *kept_ref, struct error *err)
{
    static const char *const dropped[] = {"metadata-log", "statistics", "partition-statistics",
                                          "schema"};
    SCOPED(buffer_free) struct buffer text = {0};
    metadata_write(&text, metadata);
    AUTO(json_free) struct json *out = json_parse(buffer_slice(&text), err);
    if (!out)
        return NULL;
    struct cut cut = {.metadata = metadata, .last = snapshot, .out = out};
    cut.last_schema_id = schema->id;
    cut_snapshots(&cut);
    cut_snapshot_log(&cut);
    cut_refs(&cut, kept_ref);
    cut_schemas(&cut, schema);
    cut_specs(&cut);
    cut_properties(&cut);
    map_free(&cut.kept);
    for (size_t i = 0; i < COUNT_OF(dropped); i++)
        json_remove(out, dropped[i]);
    text.size = 0;
    json_write(&text, out, JSON_COMPACT);
    return metadata_parse(&text, err);
}
