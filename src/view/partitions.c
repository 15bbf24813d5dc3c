#include "view/partitions.h"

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

static void add_declared(struct builder *builder, const struct metadata *metadata,
                         const struct json *declared)
{
    const struct json *values = json_get(declared, "values");
    int32_t spec_id;
    const struct spec *spec = json_int32(json_get(declared, "spec-id"), &spec_id)
                                  ? metadata_spec(metadata, spec_id)
                                  : NULL;
    if (!spec || json_count(values) > spec->field_count)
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
