#include "view/file_lines.h"

#include "base/limits.h"
#include "base/map.h"
#include "model/value_text.h"
#include "view/leaf_columns.h"
#include "view/manifest_walk.h"

#define SEND_BYTES (256 * KIB)

struct line_writer {
    const struct table_version *version;
    struct sink sink;
    struct leaf_columns columns; /* sorted by name */
    const char *change;          /* NULL in files.jsonl */
    bool wants_all;
    struct map wanted; /* or else these: counts of lines to go, by file_add_identity */
    struct arena keys;
    struct buffer out, identity;
};

static void line_writer_free(struct line_writer *writer)
{
    leaf_columns_free(&writer->columns);
    arena_free(&writer->keys);
    map_free(&writer->wanted);
    buffer_free(&writer->out);
    buffer_free(&writer->identity);
}

static int compare_columns(const void *left, const void *right)
{
    const struct leaf_column *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a->field->id > b->field->id) - (a->field->id < b->field->id);
}

static void name_columns(struct line_writer *writer, const struct schema *schema)
{
    writer->columns = leaf_columns_of(schema);
    if (writer->columns.count)
        qsort(writer->columns.items, writer->columns.count, sizeof(struct leaf_column),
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
        const struct leaf_column *column = &writer->columns.items[i];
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
    if (writer->wants_all)
        return true;
    writer->identity.size = 0;
    file_add_identity(&writer->identity, file);
    size_t *left = map_get(&writer->wanted, buffer_slice(&writer->identity));
    if (!left || !*left)
        return false;
    --*left;
    return true;
}

static void want_line(struct line_writer *writer, const struct data_file *file)
{
    writer->identity.size = 0;
    file_add_identity(&writer->identity, file);
    size_t *left = map_get(&writer->wanted, buffer_slice(&writer->identity));
    if (!left) {
        left = ARENA_NEW(&writer->keys, size_t, 1);
        map_put(&writer->wanted, arena_slice(&writer->keys, buffer_slice(&writer->identity)), left);
    }
    ++*left;
}

static int send_lines(struct line_writer *writer, struct error *err)
{
    struct slice lines = buffer_slice(&writer->out);
    writer->out.size = 0;
    return lines.size ? sink_write(writer->sink, lines, err) : 0;
}

static int write_file(void *context, const struct data_file *file, struct error *err)
{
    struct line_writer *writer = context;
    if (is_wanted(writer, file))
        add_line(writer, file);
    return writer->out.size < SEND_BYTES ? 0 : send_lines(writer, err);
}

static int write_manifests(struct line_writer *writer, const struct manifest_file *listed,
                           size_t count, struct error *err)
{
    if (manifest_walk(writer->version, listed, count, write_file, writer, err) < 0)
        return -1;
    return send_lines(writer, err);
}

/* The data files that may match, and then the delete files that apply to one of them. */
static int write_matching(struct line_writer *writer, const struct snapshot *snapshot,
                          const struct row_filter *filter, struct error *err)
{
    AUTO(plan_free)
    const struct plan *plan = plan_load_matching(writer->version, snapshot, filter, err);
    if (!plan)
        return -1;
    SCOPED(file_list_free) struct file_list deletes = {0};
    SCOPED(map_free) struct map applying = {0}; /* by address */
    for (size_t i = 0; i < plan->data.count; i++) {
        if (write_file(writer, plan->data.items[i], err) < 0)
            return -1;
        deletes.count = 0;
        plan_deletes_for(plan, plan->data.items[i], &deletes);
        for (size_t k = 0; k < deletes.count; k++) {
            struct slice key = {(const char *)&deletes.items[k], sizeof(deletes.items[k])};
            if (!map_get(&applying, key))
                map_put(&applying, arena_slice(&writer->keys, key), deletes.items[k]);
        }
    }
    for (size_t i = 0; i < plan->deletes.count; i++) {
        struct slice key = {(const char *)&plan->deletes.items[i], sizeof(plan->deletes.items[i])};
        if (map_get(&applying, key) && write_file(writer, plan->deletes.items[i], err) < 0)
            return -1;
    }
    return send_lines(writer, err);
}

int file_lines_render(const struct table_version *version, const struct snapshot *snapshot,
                      const struct selection *selection, struct sink sink, struct error *err)
{
    SCOPED(line_writer_free)
    struct line_writer writer = {.version = version, .sink = sink, .wants_all = true};
    name_columns(&writer, selection->shown);
    if (selection->filter)
        return write_matching(&writer, snapshot, selection->filter, err);
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_load(version, snapshot, err);
    return list ? write_manifests(&writer, list->manifests, list->count, err) : -1;
}

int change_lines_render(const struct comparison *comparison, const struct selection *selection,
                        struct sink sink, struct error *err)
{
    SCOPED(manifest_changes_free) struct manifest_changes manifests = {0};
    SCOPED(file_changes_free) struct file_changes changes = {0};
    if (manifest_changes_load(&manifests, comparison, err) < 0 ||
        file_changes_load(&changes, comparison, CHANGED_FILES, err) < 0)
        return -1;
    for (enum side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        SCOPED(line_writer_free)
        struct line_writer writer = {.version = comparison->version, .sink = sink};
        writer.change = side == SIDE_AFTER ? "added" : "removed";
        name_columns(&writer, selection->shown);
        for (size_t i = 0; i < changes.files[side].count; i++)
            want_line(&writer, changes.files[side].items[i]);
        if (writer.wanted.count && write_manifests(&writer, manifests.unshared[side].items,
                                                   manifests.unshared[side].count, err) < 0)
            return -1;
    }
    return 0;
}
