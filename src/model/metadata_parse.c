/*
 * Reads a metadata file. The three lists that grow with history are scanned in place; the rest is
 * small, and is read as a tree.
 */
#include "base/compress.h"
#include "base/limits.h"
#include "base/pool.h"
#include "model/metadata_internal.h"
#include "model/snapshot_order.h"
#include "model/snapshot_runs.h"

struct parser {
    struct metadata *metadata;
    struct json_scan scan;
    struct buffer rest;         /* an object of the members that are not scanned in place */
    struct shared_text *source; /* of the scan, or NULL if that is only borrowed */
    const struct metadata *earlier;
    size_t earlier_next; /* the snapshot of `earlier` that is expected next */
    struct snapshot_runs runs;
    struct task *ordering; /* of a long history, while the logs are scanned */
};

static void parser_free(struct parser *parser)
{
    if (parser->ordering)
        task_finish(parser->ordering, &(struct error){0});
    metadata_unref(parser->metadata);
    json_scan_free(&parser->scan);
    buffer_free(&parser->rest);
    snapshot_runs_free(&parser->runs);
}

/* The next snapshot of the earlier version, if the text goes on with exactly that. */
static const struct snapshot *match_earlier_snapshot(struct parser *parser)
{
    if (!parser->earlier || parser->earlier_next >= parser->earlier->snapshots.count)
        return NULL;
    const struct snapshot *expected = parser->earlier->snapshots.items[parser->earlier_next];
    struct json_scan *scan = &parser->scan;
    if (!slice_starts_with((struct slice){scan->at, (size_t)(scan->end - scan->at)},
                           expected->text))
        return NULL;
    scan->at += expected->text.size;
    parser->earlier_next++;
    return snapshot_ref(expected);
}

/* After a gap, as expiry leaves, expects what followed this snapshot in the earlier version. */
static void resume_earlier_after(struct parser *parser, const struct snapshot *snapshot)
{
    const struct metadata *earlier = parser->earlier;
    const struct snapshot *same = earlier ? metadata_snapshot(earlier, snapshot->id) : NULL;
    while (same && parser->earlier_next < earlier->snapshots.count)
        if (earlier->snapshots.items[parser->earlier_next++] == same)
            break;
}

/*
 * False unless a run that was read ahead starts here. Only runs point into the file's text: the few
 * snapshots that a later version adds must not each keep a whole file.
 */
static bool take_run(struct parser *parser)
{
    struct json_scan *scan = &parser->scan;
    if (!parser->earlier && !parser->metadata->snapshots.count)
        parser->runs = snapshot_runs_read((struct slice){scan->at, (size_t)(scan->end - scan->at)},
                                          parser->source);
    struct snapshot_run *run = snapshot_runs_find(&parser->runs, scan->at);
    if (!run)
        return false;
    for (size_t i = 0; i < run->snapshots.count; i++)
        VECTOR_PUSH(&parser->metadata->snapshots, run->snapshots.items[i]);
    run->snapshots.count = 0;
    scan->at += run->text.size;
    scan->first = false;
    return true;
}

static int read_snapshot(struct parser *parser, struct error *err)
{
    enum json_kind kind;
    if (json_scan_peek(&parser->scan, &kind, err) < 0)
        return -1;
    if (take_run(parser))
        return 0;
    const struct snapshot *snapshot = match_earlier_snapshot(parser);
    if (!snapshot) {
        if (!(snapshot = snapshot_read(&parser->scan, NULL, err)))
            return -1;
        resume_earlier_after(parser, snapshot);
    }
    VECTOR_PUSH(&parser->metadata->snapshots, snapshot);
    return 0;
}

/* An entry of either log. */
struct log_entry {
    bool has_timestamp;
    int64_t timestamp_ms;
    snapshot_id snapshot;
    const char *file;
};

static int read_log_member(struct parser *parser, struct slice key, struct log_entry *entry,
                           struct error *err)
{
    struct json_scan *scan = &parser->scan;
    struct slice text;
    if (slice_is(key, "snapshot-id"))
        return snapshot_id_read(scan, &entry->snapshot, err);
    if (slice_is(key, "timestamp-ms")) {
        if (json_scan_number(scan, &text, err) < 0)
            return -1;
        entry->has_timestamp = slice_to_int64(text, &entry->timestamp_ms);
        return 0;
    }
    if (slice_is(key, "metadata-file")) {
        if (json_scan_string(scan, &text, err) < 0)
            return -1;
        const char *file = arena_copy(&parser->metadata->arena, text);
        entry->file = strlen(file) == text.size ? file : NULL;
        return 0;
    }
    return json_scan_skip(scan, NULL, err);
}

static int read_log_entry(struct parser *parser, struct log_entry *entry, struct error *err)
{
    *entry = (struct log_entry){.snapshot = NO_SNAPSHOT};
    if (json_scan_enter(&parser->scan, JSON_OBJECT, err) < 0)
        return -1;
    struct slice key;
    int more;
    while ((more = json_scan_member(&parser->scan, &key, err)) > 0)
        if (read_log_member(parser, key, entry, err) < 0)
            return -1;
    if (more == 0 && !entry->has_timestamp)
        return error_set(err, EINVAL, "an entry has no integer \"timestamp-ms\"");
    return more;
}

static int read_snapshot_log_entry(struct parser *parser, struct error *err)
{
    struct written_items *written = &parser->metadata->written_snapshot_log;
    if (!written->count++)
        written->text.data = parser->scan.at;
    struct log_entry entry;
    if (read_log_entry(parser, &entry, err) < 0)
        return -1;
    if (entry.snapshot == NO_SNAPSHOT)
        return error_set(err, EINVAL, "an entry has no \"snapshot-id\"");
    written->text.size = (size_t)(parser->scan.at - written->text.data);
    VECTOR_PUSH(&parser->metadata->snapshot_log,
                (struct snapshot_log_entry){entry.snapshot, entry.timestamp_ms});
    return 0;
}

static int read_metadata_log_entry(struct parser *parser, struct error *err)
{
    struct log_entry entry;
    if (read_log_entry(parser, &entry, err) < 0)
        return -1;
    if (!entry.file)
        return error_set(err, EINVAL, "an entry has no usable \"metadata-file\"");
    VECTOR_PUSH(&parser->metadata->metadata_log,
                (struct metadata_log_entry){entry.file, entry.timestamp_ms});
    return 0;
}

static const struct long_list {
    enum metadata_key key;
    int (*read_item)(struct parser *parser, struct error *err);
} long_lists[] = {
    {KEY_SNAPSHOTS, read_snapshot},
    {KEY_SNAPSHOT_LOG, read_snapshot_log_entry},
    {KEY_METADATA_LOG, read_metadata_log_entry},
};

static int read_long_list(struct parser *parser, const struct long_list *list, struct error *err)
{
    enum json_kind kind;
    if (json_scan_peek(&parser->scan, &kind, err) < 0)
        return -1;
    if (kind == JSON_NULL)
        return json_scan_skip(&parser->scan, NULL, err);
    if (!(parser->metadata->absent_keys & 1u << list->key))
        return error_set(err, EINVAL, "the key is there twice");
    parser->metadata->absent_keys &= ~(1u << list->key);
    if (json_scan_enter(&parser->scan, JSON_ARRAY, err) < 0)
        return -1;
    int more;
    while ((more = json_scan_item(&parser->scan, err)) > 0)
        if (list->read_item(parser, err) < 0)
            return -1;
    if (list->key == KEY_SNAPSHOTS && parser->runs.count)
        parser->ordering = task_start(POOL_CPU, snapshots_put_in_order, parser->metadata);
    return more;
}

static int read_member(struct parser *parser, struct slice key, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(long_lists); i++) {
        const char *name = metadata_key_names[long_lists[i].key];
        if (slice_is(key, name))
            return read_long_list(parser, &long_lists[i], err) < 0 ? error_wrap(err, "\"%s\"", name)
                                                                   : 0;
    }
    if (parser->rest.size > 1)
        buffer_add_char(&parser->rest, ',');
    json_write_string(&parser->rest, key);
    buffer_add_char(&parser->rest, ':');
    struct slice value;
    if (json_scan_skip(&parser->scan, &value, err) < 0)
        return -1;
    buffer_add_slice(&parser->rest, value);
    return 0;
}

static int scan_document(struct parser *parser, struct error *err)
{
    if (json_scan_enter(&parser->scan, JSON_OBJECT, err) < 0)
        return -1;
    buffer_add_char(&parser->rest, '{');
    struct slice key;
    int more;
    while ((more = json_scan_member(&parser->scan, &key, err)) > 0)
        if (read_member(parser, key, err) < 0)
            return -1;
    buffer_add_char(&parser->rest, '}');
    return more < 0 ? -1 : json_scan_end(&parser->scan, err);
}

static bool has_key(const struct json *root, enum metadata_key key)
{
    return json_kind(json_get(root, metadata_key_names[key])) != JSON_NULL;
}

static int read_format_version(struct metadata *metadata, const struct json *root,
                               struct error *err)
{
    int32_t version;
    if (json_need_int32(root, "format-version", &version, err) < 0)
        return -1;
    if (version > NEWEST_FORMAT_VERSION)
        return error_set(err, ENOTSUP, "the table has format v%d, and bergfs reads v1 to v%d",
                         version, NEWEST_FORMAT_VERSION);
    if (version < 1)
        return error_set(err, EINVAL, "there is no format version %d", version);
    metadata->format_version = version;
    return 0;
}

static int read_scalars(struct metadata *metadata, const struct json *root, struct error *err)
{
    const char *location = json_need_string(root, "location", err), *uuid = "";
    if (!location ||
        json_need_int64(root, "last-updated-ms", &metadata->last_updated_ms, err) < 0 ||
        json_need_int32(root, "last-column-id", &metadata->last_column_id, err) < 0)
        return -1;
    if ((metadata->format_version > 1 || has_key(root, KEY_TABLE_UUID)) &&
        !(uuid = json_need_string(root, "table-uuid", err)))
        return -1;
    metadata->location = arena_strdup(&metadata->arena, location);
    metadata->table_uuid = arena_strdup(&metadata->arena, uuid);
    metadata->last_partition_id = FIRST_PARTITION_FIELD_ID - 1;
    if (has_key(root, KEY_LAST_PARTITION_ID) &&
        json_need_int32(root, "last-partition-id", &metadata->last_partition_id, err) < 0)
        return -1;
    if (has_key(root, KEY_LAST_SEQUENCE_NUMBER) &&
        json_need_int64(root, "last-sequence-number", &metadata->last_sequence_number, err) < 0)
        return -1;
    if (metadata->last_sequence_number < 0 || metadata->last_sequence_number == INT64_MAX)
        return error_set(err, EINVAL, "\"last-sequence-number\" is out of range");
    return 0;
}

static struct written_items remember_items(struct metadata *metadata, const struct json *array)
{
    AUTO(free) char *text = json_to_text(array);
    struct slice items = {text + 1, strlen(text) - 2};
    items.data = arena_copy(&metadata->arena, items);
    return (struct written_items){items, json_count(array)};
}

static int add_schema(struct metadata *metadata, const struct json *json, struct error *err)
{
    AUTO(schema_unref) const struct schema *schema = schema_from_json(json, err);
    if (!schema)
        return error_wrap(err, "a schema");
    if (metadata_schema(metadata, schema->id))
        return error_set(err, EINVAL, "two schemas have the id %d", schema->id);
    metadata->last_column_id = MAX(metadata->last_column_id, type_highest_id(&schema->root));
    VECTOR_PUSH(&metadata->schemas, TAKE(schema));
    return 0;
}

static int read_schemas(struct metadata *metadata, const struct json *root, struct error *err)
{
    if (!has_key(root, KEY_SCHEMAS) && json_get(root, "schema")) {
        if (add_schema(metadata, json_get(root, "schema"), err) < 0)
            return -1;
        metadata->schema = metadata->schemas.items[0];
        return 0;
    }
    const struct json *schemas = json_need(root, "schemas", JSON_ARRAY, err);
    int32_t id;
    if (!schemas || json_need_int32(root, "current-schema-id", &id, err) < 0)
        return -1;
    JSON_EACH (schema, schemas)
        if (add_schema(metadata, schema, err) < 0)
            return -1;
    if (!(metadata->schema = metadata_schema(metadata, id)))
        return error_set(err, EINVAL, "the current schema, %d, is not among the schemas", id);
    metadata->written_schemas = remember_items(metadata, schemas);
    return 0;
}

static int add_spec(struct metadata *metadata, const struct json *json, struct error *err)
{
    AUTO(spec_unref) struct spec *spec = spec_from_json(json, err);
    if (!spec)
        return error_wrap(err, "a partition spec");
    if (metadata_spec(metadata, spec->id))
        return error_set(err, EINVAL, "two partition specs have the id %d", spec->id);
    metadata_bind_spec(metadata, spec);
    metadata_count_partition_ids(metadata, spec);
    VECTOR_PUSH(&metadata->specs, TAKE(spec));
    return 0;
}

static int read_specs(struct metadata *metadata, const struct json *root, struct error *err)
{
    if (!has_key(root, KEY_PARTITION_SPECS) && json_get(root, "partition-spec")) {
        if (add_spec(metadata, json_get(root, "partition-spec"), err) < 0)
            return -1;
        metadata->spec = metadata->specs.items[0];
        return 0;
    }
    const struct json *specs = json_need(root, "partition-specs", JSON_ARRAY, err);
    int32_t id;
    if (!specs || json_need_int32(root, "default-spec-id", &id, err) < 0)
        return -1;
    JSON_EACH (spec, specs)
        if (add_spec(metadata, spec, err) < 0)
            return -1;
    if (!(metadata->spec = metadata_spec(metadata, id)))
        return error_set(err, EINVAL, "the default partition spec, %d, is not among the specs", id);
    metadata->written_specs = remember_items(metadata, specs);
    return 0;
}

static int read_properties(struct metadata *metadata, const struct json *root, struct error *err)
{
    if (!has_key(root, KEY_PROPERTIES)) {
        metadata->properties = json_new_object();
        return 0;
    }
    const struct json *recorded = json_need(root, "properties", JSON_OBJECT, err);
    if (!recorded)
        return -1;
    struct json *properties = json_copy(recorded);
    metadata->properties = properties;
    JSON_EACH (property, recorded) {
        if (json_kind(property) != JSON_STRING) {
            AUTO(free) char *text = json_to_text(property);
            json_set_string(properties, json_key(property), text);
        }
    }
    return 0;
}

static int read_refs(struct metadata *metadata, const struct json *root, struct error *err)
{
    if (has_key(root, KEY_REFS) && !json_need(root, "refs", JSON_OBJECT, err))
        return -1;
    JSON_EACH (json, json_get(root, "refs")) {
        struct ref ref;
        if (ref_from_json(&ref, json_key(json), json, &metadata->arena, err) < 0)
            return -1;
        if (!metadata_snapshot(metadata, ref.snapshot))
            return error_set(err, EINVAL, "ref \"%s\" names snapshot %s, which is not there",
                             ref.name, snapshot_id_text(ref.snapshot).text);
        VECTOR_PUSH(&metadata->named_refs, ref);
    }
    return 0;
}

static int read_current_snapshot(struct metadata *metadata, const struct json *root,
                                 struct error *err)
{
    snapshot_id id = NO_SNAPSHOT;
    if (has_key(root, KEY_CURRENT_SNAPSHOT_ID) &&
        !snapshot_id_from_json(json_get(root, "current-snapshot-id"), &id))
        return error_set(err, EINVAL, "\"current-snapshot-id\" must be an integer of 64 bits");
    const struct ref *branch = metadata_find_ref(metadata, MAIN_BRANCH);
    if (branch && id != NO_SNAPSHOT && id != branch->snapshot)
        return error_set(err, EINVAL, "the current snapshot is %s, but branch main is at %s",
                         snapshot_id_text(id).text, snapshot_id_text(branch->snapshot).text);
    if (branch)
        id = branch->snapshot;
    if (id == NO_SNAPSHOT)
        return 0;
    if (!(metadata->current = metadata_snapshot(metadata, id)))
        return error_set(err, EINVAL, "the current snapshot, %s, is not among the snapshots",
                         snapshot_id_text(id).text);
    if (!branch)
        VECTOR_PUSH(&metadata->named_refs, (struct ref){.name = MAIN_BRANCH, .snapshot = id});
    return 0;
}

static int index_snapshots(struct parser *parser, struct error *err)
{
    struct metadata *metadata = parser->metadata;
    if ((parser->ordering ? task_finish(TAKE(parser->ordering), err)
                          : snapshots_put_in_order(metadata, err)) < 0)
        return -1;
    size_t count = metadata->snapshots.count;
    if (count)
        metadata->last_sequence_number = MAX(metadata->last_sequence_number,
                                             metadata->snapshots.items[count - 1]->sequence_number);
    return 0;
}

static int read_rest(struct parser *parser, struct error *err)
{
    struct metadata *metadata = parser->metadata;
    struct json *root = json_parse(buffer_slice(&parser->rest), err);
    metadata->other = root;
    if (!root)
        return error_wrap(err, "leaving the snapshots and the logs aside");
    if (read_format_version(metadata, root, err) < 0 || read_scalars(metadata, root, err) < 0 ||
        index_snapshots(parser, err) < 0 || read_schemas(metadata, root, err) < 0 ||
        read_specs(metadata, root, err) < 0 || read_properties(metadata, root, err) < 0 ||
        read_refs(metadata, root, err) < 0 || read_current_snapshot(metadata, root, err) < 0)
        return -1;
    for (enum metadata_key key = 0; key < METADATA_KEY_COUNT; key++) {
        bool may_be_null = key == KEY_CURRENT_SNAPSHOT_ID && metadata->format_version >= 3;
        if (has_key(root, key) || (may_be_null && json_get(root, metadata_key_names[key])))
            metadata->absent_keys &= ~(1u << key);
        json_remove(root, metadata_key_names[key]);
    }
    return 0;
}

static const struct metadata *parse_plain(struct slice text, struct shared_text *source,
                                          const struct metadata *earlier, struct error *err)
{
    SCOPED(parser_free)
    struct parser parser = {.metadata = NEW(struct metadata),
                            .scan = json_scan_begin(text),
                            .source = source,
                            .earlier = earlier};
    parser.metadata->absent_keys = (1u << METADATA_KEY_COUNT) - 1;
    if (scan_document(&parser, err) < 0) {
        json_scan_locate(&parser.scan, err);
        return NULL;
    }
    if (read_rest(&parser, err) < 0)
        return NULL;
    struct slice *log = &parser.metadata->written_snapshot_log.text;
    bool is_kept = parser.metadata->snapshots.count && parser.metadata->snapshots.items[0]->source;
    if (!is_kept)
        log->data = arena_copy(&parser.metadata->arena, *log);
    return TAKE(parser.metadata);
}

static const struct metadata *parse(struct slice text, struct shared_text *source,
                                    const struct metadata *earlier, struct error *err)
{
    SCOPED(buffer_free) struct buffer inflated = {0};
    const struct metadata *metadata = NULL;
    if (!codec_is_gzip(text))
        metadata = parse_plain(text, source, earlier, err);
    else if (codec_decompress(CODEC_GZIP, text, LIMIT_METADATA_BYTES, &inflated, err) == 0)
        metadata = parse_plain(buffer_slice(&inflated), NULL, earlier, err);
    if (!metadata && (err->code == EINVAL || err->code == EIO)) {
        err->code = EIO;
        error_prepend(err, METADATA_DAMAGE);
    }
    return metadata;
}

const struct metadata *metadata_parse_after(struct slice text, const struct metadata *earlier,
                                            struct error *err)
{
    return parse(text, NULL, earlier, err);
}

const struct metadata *metadata_parse_shared(struct shared_text *text,
                                             const struct metadata *earlier, struct error *err)
{
    return parse(buffer_slice(&text->bytes), text, earlier, err);
}

const struct metadata *metadata_parse(struct buffer *text, struct error *err)
{
    const struct metadata *metadata = metadata_parse_after(buffer_slice(text), NULL, err);
    buffer_free(text);
    *text = (struct buffer){0};
    return metadata;
}
