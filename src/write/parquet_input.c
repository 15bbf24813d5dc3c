#include "write/parquet_input.h"

#include "base/cancel.h"
#include "base/digest.h"
#include "base/limits.h"
#include "model/metadata.h"
#include "model/name_mapping.h"
#include "write/open_files.h"
#include "write/partitioner.h"
#include "write/typed_rows.h"

#define SEAM "PAR1PAR1"
#define SEAM_BYTES (sizeof SEAM - 1)
#define SHORTEST_FOOTER 16
#define FOOTER_FIRST_BYTE 0x15 /* Thrift for its first field, the version */

/* Whether a footer and its length come just before `offset`. */
static bool footer_ends_at(const struct spool *bytes, int64_t offset)
{
    struct error ignored;
    uint32_t length;
    char first, last;
    offset -= (int64_t)sizeof length;
    return spool_read(bytes, offset, &length, sizeof length, &ignored) == 0 &&
           length >= SHORTEST_FOOTER &&
           spool_read(bytes, offset - length, &first, 1, &ignored) == 0 &&
           spool_read(bytes, offset - 1, &last, 1, &ignored) == 0 && first == FOOTER_FIRST_BYTE &&
           last == 0;
}

/* After `cat a b`, the footer of b may well describe the pages of a, and b's rows would be lost. */
static int refuse_joined_files(const struct spool *bytes, struct error *err)
{
    int64_t size = spool_size(bytes);
    AUTO(free) char *piece = mem_alloc(MIN(size, MIB) + SEAM_BYTES);
    for (int64_t offset = 0; offset < size; offset += MIB) {
        size_t length = MIN((size_t)(size - offset), MIB + SEAM_BYTES - 1);
        if (cancel_check(err) < 0 || spool_read(bytes, offset, piece, length, err) < 0)
            return -1;
        for (char *at = piece; (at = memmem(at, piece + length - at, SEAM, SEAM_BYTES)); at++)
            if (footer_ends_at(bytes, offset + (at - piece)))
                return error_set(err, EINVAL,
                                 "the input is several Parquet files joined together; send them "
                                 "one at a time, as with cp *.parquet commit/");
    }
    return 0;
}

int parquet_input_open(struct parquet_input *input, struct spool *spool, struct error *err)
{
    input->bytes = spool_ref(spool);
    if (refuse_joined_files(input->bytes, err) < 0)
        return -1;
    AUTO(object_unref) struct object *object = object_of_spool(input->bytes, "the Parquet input");
    input->file = parquet_open(object, err);
    return input->file ? 0 : typed_rows_blame_input(err);
}

void parquet_input_close(struct parquet_input *input)
{
    parquet_close(input->file);
    spool_unref(input->bytes);
    *input = (struct parquet_input){0};
}

/* A file that is to be stored `as_it_is` must also suit stricter readers. */
static int read_rows(const struct parquet_file *file, struct read_request request, bool as_it_is,
                     struct error *err)
{
    AUTO(typed_rows_free)
    struct typed_rows *rows = typed_rows_new(parquet_type(file), request, err);
    if (!rows)
        return -1;
    AUTO(parquet_reader_free)
    struct parquet_reader *reader = parquet_read(file, NULL, 0, parquet_group_count(file), err);
    if (!reader)
        return typed_rows_blame_input(err);
    if (!request.options->truncate_times)
        parquet_reader_refuse_loss(reader);
    if (!as_it_is)
        parquet_reader_allow_padding(reader);
    struct column *batch;
    int more;
    while ((more = parquet_reader_next(reader, &batch, err)) > 0)
        if (cancel_check(err) < 0 || typed_rows_add(rows, batch, err) < 0)
            return -1;
    return more < 0 ? typed_rows_blame_input(err) : 0;
}

int parquet_input_read(const struct parquet_input *input, struct read_request request,
                       struct error *err)
{
    return read_rows(input->file, request, false, err);
}

/* Fails, to end the reading, as soon as there is a second partition. */
static int watch_partitions(void *context, const struct column *batch, struct error *err)
{
    struct partitioner *partitioner = context;
    if (!partitioner->spec->field_count && partitioner->partitions.count)
        return 0;
    AUTO(free) uint32_t *numbers = mem_zalloc(batch->length + 1, sizeof *numbers);
    if (partitioner_assign(partitioner, batch, numbers, err) < 0)
        return -1;
    return partitioner->partitions.count > 1 ? error_set(err, ECANCELED, "several partitions") : 0;
}

/*
 * PyIceberg cannot read a nested field that the table requires and the file does not, once its
 * parent is null. The two types have the same shape.
 */
static bool loosens_nested_field(const struct type *stored, const struct type *type, bool is_nested)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if ((is_nested && field->required && !stored->fields[i].required) ||
            loosens_nested_field(&stored->fields[i].type, &field->type, true))
            return true;
    }
    return false;
}

/* The two have the same shape. */
static bool ids_agree(const struct type *a, const struct type *b)
{
    for (size_t i = 0; i < a->field_count; i++)
        if (a->fields[i].id != b->fields[i].id ||
            !ids_agree(&a->fields[i].type, &b->fields[i].type))
            return false;
    return true;
}

/* A name stays with its first field, so a column that took over a name cannot be mapped. */
static bool map_names(struct type *type, const struct write_target *target)
{
    struct error ignored;
    const char *text = json_string(json_get(target->properties, PROPERTY_NAME_MAPPING));
    AUTO(json_free) struct json *stored = text ? json_parse(slice_of(text), &ignored) : NULL;
    if (text && !stored)
        return false;
    AUTO(json_free) struct json *mapping = name_mapping_update(stored, target->schema);
    name_mapping_apply(mapping, type);
    return ids_agree(type, &target->schema->root);
}

static int write_to_upload(void *upload, struct slice bytes, struct error *err)
{
    return upload_write(upload, bytes, err);
}

static int copy_to_table(const struct spool *bytes, const struct write_target *target,
                         struct strings *all_written, char **recorded, struct error *err)
{
    AUTO(free) char *name = mem_printf("%s.parquet", uuid_random().text);
    SCOPED(strings_free) struct strings written = {0};
    struct upload *upload = write_target_create(target, name, &written, recorded, err);
    if (!upload)
        return -1;
    if (spool_send(bytes, (struct sink){write_to_upload, upload}, err) < 0) {
        upload_abort(upload);
        return -1;
    }
    if (upload_finish(upload, err) < 0) {
        table_io_discard(target->io, &written);
        return -1;
    }
    open_files_hold(written.items[0]);
    strings_add_all(all_written, &written);
    return 0;
}

int parquet_input_store(const struct parquet_input *input, const struct write_target *target,
                        struct new_files *out, struct error *err)
{
    const struct parquet_file *parquet = input->file;
    if (!parquet_row_count(parquet) || !parquet_matches(parquet, &target->schema->root) ||
        !parquet_is_portable(parquet) ||
        loosens_nested_field(parquet_type(parquet), &target->schema->root, false))
        return 0;
    SCOPED(arena_free) struct arena scratch = {0};
    struct type type = type_copy(parquet_type(parquet), &scratch);
    if (!parquet_has_ids(parquet) && !map_names(&type, target))
        return 0;
    SCOPED(partitioner_free) struct partitioner partitioner = {0};
    struct batch_sink watcher = {watch_partitions, &partitioner};
    if (partitioner_init(&partitioner, target->spec, target->schema, err) < 0)
        return -1;
    SCOPED(read_report_free) struct read_report report = {0};
    struct read_request request = {target->schema, NULL, &(struct read_options){0}, &report,
                                   watcher};
    if (read_rows(parquet, request, true, err) < 0)
        return cancel_check(err); /* a real fault shows again in the rewriting */

    struct data_file *file = data_file_new(&scratch);
    file->spec_id = target->spec->id;
    file->partition = partitioner.partitions.items[0];
    file->record_count = parquet_row_count(parquet);
    file->metrics = parquet_metrics(parquet, &type, target->schema, target->properties, &scratch);
    file->file_size = spool_size(input->bytes);
    AUTO(free) char *path = NULL;
    if (copy_to_table(input->bytes, target, &out->written, &path, err) < 0)
        return -1;
    file->path = path;
    VECTOR_PUSH(&out->files, data_file_copy(file, target->spec, &out->arena));
    out->rows += file->record_count;
    out->needs_name_mapping |= !parquet_has_ids(parquet);
    return 1;
}
