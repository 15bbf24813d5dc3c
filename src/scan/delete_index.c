#include "scan/delete_index.h"

#include "base/map.h"

/* Each list is in order of sequence number. */
struct delete_index {
    const struct metadata *metadata;
    struct arena arena;
    struct map by_path;      /* position deletes that name one data file */
    struct map by_partition; /* other deletes of one partition */
    struct file_list global; /* equality deletes of an unpartitioned spec */
};

bool is_deletion_vector(const struct data_file *file)
{
    return file->content == CONTENT_POSITION_DELETES && file->format == FORMAT_PUFFIN;
}

/* The least and the greatest path in a position delete file, if they are known and comparable. */
static bool path_bounds(const struct data_file *file, struct slice *lower, struct slice *upper)
{
    const struct column_metrics *paths = data_file_metrics(file, DELETED_PATH_ID);
    if (!paths || !paths->lower.size || !paths->upper.size)
        return false;
    *lower = path_without_scheme(paths->lower);
    *upper = path_without_scheme(paths->upper);
    size_t scheme = paths->lower.size - lower->size;
    return slice_starts_with(paths->upper, (struct slice){paths->lower.data, scheme}) &&
           paths->upper.size - upper->size == scheme && lower->size && upper->size &&
           lower->data[0] == upper->data[0];
}

/* The one data file that a position delete file is about; else `data` is NULL. */
static struct slice only_path(const struct data_file *file)
{
    struct slice lower, upper;
    if (file->details && file->details->referenced_data_file)
        return path_without_scheme(slice_of(file->details->referenced_data_file));
    if (path_bounds(file, &lower, &upper) && slice_equal(lower, upper))
        return lower;
    return (struct slice){0};
}

static bool may_name(const struct data_file *deletes, struct slice path)
{
    struct slice lower, upper;
    return !path_bounds(deletes, &lower, &upper) ||
           (slice_compare(path, lower) >= 0 &&
            (slice_compare(path, upper) <= 0 || slice_starts_with(path, upper)));
}

static void add_to(struct delete_index *index, struct map *map, struct slice key,
                   const struct data_file *file)
{
    struct file_list *list = map_get(map, key);
    if (!list) {
        list = ARENA_NEW(&index->arena, struct file_list, 1);
        map_put(map, arena_slice(&index->arena, key), list);
    }
    VECTOR_PUSH(list, file);
}

struct delete_index *delete_index_new(const struct metadata *metadata,
                                      const struct file_list *deletes)
{
    struct delete_index *index = NEW(struct delete_index);
    SCOPED(buffer_free) struct buffer key = {0};
    index->metadata = metadata;
    for (size_t i = 0; i < deletes->count; i++) {
        const struct data_file *file = deletes->items[i];
        const struct spec *spec = metadata_spec(metadata, file->spec_id);
        bool by_position = file->content == CONTENT_POSITION_DELETES;
        struct slice path = by_position ? only_path(file) : (struct slice){0};
        if (path.data) {
            add_to(index, &index->by_path, path, file);
        } else if (!by_position && spec_is_unpartitioned(spec)) {
            VECTOR_PUSH(&index->global, file);
        } else {
            key.size = 0;
            spec_add_partition_key(&key, spec, file->partition);
            add_to(index, &index->by_partition, buffer_slice(&key), file);
        }
    }
    return index;
}

static void free_lists(struct map *map)
{
    size_t cursor = 0;
    for (const struct map_entry *entry; (entry = map_next(map, &cursor));)
        file_list_free(entry->value);
    map_free(map);
}

void delete_index_free(struct delete_index *index)
{
    if (!index)
        return;
    free_lists(&index->by_path);
    free_lists(&index->by_partition);
    file_list_free(&index->global);
    arena_free(&index->arena);
    free(index);
}

/* Adds those that are new enough. A deletion vector has taken in all earlier position deletes. */
static void add_applying(const struct file_list *list, const struct data_file *file,
                         bool has_vector, struct file_list *out)
{
    if (!list)
        return;
    struct slice path = path_without_scheme(slice_of(file->path));
    size_t first = list->count;
    while (first && list->items[first - 1]->sequence_number >= file->sequence_number)
        first--;
    for (size_t i = first; i < list->count; i++) {
        const struct data_file *deletes = list->items[i];
        if (deletes->content == CONTENT_EQUALITY_DELETES
                ? deletes->sequence_number > file->sequence_number
                : is_deletion_vector(deletes) || (!has_vector && may_name(deletes, path)))
            VECTOR_PUSH(out, deletes);
    }
}

void delete_index_find(const struct delete_index *index, const struct data_file *file,
                       struct file_list *out)
{
    const struct file_list *named =
        map_get(&index->by_path, path_without_scheme(slice_of(file->path)));
    bool has_vector = false;
    for (size_t i = 0; named && i < named->count; i++)
        has_vector |= is_deletion_vector(named->items[i]) &&
                      named->items[i]->sequence_number >= file->sequence_number;
    add_applying(named, file, has_vector, out);

    const struct spec *spec = metadata_spec(index->metadata, file->spec_id);
    if (spec && index->by_partition.count) {
        SCOPED(buffer_free) struct buffer key = {0};
        spec_add_partition_key(&key, spec, file->partition);
        add_applying(map_get(&index->by_partition, buffer_slice(&key)), file, has_vector, out);
    }
    add_applying(&index->global, file, has_vector, out);
}
