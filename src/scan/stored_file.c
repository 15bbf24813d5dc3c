#include "scan/stored_file.h"

#include "base/cancel.h"
#include "model/id_recovery.h"
#include "model/lineage.h"
#include "model/name_mapping.h"
#include "scan/flaw.h"

static int check_not_encrypted(const struct data_file *entry, struct error *err)
{
    if (entry->details && entry->details->key_metadata.size)
        return error_set(err, ENOTSUP, "%s is encrypted, which is not supported", entry->path);
    return 0;
}

struct object *stored_object_open(const struct table_version *version,
                                  const struct data_file *entry, struct error *err)
{
    if (check_not_encrypted(entry, err) < 0)
        return NULL;
    return table_io_open(version->io, entry->path, entry->file_size, err);
}

static int give_ids(struct stored_file *file, const struct table_access *table, struct error *err)
{
    const char *path = file->entry->path, *recovered = NULL;
    const struct metadata *metadata = table->version->metadata;
    file->type = type_copy(&file->type, &file->arena);
    if (table->name_mapping)
        (file->contents.has_ids ? name_mapping_complete : name_mapping_apply)(table->name_mapping,
                                                                              &file->type);
    if (!metadata || file->entry->content == CONTENT_POSITION_DELETES)
        return 0;
    if (id_recovery_apply(metadata, table->name_mapping, &file->type, &recovered, err) < 0)
        return error_wrap(err, "%s", path);
    if (recovered)
        flaw_report(table->version, path,
                    "\"%s\" has no field id and is not in " PROPERTY_NAME_MAPPING
                    ", so it is read by its name",
                    recovered);
    return 0;
}

/* `own` is the reader's type, and `type` either that or its copy. */
static void keep_nanoseconds(struct stored_file *file, const struct type *own, struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        struct field *field = &type->fields[i];
        const struct field *column =
            field->type.kind == TYPE_TIMESTAMP || field->type.kind == TYPE_TIMESTAMPTZ
                ? metadata_find_field(file->version->metadata, field->id)
                : NULL;
        if (column &&
            (column->type.kind == TYPE_TIMESTAMP_NS || column->type.kind == TYPE_TIMESTAMPTZ_NS) &&
            file->reader->keep_nanoseconds(file->opened, &own->fields[i]))
            field->type.kind = own->fields[i].type.kind;
        keep_nanoseconds(file, &own->fields[i].type, &field->type);
    }
}

/* Whether the footer shows that a column repeats the partition value, so that either will do. */
static bool holds_only(struct stored_file *file, const struct field *stored,
                       const struct type *type, const struct value *value)
{
    if (!file->reader->metrics || !type_promotes_to(&stored->type, type))
        return false;
    const struct data_file described = {
        .metrics = file->reader->metrics(file->opened, &file->type, &file->arena)};
    const struct column_metrics *column = data_file_metrics(&described, stored->id);
    struct value bound;
    return column && column->null_count == 0 && column->nan_count <= 0 &&
           slice_equal(column->lower, column->upper) && value_decode(&bound, type, column->lower) &&
           value_compare(type, &bound, value) == 0;
}

/* An identity partition value comes before a column that is only known by its name. */
static int find_constants(struct stored_file *file, const struct spec *spec, struct error *err)
{
    const struct data_file *entry = file->entry;
    for (size_t i = 0; spec && i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (field->transform.kind != TRANSFORM_IDENTITY || field->result_type.kind >= TYPE_UNKNOWN)
            continue;
        const struct field *stored = type_find_id(&file->type, field->source_id);
        if (!stored && entry->stored_partition && entry->stored_partition[i].is_lost)
            return error_set(err, EIO,
                             "%s: its value of the partition field \"%s\" is not of the type %s",
                             entry->path, field->name, type_text(&field->result_type).text);
        if (stored && !entry->partition[i].is_null &&
            !type_find_id(file->contents.type, field->source_id) &&
            !holds_only(file, stored, &field->result_type, &entry->partition[i]))
            ((struct field *)stored)->id = NO_FIELD_ID; /* in the copy that give_ids made */
        VECTOR_PUSH(&file->constants, (struct constant){field->source_id, entry->partition[i]});
    }
    return 0;
}

int stored_file_open(struct stored_file *file, const struct table_access *table,
                     const struct data_file *entry, const struct spec *spec, struct error *err)
{
    file->entry = entry;
    file->version = table->version;
    if (!(file->reader = file_reader_for(entry, err)))
        return -1;
    bool is_sparse = file->is_read_in_part && file->reader->seek;
    if (check_not_encrypted(entry, err) < 0)
        return -1;
    file->object = (is_sparse ? table_io_open_sparse : table_io_open)(
        table->version->io, entry->path, entry->file_size, err);
    file->opened = file->object ? file->reader->open(file->object, &file->contents, err) : NULL;
    if (!file->opened)
        return -1;
    int64_t row_count = file->contents.row_count;
    if (file->contents.may_be_cut && row_count < entry->record_count &&
        object_size(file->object) < entry->file_size)
        return error_set(err, EIO, "%s is cut short: it has %lld of its %lld rows", entry->path,
                         (long long)row_count, (long long)entry->record_count);
    if (entry->record_count >= 0 && row_count != entry->record_count)
        flaw_report(table->version, entry->path, "it has %lld rows, but its manifest says %lld",
                    (long long)row_count, (long long)entry->record_count);
    file->type = *file->contents.type;
    if (type_find_id(&file->type, NO_FIELD_ID) && give_ids(file, table, err) < 0)
        return -1;
    const struct metadata *metadata = table->version->metadata;
    if (metadata && metadata->format_version >= 3 && file->reader->keep_nanoseconds)
        keep_nanoseconds(file, file->contents.type, &file->type);
    return find_constants(file, spec ? spec : metadata_spec(metadata, entry->spec_id), err);
}

void stored_file_close(struct stored_file *file)
{
    if (file->opened)
        file->reader->close(file->opened);
    if (file->object)
        object_unref(file->object);
    arena_free(&file->arena);
    free(file->constants.items);
}

bool stored_file_has(const struct stored_file *file, int32_t field_id)
{
    for (size_t i = 0; i < file->constants.count; i++)
        if (file->constants.items[i].field_id == field_id)
            return true;
    return type_find_id(&file->type, field_id);
}

int stored_rows_begin(struct stored_rows *rows, const struct stored_file *file,
                      const struct type *type, struct error *err)
{
    rows->file = file;
    rows->projection = projection_new(&file->type, type, MATCH_BY_ID, file->constants.items,
                                      file->constants.count, err);
    if (!rows->projection)
        return error_wrap(err, "%s", file->entry->path);
    rows->cursor = file->reader->begin(file->opened, projection_wanted(rows->projection), err);
    return rows->cursor ? 0 : -1;
}

int stored_rows_next(struct stored_rows *rows, struct column *out, struct error *err)
{
    const char *path = rows->file->entry->path;
    struct column *stored;
    int more = cancel_check(err) < 0 ? -1 : rows->file->reader->next(rows->cursor, &stored, err);
    if (more < 0)
        return -1;
    /* Deletes are marked by position, so no row may lie past the count. */
    int64_t left = rows->file->contents.row_count - rows->next_row;
    if (more ? (int64_t)stored->length > left : left != 0)
        return error_set(err, EIO, "%s does not have the rows that its footer counts", path);
    if (!more)
        return 0;
    rows->first_row = rows->next_row;
    rows->next_row += (int64_t)stored->length;
    if (projection_apply(rows->projection, stored, rows->first_row, out, err) < 0)
        return error_wrap(err, "%s", path);
    SCOPED(strings_free) struct strings flaws;
    projection_take_flaws(rows->projection, &flaws);
    for (size_t i = 0; i < flaws.count; i++)
        flaw_report(rows->file->version, path, "%s", flaws.items[i]);
    lineage_inherit(out, rows->file->entry, rows->first_row);
    return 1;
}

void stored_rows_free(struct stored_rows *rows)
{
    if (rows->cursor)
        rows->file->reader->end(rows->cursor);
    if (rows->projection)
        projection_free(rows->projection);
}
