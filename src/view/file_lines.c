#include "view/file_lines.h"

#include "base/limits.h"
#include "base/map.h"
#include "model/value_text.h"
#include "view/changes.h"

#define MANIFESTS_AT_ONCE 32
#define MANIFEST_BYTES_AT_ONCE (1 * MIB)
#define SEND_BYTES (256 * KIB)

struct named_column {
    char *name; /* dotted */
    const struct field *field;
};

struct line_writer {
    const struct table_version *version;
    struct sink sink;
    VECTOR(struct named_column) columns; /* the primitive ones, sorted by name */
    const char *change;                  /* NULL in files.jsonl */
    struct map wanted;                   /* in changes.jsonl: lines to go, by file_add_identity */
    struct buffer out, identity;
};

static void line_writer_free(struct line_writer *writer)
{
    for (size_t i = 0; i < writer->columns.count; i++)
        free(writer->columns.items[i].name);
    free(writer->columns.items);
    map_free(&writer->wanted);
    buffer_free(&writer->out);
    buffer_free(&writer->identity);
}

static void add_columns(struct line_writer *writer, const struct type *type, const char *prefix)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        AUTO(free) char *name = mem_printf("%s%s%s", prefix, *prefix ? "." : "", field->name);
        if (type_is_nested(&field->type))
            add_columns(writer, &field->type, name);
        else
            VECTOR_PUSH(&writer->columns, (struct named_column){TAKE(name), field});
    }
}

static int compare_columns(const void *left, const void *right)
{
    const struct named_column *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->field->id > b->field->id) - (a->field->id < b->field->id);
}

static void name_columns(struct line_writer *writer, const struct schema *schema)
{
    add_columns(writer, &schema->root, "");
    if (writer->columns.count)
        qsort(writer->columns.items, writer->columns.count, sizeof(struct named_column),
              compare_columns);
}

static void add_key(struct buffer *out, const char *key)
{
    if (out->data[out->size - 1] != '{')
        buffer_add_char(out, ',');
    json_write_string(out, slice_of(key));
    buffer_add_char(out, ':');
}

static void add_string(struct buffer *out, const char *key, const char *text)
{
    add_key(out, key);
    json_write_string(out, slice_of(text));
}

static void add_number(struct buffer *out, const char *key, int64_t number)
{
    add_key(out, key);
    buffer_add_int(out, number);
}

static void add_bounds(struct line_writer *writer, const struct data_file *file, bool upper)
{
    struct buffer *out = &writer->out;
    add_key(out, upper ? "upper-bounds" : "lower-bounds");
    buffer_add_char(out, '{');
    for (size_t i = 0; i < writer->columns.count; i++) {
        const struct named_column *column = &writer->columns.items[i];
        const struct column_metrics *metrics = data_file_metrics(file, column->field->id);
        struct value bound;
        if (!metrics ||
            !value_decode(&bound, &column->field->type, upper ? metrics->upper : metrics->lower))
            continue;
        add_key(out, column->name);
        value_write_json(out, &column->field->type, &bound);
    }
    buffer_add_char(out, '}');
}

/* Years, months and hours are spelled as in partitions/, since their numbers mean little. */
static void add_partition(struct buffer *out, const struct spec *spec, const struct value *values)
{
    add_key(out, "partition");
    buffer_add_char(out, '{');
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        enum transform_kind kind = field->transform.kind;
        bool as_text = kind == TRANSFORM_YEAR || kind == TRANSFORM_MONTH ||
                       kind == TRANSFORM_HOUR || field->result_type.kind >= TYPE_UNKNOWN;
        add_key(out, field->name);
        if (as_text && !values[i].is_null) {
            buffer_add_char(out, '"');
            partition_write_text(out, field, &values[i]);
            buffer_add_char(out, '"');
        } else {
            value_write_json(out, &field->result_type, &values[i]);
        }
    }
    buffer_add_char(out, '}');
}

static void add_line(struct line_writer *writer, const struct data_file *file)
{
    struct buffer *out = &writer->out;
    buffer_add_char(out, '{');
    if (writer->change)
        add_string(out, "change", writer->change);
    add_string(out, "path", file->path);
    add_string(out, "content", file_content_name(file->content));
    add_string(out, "format", file_format_name(file->format));
    add_number(out, "spec-id", file->spec_id);
    add_partition(out, metadata_spec(writer->version->metadata, file->spec_id), file->partition);
    add_number(out, "record-count", file->record_count);
    add_number(out, "file-size", file->file_size);
    add_bounds(writer, file, false);
    add_bounds(writer, file, true);
    buffer_add_text(out, "}\n");
}

static bool is_wanted(struct line_writer *writer, const struct data_file *file)
{
    if (file->status == ENTRY_DELETED || !writer->change)
        return file->status != ENTRY_DELETED;
    writer->identity.size = 0;
    file_add_identity(&writer->identity, file);
    size_t *left = map_get(&writer->wanted, buffer_slice(&writer->identity));
    if (!left || !*left)
        return false;
    --*left;
    return true;
}

static void want_line(struct line_writer *writer, const struct data_file *file, struct arena *arena)
{
    writer->identity.size = 0;
    file_add_identity(&writer->identity, file);
    size_t *left = map_get(&writer->wanted, buffer_slice(&writer->identity));
    if (!left) {
        left = ARENA_NEW(arena, size_t, 1);
        map_put(&writer->wanted, arena_slice(arena, buffer_slice(&writer->identity)), left);
    }
    ++*left;
}

static int send_lines(struct line_writer *writer, struct error *err)
{
    struct slice lines = buffer_slice(&writer->out);
    writer->out.size = 0;
    return lines.size ? sink_write(writer->sink, lines, err) : 0;
}

static int write_manifest(struct line_writer *writer, const struct manifest *manifest,
                          struct error *err)
{
    for (size_t i = 0; i < manifest->count; i++) {
        if (is_wanted(writer, &manifest->entries[i]))
            add_line(writer, &manifest->entries[i]);
        if (writer->out.size >= SEND_BYTES && send_lines(writer, err) < 0)
            return -1;
    }
    return 0;
}

static size_t count_to_load(const struct manifest_file *listed, size_t count)
{
    size_t taken = 0;
    for (int64_t room = MANIFEST_BYTES_AT_ONCE; room > 0 && taken < MIN(count, MANIFESTS_AT_ONCE);
         taken++)
        room -= MAX(listed[taken].length, 0);
    return taken;
}

static int write_manifests(struct line_writer *writer, const struct manifest_file *listed,
                           size_t count, struct error *err)
{
    AUTO(free) struct manifest_file *ordered = plan_order_manifests(listed, &count);
    for (size_t first = 0, taken; first < count; first += taken) {
        taken = count_to_load(ordered + first, count - first);
        const struct manifest *loaded[MANIFESTS_AT_ONCE];
        int result =
            manifest_load_all(writer->version, ordered + first, taken, WITH_METRICS, loaded, err);
        for (size_t i = 0; i < taken; i++) {
            if (result == 0)
                result = write_manifest(writer, loaded[i], err);
            manifest_unref(loaded[i]);
        }
        if (result < 0 || send_lines(writer, err) < 0)
            return -1;
    }
    return 0;
}

int file_lines_render(const struct table_version *version, const struct snapshot *snapshot,
                      const struct schema *schema, struct sink sink, struct error *err)
{
    SCOPED(line_writer_free) struct line_writer writer = {.version = version, .sink = sink};
    name_columns(&writer, schema);
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(version, snapshot, err);
    return list ? write_manifests(&writer, list->manifests, list->count, err) : -1;
}

int change_lines_render(const struct table_version *version, const struct snapshot *snapshot,
                        const struct schema *schema, struct sink sink, struct error *err)
{
    SCOPED(manifest_changes_free) struct manifest_changes manifests = {0};
    SCOPED(file_changes_free) struct file_changes changes = {0};
    if (manifest_changes_load(&manifests, version, snapshot, err) < 0 ||
        file_changes_load(&changes, version, snapshot, CHANGED_FILES, err) < 0)
        return -1;
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        SCOPED(arena_free) struct arena keys = {0};
        SCOPED(line_writer_free) struct line_writer writer = {.version = version, .sink = sink};
        writer.change = side == SIDE_AFTER ? "added" : "removed";
        name_columns(&writer, schema);
        for (size_t i = 0; i < changes.files[side].count; i++)
            want_line(&writer, changes.files[side].items[i], &keys);
        if (writer.wanted.count && write_manifests(&writer, manifests.unshared[side].items,
                                                   manifests.unshared[side].count, err) < 0)
            return -1;
    }
    return 0;
}
