#include "model/data_file.h"

static const char *const format_names[] = {"parquet", "avro", "orc", "puffin", "other"};

void file_list_free(struct file_list *list)
{
    free(list->items);
    *list = (struct file_list){0};
}

struct data_file *data_file_new(struct arena *arena)
{
    struct data_file *file = ARENA_NEW(arena, struct data_file, 1);
    file->status = ENTRY_ADDED;
    file->snapshot = NO_SNAPSHOT;
    file->sequence_number = file->file_sequence_number = NO_SEQUENCE_NUMBER;
    file->first_row_id = NO_ROW_ID;
    return file;
}

static void *copy_items(struct arena *arena, const void *items, size_t count, size_t size)
{
    return count ? memcpy(arena_alloc(arena, count, size), items, count * size) : NULL;
}

static const struct file_metrics *copy_metrics(const struct file_metrics *from, struct arena *arena)
{
    struct file_metrics *copy = copy_items(arena, from, 1, sizeof(*from));
    copy->columns = copy_items(arena, from->columns, from->column_count, sizeof(*from->columns));
    for (size_t i = 0; i < from->column_count; i++) {
        copy->columns[i].lower = arena_slice(arena, from->columns[i].lower);
        copy->columns[i].upper = arena_slice(arena, from->columns[i].upper);
    }
    copy->split_offsets =
        copy_items(arena, from->split_offsets, from->split_count, sizeof(int64_t));
    return copy;
}

static const struct file_details *copy_details(const struct file_details *from, struct arena *arena)
{
    struct file_details *copy = copy_items(arena, from, 1, sizeof(*from));
    copy->equality_ids =
        copy_items(arena, from->equality_ids, from->equality_count, sizeof(int32_t));
    copy->referenced_data_file = arena_strdup(arena, from->referenced_data_file);
    copy->key_metadata = arena_slice(arena, from->key_metadata);
    return copy;
}

struct data_file *data_file_copy(const struct data_file *file, const struct spec *spec,
                                 struct arena *arena)
{
    struct data_file *copy = copy_items(arena, file, 1, sizeof(*file));
    copy->path = arena_strdup(arena, file->path);
    struct value *partition = ARENA_NEW(arena, struct value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        partition[i] = value_copy(&spec->fields[i].result_type, &file->partition[i], arena);
    copy->partition = partition;
    if (file->stored_partition) {
        struct stored_partition_field *stored =
            copy_items(arena, file->stored_partition, spec->field_count, sizeof *stored);
        for (size_t i = 0; i < spec->field_count; i++)
            stored[i].avro_type = arena_strdup(arena, stored[i].avro_type);
        copy->stored_partition = stored;
    }
    copy->metrics = file->metrics ? copy_metrics(file->metrics, arena) : NULL;
    copy->details = file->details ? copy_details(file->details, arena) : NULL;
    return copy;
}

struct slice data_file_identity(const struct data_file *file, struct arena *arena)
{
    struct slice path = slice_of(file->path);
    if (!file->details || file->details->content_offset < 0)
        return path;
    size_t size = path.size + 1 + sizeof(int64_t);
    char *key = memcpy(arena_alloc(arena, size, 1), path.data, path.size);
    memcpy(key + path.size + 1, &file->details->content_offset, sizeof(int64_t));
    return (struct slice){key, size};
}

const struct column_metrics *data_file_metrics(const struct data_file *file, int32_t field_id)
{
    for (size_t i = 0; file->metrics && i < file->metrics->column_count; i++)
        if (file->metrics->columns[i].field_id == field_id)
            return &file->metrics->columns[i];
    return NULL;
}

const struct partition_field *lost_partition_field(const struct data_file *file,
                                                   const struct spec *spec)
{
    for (size_t i = 0; file->stored_partition && i < spec->field_count; i++)
        if (file->stored_partition[i].is_lost)
            return &spec->fields[i];
    return NULL;
}

const char *file_content_name(enum file_content content)
{
    static const char *const names[] = {"data", "position-deletes", "equality-deletes"};
    return names[content];
}

const char *file_format_name(enum file_format format)
{
    return format_names[format];
}

enum file_format file_format_parse(struct slice name)
{
    enum file_format format = FORMAT_PARQUET;
    if (slice_is(name, "PARQUET")) /* nearly every entry of a manifest */
        return format;
    while (format < FORMAT_OTHER && !utf8_equal_ignoring_case(name, slice_of(format_names[format])))
        format++;
    return format;
}
