#include "model/snapshot.h"

#include "model/number_print.h"

#define ID_MAX_DIGITS 20

struct snapshot_id_text snapshot_id_text(snapshot_id id)
{
    char room[PRINT_ROOM];
    struct snapshot_id_text out = {0};
    memcpy(out.text, room, print_decimal(room, id, 0) - room);
    return out;
}

bool snapshot_id_parse(struct slice text, snapshot_id *out)
{
    bool negative = slice_starts_with(text, SLICE("-"));
    size_t digits = text.size - negative;
    if (digits == 0 || digits > ID_MAX_DIGITS || (text.data[negative] == '0' && text.size > 1))
        return false;
    uint64_t tens = 0; /* all digits but the last fit */
    for (size_t i = negative; i < text.size; i++) {
        if (!is_digit(text.data[i]))
            return false;
        if (i + 1 < text.size)
            tens = tens * 10 + (uint64_t)(text.data[i] - '0');
    }
    snapshot_id id = (snapshot_id)tens * 10 + (text.data[text.size - 1] - '0');
    if (negative)
        id = -id;
    if (id < INT64_MIN || id > UINT64_MAX)
        return false;
    *out = id;
    return true;
}

bool snapshot_id_from_json(const struct json *json, snapshot_id *out)
{
    const char *text = json_kind(json) == JSON_STRING ? json_string(json) : json_number_text(json);
    return text && snapshot_id_parse(slice_of(text), out);
}

struct json *snapshot_id_to_json(snapshot_id id)
{
    return json_new_number(snapshot_id_text(id).text);
}

int snapshot_id_read(struct json_scan *scan, snapshot_id *out, struct error *err)
{
    struct slice text;
    if (json_scan_skip(scan, &text, err) < 0)
        return -1;
    if (slice_is(text, "null")) {
        *out = NO_SNAPSHOT;
        return 0;
    }
    if (text.data[0] == '"')
        text = (struct slice){text.data + 1, text.size - 2};
    if (!snapshot_id_parse(text, out))
        return error_set(err, EINVAL, "a snapshot id must be an integer of 64 bits");
    return 0;
}

/* What one pass over a snapshot's object found. Slices point into the scanned text. */
struct reading {
    struct snapshot fields;
    struct slice manifest_list; /* still quoted */
    bool has_timestamp, has_manifests;
};

/* Leaves `out` alone for a null. Returns 1 if it read a number. */
static int read_integer(struct json_scan *scan, const char *key, int64_t least, int64_t most,
                        int64_t *out, struct error *err)
{
    struct slice text;
    if (json_scan_skip(scan, &text, err) < 0)
        return -1;
    if (slice_is(text, "null"))
        return 0;
    if (!slice_to_int64(text, out) || *out < least || *out > most)
        return error_set(err, EINVAL, "a snapshot's \"%s\" must be an integer in range", key);
    return 1;
}

/* Gives the text of a value that starts with `opener`, or none for a null. */
static int read_span(struct json_scan *scan, const char *key, char opener, struct slice *out,
                     struct error *err)
{
    if (json_scan_skip(scan, out, err) < 0)
        return -1;
    if (slice_is(*out, "null"))
        *out = (struct slice){0};
    else if (out->data[0] != opener)
        return error_set(err, EINVAL, "a snapshot's \"%s\" is of the wrong kind", key);
    return 0;
}

static int read_member(struct json_scan *scan, struct slice key, struct reading *reading,
                       struct error *err)
{
    struct snapshot *fields = &reading->fields;
    if (slice_is(key, "snapshot-id"))
        return snapshot_id_read(scan, &fields->id, err);
    if (slice_is(key, "parent-snapshot-id"))
        return snapshot_id_read(scan, &fields->parent_id, err);
    if (slice_is(key, "summary"))
        return read_span(scan, "summary", '{', &fields->summary_text, err);
    if (slice_is(key, "manifest-list"))
        return read_span(scan, "manifest-list", '"', &reading->manifest_list, err);
    if (slice_is(key, "sequence-number"))
        return read_integer(scan, "sequence-number", 0, INT64_MAX - 1, &fields->sequence_number,
                            err);
    if (slice_is(key, "timestamp-ms")) {
        int found =
            read_integer(scan, "timestamp-ms", INT64_MIN, INT64_MAX, &fields->timestamp_ms, err);
        reading->has_timestamp = found > 0;
        return found;
    }
    if (slice_is(key, "schema-id")) {
        int64_t id = -1;
        int found = read_integer(scan, "schema-id", -1, INT32_MAX, &id, err);
        fields->schema_id = (int32_t)id;
        return found;
    }
    if (slice_is(key, "manifests")) {
        struct slice list;
        if (read_span(scan, "manifests", '[', &list, err) < 0)
            return -1;
        reading->has_manifests = list.size > 0;
        return 0;
    }
    return json_scan_skip(scan, NULL, err);
}

static int check_reading(const struct reading *reading, struct error *err)
{
    if (reading->fields.id == NO_SNAPSHOT)
        return error_set(err, EINVAL, "a snapshot has no \"snapshot-id\"");
    const char *missing = NULL;
    if (!reading->has_timestamp)
        missing = "timestamp-ms";
    else if (!reading->manifest_list.size && !reading->has_manifests)
        missing = "manifest-list";
    if (missing)
        return error_set(err, EINVAL, "snapshot %s has no \"%s\"",
                         snapshot_id_text(reading->fields.id).text, missing);
    return 0;
}

/* Writes the content of a JSON string, which is never longer than its text, and a NUL. */
static int unquote_path(struct slice quoted, char *out, struct error *err)
{
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(quoted);
    struct slice path = {quoted.data + 1, quoted.size - 2};
    if (memchr(path.data, '\\', path.size) && json_scan_string(&scan, &path, err) < 0)
        return -1;
    if (memchr(path.data, '\0', path.size))
        return error_set(err, EINVAL, "a snapshot's \"manifest-list\" holds U+0000");
    memcpy(out, path.data, path.size);
    out[path.size] = '\0';
    return 0;
}

static snapshot_id find_replaced_id(const struct snapshot *snapshot)
{
    struct slice summary = snapshot->summary_text;
    snapshot_id id = snapshot->parent_id;
    if (summary.size &&
        memmem(summary.data, summary.size, SUMMARY_REPLACED, sizeof SUMMARY_REPLACED - 1)) {
        SCOPED(buffer_free) struct buffer value = {0};
        if (snapshot_summary(snapshot, SUMMARY_REPLACED, &value))
            snapshot_id_parse(buffer_slice(&value), &id);
    }
    return id;
}

/* One allocation holds the snapshot, its path, and any copy of its text. */
static const struct snapshot *build_snapshot(const struct reading *reading, struct slice text,
                                             struct shared_text *source, struct error *err)
{
    size_t copied = source ? 0 : text.size;
    AUTO(free)
    struct snapshot *snapshot = mem_alloc(sizeof *snapshot + copied + reading->manifest_list.size);
    *snapshot = reading->fields;
    char *own_text = memcpy(snapshot + 1, text.data, copied);
    snapshot->text = source ? text : (struct slice){own_text, text.size};
    if (snapshot->summary_text.size)
        snapshot->summary_text.data =
            snapshot->text.data + (snapshot->summary_text.data - text.data);
    if (reading->manifest_list.size) {
        if (unquote_path(reading->manifest_list, own_text + copied, err) < 0)
            return NULL;
        snapshot->manifest_list = own_text + copied;
    }
    snapshot->replaced_id = find_replaced_id(snapshot);
    snapshot->source = source ? shared_text_ref(source) : NULL;
    return TAKE(snapshot);
}

const struct snapshot *snapshot_read(struct json_scan *scan, struct shared_text *source,
                                     struct error *err)
{
    if (json_scan_enter(scan, JSON_OBJECT, err) < 0)
        return NULL;
    const char *start = scan->at - 1;
    struct reading reading = {
        .fields = {.id = NO_SNAPSHOT, .parent_id = NO_SNAPSHOT, .schema_id = -1}};
    struct slice key;
    int more;
    while ((more = json_scan_member(scan, &key, err)) > 0)
        if (read_member(scan, key, &reading, err) < 0)
            return NULL;
    if (more < 0 || check_reading(&reading, err) < 0)
        return NULL;
    return build_snapshot(&reading, (struct slice){start, (size_t)(scan->at - start)}, source, err);
}

const struct snapshot *snapshot_from_json(const struct json *json, struct error *err)
{
    SCOPED(buffer_free) struct buffer text = {0};
    json_write(&text, json, JSON_COMPACT);
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(buffer_slice(&text));
    return snapshot_read(&scan, NULL, err);
}

const struct snapshot *snapshot_ref(const struct snapshot *snapshot)
{
    if (snapshot)
        refcount_add(&snapshot->refs);
    return snapshot;
}

void snapshot_unref(const struct snapshot *snapshot)
{
    if (!snapshot || !refcount_drop(&snapshot->refs))
        return;
    shared_text_unref(snapshot->source);
    free((void *)snapshot);
}

struct json *snapshot_to_json(const struct snapshot *snapshot)
{
    struct error ignored;
    struct json *json = json_parse(snapshot->text, &ignored);
    if (json)
        return json;

    /* The text is valid but for a repeated key, which a tree cannot hold. */
    json = json_new_object();
    json_set(json, "snapshot-id", snapshot_id_to_json(snapshot->id));
    if (snapshot->parent_id != NO_SNAPSHOT)
        json_set(json, "parent-snapshot-id", snapshot_id_to_json(snapshot->parent_id));
    json_set_int(json, "sequence-number", snapshot->sequence_number);
    json_set_int(json, "timestamp-ms", snapshot->timestamp_ms);
    if (snapshot->manifest_list)
        json_set_string(json, "manifest-list", snapshot->manifest_list);
    if (snapshot->schema_id >= 0)
        json_set_int(json, "schema-id", snapshot->schema_id);
    return json;
}

bool summary_value(struct slice summary, const char *key, struct buffer *out)
{
    out->size = 0;
    if (!summary.size)
        return false;
    SCOPED(json_scan_free) struct json_scan scan = json_scan_begin(summary);
    struct error ignored;
    struct slice wanted = slice_of(key), found, value;
    if (json_scan_enter(&scan, JSON_OBJECT, &ignored) < 0)
        return false;
    while (json_scan_member(&scan, &found, &ignored) > 0) {
        enum json_kind kind = JSON_NULL;
        if (slice_equal(found, wanted) && json_scan_peek(&scan, &kind, &ignored) < 0)
            return false;
        if ((kind == JSON_STRING ? json_scan_string : json_scan_skip)(&scan, &value, &ignored) < 0)
            return false;
        if (kind != JSON_NULL) {
            buffer_add_slice(out, value);
            return true;
        }
    }
    return false;
}

bool snapshot_summary(const struct snapshot *snapshot, const char *key, struct buffer *out)
{
    return summary_value(snapshot->summary_text, key, out);
}

bool snapshot_summary_int(const struct snapshot *snapshot, const char *key, int64_t *out)
{
    SCOPED(buffer_free) struct buffer value = {0};
    return snapshot_summary(snapshot, key, &value) && slice_to_int64(buffer_slice(&value), out);
}

bool snapshot_is_first(const struct snapshot *snapshot)
{
    int64_t removed, total, added;
    if (snapshot->replaced_id != NO_SNAPSHOT ||
        (snapshot_summary_int(snapshot, "deleted-data-files", &removed) && removed > 0))
        return false;
    if (!snapshot_summary_int(snapshot, "total-data-files", &total))
        return true;
    if (snapshot_summary_int(snapshot, "added-data-files", &added))
        return total <= added;
    /* It added nothing, or its writer keeps only totals. */
    return total == 0 || snapshot->sequence_number <= 1;
}
