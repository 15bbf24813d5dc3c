/* Writes a metadata file. What grows with history is copied as text, not rendered again. */
#include "model/metadata_internal.h"

typedef void item_writer(struct buffer *out, const struct metadata *metadata, size_t index);

static void write_and_free(struct buffer *out, struct json *json)
{
    json_write(out, json, JSON_COMPACT);
    json_free(json);
}

static void write_schema(struct buffer *out, const struct metadata *metadata, size_t index)
{
    write_and_free(out, schema_to_json(metadata->schemas.items[index]));
}

static void write_spec(struct buffer *out, const struct metadata *metadata, size_t index)
{
    write_and_free(out, spec_to_json(metadata->specs.items[index]));
}

static void write_snapshot(struct buffer *out, const struct metadata *metadata, size_t index)
{
    buffer_add_slice(out, metadata->snapshots.items[index]->text);
}

static void write_ref(struct buffer *out, const struct metadata *metadata, size_t index)
{
    const struct ref *ref = &metadata->named_refs.items[index];
    write_and_free(out, json_new_string(ref->name));
    buffer_add_char(out, ':');
    write_and_free(out, ref_to_json(ref));
}

static void write_snapshot_log_entry(struct buffer *out, const struct metadata *metadata,
                                     size_t index)
{
    const struct snapshot_log_entry *entry = &metadata->snapshot_log.items[index];
    buffer_add_text(out, "{\"timestamp-ms\":");
    buffer_add_int(out, entry->timestamp_ms);
    buffer_add_text(out, ",\"snapshot-id\":");
    buffer_add_text(out, snapshot_id_text(entry->snapshot).text);
    buffer_add_char(out, '}');
}

static void write_metadata_log_entry(struct buffer *out, const struct metadata *metadata,
                                     size_t index)
{
    const struct metadata_log_entry *entry = &metadata->metadata_log.items[index];
    buffer_add_text(out, "{\"timestamp-ms\":");
    buffer_add_int(out, entry->timestamp_ms);
    buffer_add_text(out, ",\"metadata-file\":");
    json_write_string(out, slice_of(entry->file));
    buffer_add_char(out, '}');
}

struct list {
    item_writer *write;
    size_t count;
    struct written_items written;
};

static struct list list_of(const struct metadata *metadata, enum metadata_key key)
{
    switch (key) {
    case KEY_SCHEMAS:
        return (struct list){write_schema, metadata->schemas.count, metadata->written_schemas};
    case KEY_PARTITION_SPECS:
        return (struct list){write_spec, metadata->specs.count, metadata->written_specs};
    case KEY_SNAPSHOT_LOG:
        return (struct list){write_snapshot_log_entry, metadata->snapshot_log.count,
                             metadata->written_snapshot_log};
    case KEY_SNAPSHOTS:
        return (struct list){.write = write_snapshot, .count = metadata->snapshots.count};
    case KEY_REFS:
        return (struct list){.write = write_ref, .count = metadata->named_refs.count};
    default:
        return (struct list){.write = write_metadata_log_entry,
                             .count = metadata->metadata_log.count};
    }
}

static void write_unwritten_items(struct buffer *out, const struct metadata *metadata,
                                  struct list list)
{
    for (size_t i = list.written.count; i < list.count; i++) {
        if (i)
            buffer_add_char(out, ',');
        list.write(out, metadata, i);
    }
}

static void write_list(struct buffer *out, const struct metadata *metadata, enum metadata_key key)
{
    struct list list = list_of(metadata, key);
    buffer_add_char(out, key == KEY_REFS ? '{' : '[');
    buffer_add_slice(out, list.written.text);
    write_unwritten_items(out, metadata, list);
    buffer_add_char(out, key == KEY_REFS ? '}' : ']');
}

static void write_value(struct buffer *out, const struct metadata *metadata, enum metadata_key key)
{
    switch (key) {
    case KEY_FORMAT_VERSION:
        buffer_add_int(out, metadata->format_version);
        break;
    case KEY_TABLE_UUID:
        write_and_free(out, json_new_string(metadata->table_uuid));
        break;
    case KEY_LOCATION:
        write_and_free(out, json_new_string(metadata->location));
        break;
    case KEY_LAST_SEQUENCE_NUMBER:
        buffer_add_int(out, metadata->last_sequence_number);
        break;
    case KEY_LAST_UPDATED_MS:
        buffer_add_int(out, metadata->last_updated_ms);
        break;
    case KEY_LAST_COLUMN_ID:
        buffer_add_int(out, metadata->last_column_id);
        break;
    case KEY_CURRENT_SCHEMA_ID:
        buffer_add_int(out, metadata->schema ? metadata->schema->id : -1);
        break;
    case KEY_DEFAULT_SPEC_ID:
        buffer_add_int(out, metadata->spec ? metadata->spec->id : -1);
        break;
    case KEY_LAST_PARTITION_ID:
        buffer_add_int(out, metadata->last_partition_id);
        break;
    case KEY_PROPERTIES:
        json_write(out, metadata->properties, JSON_COMPACT);
        break;
    case KEY_CURRENT_SNAPSHOT_ID:
        if (metadata->current)
            buffer_add_text(out, snapshot_id_text(metadata->current->id).text);
        else
            buffer_add_text(out, metadata->format_version < 3 ? "-1" : "null");
        break;
    default:
        write_list(out, metadata, key);
    }
}

/* Close enough that the buffer seldom has to move. */
static size_t estimate_size(const struct metadata *metadata)
{
    size_t size = 4096 + metadata->arena.bytes + 64 * metadata->metadata_log.count;
    for (size_t i = 0; i < metadata->snapshots.count; i++)
        size += metadata->snapshots.items[i]->text.size + 1;
    return size;
}

void metadata_write(struct buffer *out, const struct metadata *metadata)
{
    buffer_reserve(out, estimate_size(metadata));
    for (enum metadata_key key = 0; key < METADATA_KEY_COUNT; key++) {
        if (metadata->absent_keys & 1u << key)
            continue;
        buffer_add_text(out, key == 0 ? "{\"" : ",\"");
        buffer_add_text(out, metadata_key_names[key]);
        buffer_add_text(out, "\":");
        write_value(out, metadata, key);
    }
    if (!json_first(metadata->other)) {
        buffer_add_char(out, '}');
        return;
    }
    /* The other keys' opening brace becomes a comma, and their closing one ends the file. */
    size_t brace = out->size;
    json_write(out, metadata->other, JSON_COMPACT);
    out->data[brace] = ',';
}

static struct written_items remember_list(struct metadata *metadata, enum metadata_key key)
{
    struct list list = list_of(metadata, key);
    SCOPED(buffer_free) struct buffer text = {0};
    buffer_add_slice(&text, list.written.text);
    write_unwritten_items(&text, metadata, list);
    return (struct written_items){{arena_copy(&metadata->arena, buffer_slice(&text)), text.size},
                                  list.count};
}

void metadata_remember_text(struct metadata *metadata)
{
    metadata->written_schemas = remember_list(metadata, KEY_SCHEMAS);
    metadata->written_specs = remember_list(metadata, KEY_PARTITION_SPECS);
    metadata->written_snapshot_log = remember_list(metadata, KEY_SNAPSHOT_LOG);
}
