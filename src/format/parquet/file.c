#include "format/parquet/file.h"

#include <inttypes.h>

#include "base/limits.h"
#include "format/parquet/bits.h"
#include "format/parquet/metrics.h"

#define TRAILER_BYTES (4 + PARQUET_MAGIC_BYTES)
#define USUAL_FOOTER_BYTES (16 * KIB)

static int read_footer(struct parquet_file *file, struct error *err)
{
    int64_t size = object_size(file->object);
    if (size < PARQUET_MAGIC_BYTES + TRAILER_BYTES)
        return error_set(err, EIO, "it is too short to be a Parquet file");
    char tail[USUAL_FOOTER_BYTES];
    int64_t tail_size = MIN(size, USUAL_FOOTER_BYTES);
    if (object_read(file->object, size - tail_size, tail, (size_t)tail_size, err))
        return -1;
    const char *trailer = tail + tail_size - TRAILER_BYTES;
    struct slice magic = {trailer + 4, PARQUET_MAGIC_BYTES};
    if (slice_is(magic, "PARE"))
        return error_set(err, ENOTSUP, "it is an encrypted Parquet file, which is not supported");
    if (!slice_is(magic, PARQUET_MAGIC))
        return error_set(err, EIO, "it has no Parquet footer: it is cut short, or not Parquet");

    int64_t length = load_u32(trailer);
    file->data_end = size - TRAILER_BYTES - length;
    if (file->data_end < PARQUET_MAGIC_BYTES)
        return error_set(err, EIO, "its Parquet footer is longer than the file");
    if (length > LIMIT_DECOMPRESSED_BYTES)
        return error_set(err, EFBIG, "its Parquet footer has more than %" PRId64 " bytes",
                         LIMIT_DECOMPRESSED_BYTES);
    char *bytes = arena_alloc(&file->footer.arena, (size_t)length, 1);
    if (length <= trailer - tail)
        memcpy(bytes, trailer - length, (size_t)length);
    else if (object_read(file->object, file->data_end, bytes, (size_t)length, err))
        return -1;
    return footer_parse(&file->footer, (struct slice){bytes, (size_t)length}, err);
}

static bool chunk_is_sound(const struct parquet_file *file, const struct chunk *chunk,
                           const struct leaf *leaf, int64_t rows)
{
    if (chunk->is_encrypted || chunk->is_elsewhere || !rows)
        return true; /* it is never read */
    int64_t start = chunk_start(chunk);
    return chunk->physical == leaf->element->physical && chunk->value_count >= rows &&
           start >= PARQUET_MAGIC_BYTES && start < file->data_end && chunk->stored_size >= 0 &&
           chunk->stored_size <= object_size(file->object) - start;
}

static int check_groups(struct parquet_file *file, struct error *err)
{
    for (size_t i = 0; i < file->footer.groups.count; i++) {
        struct row_group *group = &file->footer.groups.items[i];
        group->first_row = file->rows;
        bool is_sound = group->chunk_count == file->layout.leaf_count &&
                        !__builtin_add_overflow(file->rows, group->rows, &file->rows);
        for (size_t leaf = 0; is_sound && leaf < group->chunk_count; leaf++)
            is_sound =
                chunk_is_sound(file, &group->chunks[leaf], &file->layout.leaves[leaf], group->rows);
        if (!is_sound)
            return error_set(err, EIO, "its Parquet footer describes row group %zu wrongly", i + 1);
    }
    return 0;
}

struct parquet_file *parquet_open(struct object *object, struct error *err)
{
    AUTO(parquet_close) struct parquet_file *file = NEW(struct parquet_file);
    file->object = object_ref(object);
    if (read_footer(file, err) || layout_build(&file->layout, &file->footer, err) ||
        check_groups(file, err)) {
        error_prepend(err, "%s", object_path(object));
        return NULL;
    }
    return TAKE(file);
}

void parquet_close(struct parquet_file *file)
{
    if (!file)
        return;
    footer_free(&file->footer);
    object_unref(file->object);
    free(file);
}

const struct type *parquet_type(const struct parquet_file *file)
{
    return &file->layout.root_field.type;
}

bool parquet_keep_nanoseconds(struct parquet_file *file, const struct field *field)
{
    for (size_t i = 0; i < file->layout.leaf_count; i++) {
        struct leaf *leaf = &file->layout.leaves[i];
        if (!leaf->node || leaf->node->field != field ||
            leaf->primitive.conversion != CONVERT_INT96)
            continue;
        leaf->primitive.conversion = CONVERT_INT96_TO_NANOS;
        leaf->primitive.type.kind = ((struct field *)field)->type.kind = TYPE_TIMESTAMP_NS;
        return true;
    }
    return false;
}

bool parquet_has_ids(const struct parquet_file *file)
{
    return file->layout.has_ids;
}

int64_t parquet_row_count(const struct parquet_file *file)
{
    return file->rows;
}

size_t parquet_group_count(const struct parquet_file *file)
{
    return file->footer.groups.count;
}

int64_t parquet_group_rows(const struct parquet_file *file, size_t group)
{
    return file->footer.groups.items[group].rows;
}

struct file_metrics *parquet_metrics(const struct parquet_file *file, const struct type *file_type,
                                     const struct schema *schema, const struct json *properties,
                                     struct arena *arena)
{
    return metrics_of_footer(&file->footer, &file->layout, file_type, schema, properties, arena);
}
