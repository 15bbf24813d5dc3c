#include "scan/stored_file.h"

#include "base/cancel.h"
#include "model/lineage.h"
#include "model/name_mapping.h"

struct object *stored_object_open(const struct table_version *version,
                                  const struct data_file *entry, struct error *err)
{
    if (entry->details && entry->details->key_metadata.size) {
        error_fill(err, ENOTSUP, "%s is encrypted, which is not supported", entry->path);
        return NULL;
    }
    return table_io_open(version->io, entry->path, entry->file_size, err);
}

static void find_constants(struct stored_file *file, const struct spec *spec)
{
    for (size_t i = 0; spec && i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (field->transform.kind == TRANSFORM_IDENTITY && field->result_type.kind < TYPE_UNKNOWN)
            VECTOR_PUSH(&file->constants,
                        (struct constant){field->source_id, file->entry->partition[i]});
    }
}

int stored_file_open(struct stored_file *file, const struct table_access *table,
                     const struct data_file *entry, const struct spec *spec, struct error *err)
{
    file->entry = entry;
    if (!(file->reader = file_reader_for(entry, err)))
        return -1;
    file->object = stored_object_open(table->version, entry, err);
    file->opened = file->object ? file->reader->open(file->object, &file->contents, err) : NULL;
    if (!file->opened)
        return -1;
    int64_t row_count = file->contents.row_count;
    if (entry->record_count >= 0 && row_count != entry->record_count)
        return error_set(err, EIO, "%s has %lld rows, but its manifest says %lld", entry->path,
                         (long long)row_count, (long long)entry->record_count);

    file->type = *file->contents.type;
    if (!table->name_mapping && !file->contents.has_ids)
        return error_set(err, EIO, "%s has no field ids, and the table has no usable %s",
                         entry->path, PROPERTY_NAME_MAPPING);
    if (table->name_mapping && type_find_id(&file->type, NO_FIELD_ID)) {
        file->type = type_copy(&file->type, &file->arena);
        (file->contents.has_ids ? name_mapping_complete : name_mapping_apply)(table->name_mapping,
                                                                              &file->type);
    }
    find_constants(file, spec ? spec : metadata_spec(table->version->metadata, entry->spec_id));
    return 0;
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
