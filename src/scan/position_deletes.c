/* Applies position delete files and deletion vectors. */
#include "format/puffin.h"
#include "model/name_mapping.h"
#include "scan/delete_index.h"
#include "scan/deletes.h"

/* A larger delete file is read again for each data file, rather than kept. */
#define KEPT_FILE_BYTES (32 * MIB)
#define CACHE_BYTES (64 * MIB)

struct positions {
    int64_t *items;
    size_t count, capacity;
};

/* A decoded delete file. */
struct position_table {
    struct refcount refs;
    struct arena arena;
    struct map by_path; /* of struct positions */
    size_t position_count;
};

static struct field delete_fields[] = {
    {.id = DELETED_PATH_ID, .required = true, .name = "file_path", .type = {.kind = TYPE_STRING}},
    {.id = DELETED_POSITION_ID, .required = true, .name = "pos", .type = {.kind = TYPE_LONG}},
};
const struct type position_delete_type = {
    .kind = TYPE_STRUCT, .fields = delete_fields, .field_count = COUNT_OF(delete_fields)};

static void position_table_unref(const void *object)
{
    struct position_table *table = (void *)object;
    if (!refcount_drop(&table->refs))
        return;
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(&table->by_path, &cursor));)
        free(((struct positions *)entry->value)->items);
    map_free(&table->by_path);
    arena_free(&table->arena);
    free(table);
}
DEFINE_AUTO(position_table_unref)

static struct object_cache cache = OBJECT_CACHE(position_table_unref, CACHE_BYTES);

static size_t position_table_bytes(const struct position_table *table)
{
    return table->arena.bytes + table->by_path.capacity * sizeof(struct map_entry) +
           table->position_count * sizeof(int64_t);
}

static void position_table_add(struct position_table *table, struct slice path,
                               const int64_t *positions, size_t count)
{
    struct positions *list = map_get(&table->by_path, path);
    if (!list) {
        list = ARENA_NEW(&table->arena, struct positions, 1);
        map_put(&table->by_path, (struct slice){arena_copy(&table->arena, path), path.size}, list);
    }
    list->items = mem_grow(list->items, &list->capacity, list->count + count, sizeof(int64_t));
    memcpy(list->items + list->count, positions, count * sizeof(int64_t));
    list->count += count;
    table->position_count += count;
}

static void mark_all(struct row_mask *mask, const int64_t *positions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        row_mask_set(mask, positions[i]);
}

/* Marks the positions under `path`, and adds all to `table` unless that is NULL. */
static void take_batch(const struct column *batch, struct slice path, struct row_mask *mask,
                       struct position_table *table)
{
    const struct column *paths = &batch->children[0];
    const int64_t *positions = COLUMN_VALUES(&batch->children[1], int64_t);
    for (size_t start = 0, end; start < batch->length; start = end) {
        struct slice named = column_slice(paths, start);
        end = start + 1;
        while (end < batch->length && slice_equal(column_slice(paths, end), named))
            end++;
        named = path_without_scheme(named);
        if (slice_equal(named, path))
            mark_all(mask, positions + start, end - start);
        if (table)
            position_table_add(table, named, positions + start, end - start);
    }
}

/* The columns' names are fixed, so they stand in for ids that a writer left out. */
static struct json *delete_name_mapping(void)
{
    return name_mapping_update(NULL, &(struct schema){.root = position_delete_type});
}

static int read_and_mark(const struct table_version *version, const struct data_file *deletes,
                         struct slice key, struct slice path, struct row_mask *mask,
                         struct error *err)
{
    AUTO(json_free) struct json *mapping = delete_name_mapping();
    SCOPED(stored_file_close) struct stored_file file = {0};
    SCOPED(stored_rows_free) struct stored_rows rows = {0};
    const struct table_access table_files = {.version = version, .name_mapping = mapping};
    if (stored_file_open(&file, &table_files, deletes, NULL, err) < 0 ||
        stored_rows_begin(&rows, &file, &position_delete_type, err) < 0)
        return -1;
    if (!stored_file_has(&file, DELETED_PATH_ID) || !stored_file_has(&file, DELETED_POSITION_ID))
        return error_set(err, EIO, "the delete file %s lacks file_path or pos", deletes->path);

    AUTO(position_table_unref) struct position_table *table = NEW(struct position_table);
    SCOPED(column_free) struct column batch = {0};
    column_init(&batch, &position_delete_type);
    int more;
    while ((more = stored_rows_next(&rows, &batch, err)) > 0) {
        take_batch(&batch, path, mask, table);
        if (table && position_table_bytes(table) > KEPT_FILE_BYTES)
            position_table_unref(TAKE(table));
    }
    /* One that is about a single data file is not needed again soon. */
    if (more == 0 && table && table->by_path.count > 1)
        object_cache_put(&cache, key, table, position_table_bytes(table));
    return more;
}

static int mark_file(const struct table_version *version, const struct data_file *deletes,
                     struct slice path, struct row_mask *mask, struct error *err)
{
    SCOPED(buffer_free) struct buffer key = {0};
    file_cache_key(&key, version, deletes->path);
    AUTO(position_table_unref)
    const struct position_table *table = object_cache_get(&cache, buffer_slice(&key));
    if (!table)
        return read_and_mark(version, deletes, buffer_slice(&key), path, mask, err);
    const struct positions *positions = map_get(&table->by_path, path);
    if (positions)
        mark_all(mask, positions->items, positions->count);
    return 0;
}

/* The manifest says where the blob is, so the Puffin footer, which some lack, is not read. */
static int mark_vector(const struct table_version *version, const struct data_file *vector,
                       struct row_mask *mask, struct error *err)
{
    AUTO(object_unref) struct object *object = stored_object_open(version, vector, err);
    if (!object)
        return -1;
    int64_t offset = vector->details->content_offset, size = vector->details->content_size;
    if (!vector->details->referenced_data_file)
        return error_set(err, EIO, "the deletion vector in %s names no data file", vector->path);
    if (offset < 0 || size < 0 || offset > object_size(object) - size)
        return error_set(err, EIO, "the deletion vector in %s lies outside it", vector->path);
    if (size > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, EFBIG, "the deletion vector in %s is too large", vector->path);

    SCOPED(buffer_free) struct buffer blob = {0};
    if (object_read(object, offset, buffer_extend(&blob, (size_t)size), (size_t)size, err) < 0)
        return -1;
    int64_t count = deletion_vector_mark(buffer_slice(&blob), mask->bits, mask->row_count, err);
    if (count < 0)
        return error_wrap(err, "%s", vector->path);
    if (count != vector->record_count)
        return error_set(err, EIO, "%s deletes %lld rows, but its manifest says %lld", vector->path,
                         (long long)count, (long long)vector->record_count);
    return 0;
}

static int mark_by_position(const struct table_version *version, const struct data_file *file,
                            const struct file_list *deletes, struct row_mask *mask,
                            struct error *err)
{
    struct slice path = path_without_scheme(slice_of(file->path));
    for (size_t i = 0; i < deletes->count; i++) {
        const struct data_file *entry = deletes->items[i];
        if (entry->content == CONTENT_POSITION_DELETES &&
            (is_deletion_vector(entry) ? mark_vector(version, entry, mask, err)
                                       : mark_file(version, entry, path, mask, err)) < 0)
            return -1;
    }
    return 0;
}

int position_deletes_mark(const struct table_access *table, const struct stored_file *file,
                          const struct file_list *deletes, struct row_mask *mask, struct error *err)
{
    return mark_by_position(table->version, file->entry, deletes, mask, err);
}

int position_deletes_of(const struct plan *plan, const struct data_file *file,
                        struct row_mask *mask, struct error *err)
{
    SCOPED(file_list_free) struct file_list deletes = {0};
    plan_deletes_for(plan, file, &deletes);
    return mark_by_position(plan->version, file, &deletes, mask, err);
}
