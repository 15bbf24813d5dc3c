#include "scan/equality_key.h"

#include "base/limits.h"

/*
 * The schema in which a field is widest. It may have been dropped since, or rolled back. A schema
 * that gives its id an unrelated type, as replacing the table does, has no say.
 */
static const struct schema *schema_with_widest(const struct table_access *table, int32_t id)
{
    const struct metadata *metadata = table->version->metadata;
    const struct schema *widest = schema_find_id(table->schema, id)      ? table->schema
                                  : schema_find_id(metadata->schema, id) ? metadata->schema
                                                                         : NULL;
    for (size_t i = metadata->schemas.count; i-- > 0;) {
        const struct schema *schema = metadata->schemas.items[i];
        const struct field *field = schema_find_id(schema, id);
        const struct type *known = widest ? &schema_find_id(widest, id)->type : NULL;
        if (field &&
            (!known || (type_promotes_to(known, &field->type) && !type_equal(known, &field->type))))
            widest = schema;
    }
    return widest;
}

/* Adds a field of `from` to `type`, with the structs above it. False if it is in a list or map. */
static bool add_key_field(struct equality_key *key, struct type *type, const struct type *from,
                          int32_t id)
{
    if (type->kind != TYPE_STRUCT || from->kind != TYPE_STRUCT)
        return false;
    for (size_t i = 0; i < from->field_count; i++) {
        const struct field *field = &from->fields[i];
        if (field->id != id && !type_find_id(&field->type, id))
            continue;
        if (!type->fields)
            type->fields = ARENA_NEW(&key->arena, struct field, key->id_count);
        int index = type_index_of_id(type, field->id);
        if (index < 0) {
            index = (int)type->field_count++;
            type->fields[index] = *field;
            type->fields[index].required = false;
            if (field->id != id)
                type->fields[index].type = (struct type){.kind = TYPE_STRUCT};
        }
        if (field->id == id)
            return !type_is_nested(&field->type);
        return add_key_field(key, &type->fields[index].type, &field->type, id);
    }
    return false;
}

int equality_key_init(struct equality_key *key, const struct table_access *table,
                      const struct data_file *deletes, struct error *err)
{
    key->ids = deletes->details->equality_ids;
    key->id_count = deletes->details->equality_count;
    if (!key->id_count || key->id_count > LIMIT_COLUMNS)
        return error_set(err, EIO, "the delete file %s has no usable equality ids", deletes->path);
    key->type.kind = TYPE_STRUCT;
    for (size_t i = 0; i < key->id_count; i++) {
        int32_t id = key->ids[i];
        const struct schema *schema = schema_with_widest(table, id);
        if (!schema)
            return error_set(err, EIO, "%s deletes by field %d, which no schema has", deletes->path,
                             id);
        if (!add_key_field(key, &key->type, &schema->root, id))
            return error_set(err, ENOTSUP,
                             "%s deletes by field %d, which is nested or in a list or map",
                             deletes->path, id);
    }
    return 0;
}

void equality_key_free(struct equality_key *key)
{
    arena_free(&key->arena);
}

int equality_key_read(const struct equality_key *key, const struct stored_file *file,
                      key_taker *take, void *context, struct error *err)
{
    SCOPED(stored_rows_free) struct stored_rows rows = {0};
    if (stored_rows_begin(&rows, file, &key->type, err) < 0)
        return -1;
    SCOPED(row_keys_free) struct row_keys keys = {0};
    SCOPED(column_free) struct column batch;
    column_init(&batch, &key->type);
    int more;
    while ((more = stored_rows_next(&rows, &batch, err)) > 0) {
        row_keys_read(&keys, &batch, key->ids, key->id_count);
        if (take(context, &keys, rows.first_row, err) < 0)
            return -1;
    }
    return more;
}
