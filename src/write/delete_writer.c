#include "write/delete_writer.h"

#include "base/digest.h"
#include "base/pool.h"
#include "format/parquet/writer.h"
#include "format/puffin_writer.h"
#include "scan/delete_index.h"
#include "scan/deletes.h"
#include "write/open_files.h"

/* The deletes of one data file. */
struct part {
    struct data_file entry;
    struct file_details details;
    struct buffer bytes; /* a blob, or a Parquet file */
    struct arena arena;
    struct strings written;
};

struct delete_writer {
    const struct plan *plan;
    const struct marked_file *files;
    struct output *output;
    bool as_vectors;
    struct uuid_text uuid;
    struct part *parts;
};

/* Gives the entry its path and size. */
static int store(const struct write_target *target, const char *name, struct slice bytes,
                 struct part *part, struct error *err)
{
    AUTO(free) char *recorded = NULL;
    struct upload *upload = write_target_create(target, name, &part->written, &recorded, err);
    if (!upload)
        return -1;
    open_files_hold(part->written.items[0]);
    if (upload_write(upload, bytes, err) < 0) {
        upload_abort(upload);
        return -1;
    }
    part->entry.path = arena_strdup(&part->arena, recorded);
    part->entry.file_size = (int64_t)bytes.size;
    return upload_finish(upload, err);
}

static int add_positions(struct parquet_writer *parquet, const struct type *type, const char *path,
                         const struct row_mask *mask, struct error *err)
{
    SCOPED(column_free) struct column batch;
    column_init(&batch, type);
    const struct value named = {.bytes = slice_of(path)};
    for (int64_t row = 0; row < mask->row_count; row++) {
        if (!row_mask_has(mask, row))
            continue;
        column_append_value(&batch.children[0], &named);
        column_append_value(&batch.children[1], &(struct value){.integer = row});
        column_end_nested(&batch);
        if (batch.length < BATCH_ROWS)
            continue;
        if (parquet_writer_add(parquet, &batch, err) < 0)
            return -1;
        column_truncate(&batch, 0);
    }
    return parquet_writer_add(parquet, &batch, err);
}

static int write_position_file(const struct delete_writer *writer, size_t index,
                               const struct row_mask *mask, struct error *err)
{
    struct part *part = &writer->parts[index];
    const struct write_target *target = &writer->output->target;
    AUTO(schema_unref) struct schema *schema = schema_new(&position_delete_type);
    /* Readers that ignore referenced_data_file find the data file by the bounds of the path. */
    AUTO(json_free) struct json *properties = json_copy(target->properties);
    json_set_string(properties, "write.metadata.metrics.column.file_path", "full");
    AUTO(parquet_writer_free)
    struct parquet_writer *parquet =
        parquet_writer_new(schema, properties, sink_to_buffer(&part->bytes), err);
    if (!parquet ||
        add_positions(parquet, &schema->root, part->details.referenced_data_file, mask, err) < 0 ||
        parquet_writer_finish(parquet, &part->entry, &part->arena, err) < 0)
        return -1;
    AUTO(free)
    char *name = mem_printf("00000-0-%s-%05zu-deletes.parquet", writer->uuid.text, index + 1);
    SCOPED(buffer_free) struct buffer bytes = part->bytes;
    part->bytes = (struct buffer){0};
    return store(target, name, buffer_slice(&bytes), part, err);
}

static int write_part(void *context, size_t index, struct error *err)
{
    const struct delete_writer *writer = context;
    const struct data_file *file = writer->files[index].file;
    const struct row_marks *marks = writer->files[index].marks;
    struct part *part = &writer->parts[index];
    part->details = (struct file_details){
        .referenced_data_file = file->path, .content_offset = -1, .content_size = -1};
    part->entry = *data_file_new(&part->arena);
    part->entry.content = CONTENT_POSITION_DELETES;
    part->entry.spec_id = file->spec_id;
    part->entry.partition = file->partition;
    part->entry.details = &part->details;

    size_t size = row_marks_bytes(marks);
    AUTO(free) uint8_t *bits = memcpy(mem_zalloc(size, 1), marks->bits.data, marks->bits.size);
    struct row_mask mask = {bits, marks->stored_rows};
    if (position_deletes_of(writer->plan, file, &mask, err) < 0)
        return -1;
    if (!writer->as_vectors)
        return write_position_file(writer, index, &mask, err);
    part->entry.format = FORMAT_PUFFIN;
    part->entry.record_count =
        deletion_vector_write(&part->bytes, (struct slice){(const char *)bits, size});
    return 0;
}

static int store_vectors(const struct delete_writer *writer, size_t count, struct error *err)
{
    SCOPED(puffin_writer_free) struct puffin_writer puffin = {0};
    struct part *first = writer->parts;
    for (struct part *part = first; part < first + count; part++) {
        part->details.content_size = (int64_t)part->bytes.size;
        part->details.content_offset =
            puffin_add_vector(&puffin, buffer_slice(&part->bytes), part->entry.record_count,
                              part->details.referenced_data_file);
    }
    AUTO(free) char *name = mem_printf("00000-0-%s-00001-deletes.puffin", writer->uuid.text);
    if (store(&writer->output->target, name, puffin_finish(&puffin), first, err) < 0)
        return -1;
    for (struct part *part = first + 1; part < first + count; part++) {
        part->entry.path = first->entry.path;
        part->entry.file_size = first->entry.file_size;
    }
    return 0;
}

int position_deletes_write(const struct plan *plan, const struct marked_file *files, size_t count,
                           struct output *output, struct error *err)
{
    const struct metadata *metadata = plan->version->metadata;
    AUTO(free) struct part *parts = mem_zalloc(count, sizeof *parts);
    struct delete_writer writer = {plan,          files, output, metadata->format_version >= 3,
                                   uuid_random(), parts};
    enum pool_kind pool = store_is_local(table_io_store(output->target.io)) ? POOL_CPU : POOL_IO;
    int result = pool_for_each(pool, count, write_part, &writer, err);
    if (result == 0 && writer.as_vectors)
        result = store_vectors(&writer, count, err);

    struct new_files *out = &output->files;
    for (size_t i = 0; result == 0 && i < count; i++)
        VECTOR_PUSH(&out->files,
                    data_file_copy(&parts[i].entry, metadata_spec(metadata, parts[i].entry.spec_id),
                                   &out->arena));
    for (struct part *part = parts; part < parts + count; part++) {
        strings_add_all(&out->written, &part->written);
        strings_free(&part->written);
        buffer_free(&part->bytes);
        arena_free(&part->arena);
    }
    return result;
}
