#include "view/partitions.h"

#include <math.h>

#include "base/digest.h"
#include "base/map.h"
#include "model/extensions.h"
#include "view/documents.h"

#define LONGEST_NAME 255
#define HASH_DIGITS 16

struct builder {
    struct partition_tree *tree;
    struct arena keys;
    struct map by_name;      /* a parent's address and a name */
    struct map by_partition; /* spec_add_partition_key: saves spelling values out for each file */
    struct buffer key, text;
};

static struct partition_folder *new_folder(struct partition_tree *tree, struct slice name)
{
    struct partition_folder *folder = ARENA_NEW(&tree->arena, struct partition_folder, 1);
    folder->name = arena_copy(&tree->arena, name);
    VECTOR_PUSH(&tree->folders, folder);
    return folder;
}

/* A name too long for a file system is cut, and a hash keeps it apart from others. */
static void make_name(struct buffer *name, const char *field, struct slice value)
{
    view_escape_name(name, slice_of(field));
    buffer_add_char(name, '=');
    view_escape_name(name, value);
    if (name->size <= LONGEST_NAME)
        return;
    struct sha256_text hash = sha256_of(buffer_slice(name));
    name->size = utf8_valid_prefix((struct slice){name->data, LONGEST_NAME - HASH_DIGITS - 1});
    buffer_printf(name, "~%.*s", HASH_DIGITS, hash.text);
}

static struct partition_folder *enter_folder(struct builder *builder,
                                             struct partition_folder *parent, const char *field,
                                             struct slice value)
{
    SCOPED(buffer_free) struct buffer key = {0};
    make_name(&key, field, value);
    size_t name_size = key.size;
    buffer_add(&key, &parent, sizeof(parent));
    struct partition_folder *folder = map_get(&builder->by_name, buffer_slice(&key));
    if (folder)
        return folder;
    folder = new_folder(builder->tree, (struct slice){key.data, name_size});
    VECTOR_PUSH(&parent->folders, folder);
    map_put(&builder->by_name, arena_slice(&builder->keys, buffer_slice(&key)), folder);
    return folder;
}

static struct partition_folder *folder_of(struct builder *builder, const struct spec *spec,
                                          const struct value *partition)
{
    builder->key.size = 0;
    spec_add_partition_key(&builder->key, spec, partition);
    struct slice key = buffer_slice(&builder->key);
    struct partition_folder *folder = map_get(&builder->by_partition, key);
    if (folder)
        return folder;
    folder = builder->tree->folders.items[0];
    for (size_t i = 0; i < spec->field_count; i++) {
        builder->text.size = 0;
        partition_write_text(&builder->text, &spec->fields[i], &partition[i]);
        folder = enter_folder(builder, folder, spec->fields[i].name, buffer_slice(&builder->text));
    }
    map_put(&builder->by_partition, arena_slice(&builder->keys, key), folder);
    return folder;
}

/* NULL unless the declared partition fits a spec of the table. */
static const struct spec *spec_of_declared(const struct metadata *metadata,
                                           const struct json *declared)
{
    int32_t spec_id;
    const struct spec *spec = json_int32(json_get(declared, "spec-id"), &spec_id)
                                  ? metadata_spec(metadata, spec_id)
                                  : NULL;
    return spec && json_count(json_get(declared, "values")) <= spec->field_count ? spec : NULL;
}

static void add_declared(struct builder *builder, const struct metadata *metadata,
                         const struct json *declared)
{
    const struct json *values = json_get(declared, "values");
    const struct spec *spec = spec_of_declared(metadata, declared);
    if (!spec)
        return;
    struct partition_folder *folder = builder->tree->folders.items[0];
    const struct partition_field *field = spec->fields;
    JSON_EACH (value, values) {
        const char *text = json_string(value);
        folder = enter_folder(builder, folder, field++->name, slice_of(text ? text : "null"));
    }
}

static int compare_folders(const void *left, const void *right)
{
    const struct partition_folder *const *a = left, *const *b = right;
    return strcmp((*a)->name, (*b)->name);
}

struct partition_tree *partition_tree_new(const struct plan *plan, const struct snapshot *snapshot)
{
    const struct metadata *metadata = plan->version->metadata;
    struct partition_tree *tree = NEW(struct partition_tree);
    struct builder builder = {.tree = tree};
    new_folder(tree, SLICE(""));
    for (size_t i = 0; i < plan->data.count; i++) {
        const struct data_file *file = plan->data.items[i];
        struct partition_folder *folder =
            folder_of(&builder, metadata_spec(metadata, file->spec_id), file->partition);
        VECTOR_PUSH(&folder->files, i);
    }
    AUTO(json_free) struct json *declared = declared_partitions_of(metadata, snapshot);
    JSON_EACH (partition, declared)
        add_declared(&builder, metadata, partition);
    for (size_t i = 0; i < tree->folders.count; i++) {
        struct partition_folder *folder = tree->folders.items[i];
        if (folder->folders.count)
            qsort(folder->folders.items, folder->folders.count, sizeof(folder), compare_folders);
    }
    arena_free(&builder.keys);
    map_free(&builder.by_name);
    map_free(&builder.by_partition);
    buffer_free(&builder.key);
    buffer_free(&builder.text);
    return tree;
}

void partition_tree_free(struct partition_tree *tree)
{
    if (!tree)
        return;
    for (size_t i = 0; i < tree->folders.count; i++) {
        free(tree->folders.items[i]->folders.items);
        free(tree->folders.items[i]->files.items);
    }
    free(tree->folders.items);
    arena_free(&tree->arena);
    free(tree);
}

struct partition_total {
    const char *path; /* below partitions/ */
    int32_t spec_id;
    int64_t files, delete_files;
    double rows, bytes; /* recorded numbers could overflow an integer */
};

struct partition_totals {
    struct arena arena;
    struct map by_path; /* with the spec id after it */
    VECTOR(struct partition_total *) all;
    struct buffer path, name, value;
};

static void add_level(struct partition_totals *totals, const char *field, struct slice value)
{
    totals->name.size = 0;
    make_name(&totals->name, field, value);
    if (totals->path.size)
        buffer_add_char(&totals->path, '/');
    buffer_add_slice(&totals->path, buffer_slice(&totals->name));
}

/* Of the path that has been built, which is then cleared. */
static struct partition_total *total_of_path(struct partition_totals *totals, int32_t spec_id)
{
    buffer_add_char(&totals->path, '\0');
    buffer_add(&totals->path, &spec_id, sizeof(spec_id));
    struct partition_total *total = map_get(&totals->by_path, buffer_slice(&totals->path));
    if (!total) {
        struct slice key = arena_slice(&totals->arena, buffer_slice(&totals->path));
        total = ARENA_NEW(&totals->arena, struct partition_total, 1);
        *total = (struct partition_total){.path = key.data, .spec_id = spec_id};
        map_put(&totals->by_path, key, total);
        VECTOR_PUSH(&totals->all, total);
    }
    totals->path.size = 0;
    return total;
}

static void count_files(struct partition_totals *totals, const struct metadata *metadata,
                        const struct file_list *files)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        const struct spec *spec = metadata_spec(metadata, file->spec_id);
        for (size_t field = 0; field < spec->field_count; field++) {
            totals->value.size = 0;
            partition_write_text(&totals->value, &spec->fields[field], &file->partition[field]);
            add_level(totals, spec->fields[field].name, buffer_slice(&totals->value));
        }
        struct partition_total *total = total_of_path(totals, spec->id);
        if (file->content == CONTENT_DATA) {
            total->files++;
            total->rows += file->record_count >= 0 ? (double)file->record_count : NAN;
            total->bytes += (double)file->file_size;
        } else {
            total->delete_files++;
        }
    }
}

static void count_declared(struct partition_totals *totals, const struct metadata *metadata,
                           const struct json *declared)
{
    const struct spec *spec = spec_of_declared(metadata, declared);
    if (!spec)
        return;
    const struct partition_field *field = spec->fields;
    JSON_EACH (value, json_get(declared, "values")) {
        const char *text = json_string(value);
        add_level(totals, field++->name, slice_of(text ? text : "null"));
    }
    total_of_path(totals, spec->id);
}

static int compare_totals(const void *left, const void *right)
{
    const struct partition_total *const *a = left, *const *b = right;
    int order = strcmp((*a)->path, (*b)->path);
    return order ? order : ((*a)->spec_id > (*b)->spec_id) - ((*a)->spec_id < (*b)->spec_id);
}

void partition_totals_write(struct buffer *out, const struct plan *plan,
                            const struct snapshot *snapshot)
{
    const struct metadata *metadata = plan->version->metadata;
    struct partition_totals totals = {0};
    count_files(&totals, metadata, &plan->data);
    count_files(&totals, metadata, &plan->deletes);
    AUTO(json_free) struct json *declared = declared_partitions_of(metadata, snapshot);
    JSON_EACH (partition, declared)
        count_declared(&totals, metadata, partition);
    if (totals.all.count)
        qsort(totals.all.items, totals.all.count, sizeof(*totals.all.items), compare_totals);
    buffer_add_text(out, "partition\tspec\tfiles\trows\tbytes\tdelete-files\n");
    for (size_t i = 0; i < totals.all.count; i++) {
        const struct partition_total *total = totals.all.items[i];
        view_add_cell(out, slice_of(total->path));
        buffer_printf(out, "\t%d\t%lld\t", total->spec_id, (long long)total->files);
        if (!isnan(total->rows))
            buffer_printf(out, "%.0f", total->rows);
        buffer_printf(out, "\t%.0f\t%lld\n", total->bytes, (long long)total->delete_files);
    }
    free(totals.all.items);
    map_free(&totals.by_path);
    arena_free(&totals.arena);
    buffer_free(&totals.path);
    buffer_free(&totals.name);
    buffer_free(&totals.value);
}
