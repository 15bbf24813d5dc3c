#include "txn/draft/retyped.h"

#define PROPERTY_RETYPED "bergfs.retyped.%d"

static void record_missing(struct draft *draft, const struct type *old, const struct schema *schema)
{
    for (size_t i = 0; i < old->field_count; i++) {
        const struct field *field = &old->fields[i];
        if (schema_find_id(schema, field->id)) {
            record_missing(draft, &field->type, schema);
            continue;
        }
        AUTO(free) char *key = mem_printf(PROPERTY_RETYPED, field->id);
        edit_set_property(draft_edit(draft), key, field->name);
    }
}

void retyped_record(struct draft *draft, const struct schema *schema)
{
    AUTO(schema_unref) const struct schema *old = schema_ref(draft_view(draft)->schema);
    record_missing(draft, &old->root, schema);
}

bool retyped_is_recorded(const struct metadata *table, int32_t id)
{
    AUTO(free) char *key = mem_printf(PROPERTY_RETYPED, id);
    return metadata_property(table, key);
}

static bool may_have_values(const struct file_list *files, int32_t id)
{
    for (size_t i = 0; files && i < files->count; i++) {
        const struct data_file *file = files->items[i];
        const struct column_metrics *metrics = file->metrics ? data_file_metrics(file, id) : NULL;
        if (!metrics || metrics->null_count < file->record_count)
            return true;
    }
    return !files;
}

/* `files` may be NULL, for any. */
static const struct field *find_replaced(const struct metadata *table, const struct type *written,
                                         const struct type *now, const struct file_list *files)
{
    for (size_t i = 0; i < written->field_count; i++) {
        const struct field *field = &written->fields[i], *found = NULL;
        bool is_in_place = i < now->field_count && now->fields[i].id == field->id;
        int index = is_in_place ? (int)i : type_index_of_id(now, field->id);
        if (index >= 0)
            found = find_replaced(table, &field->type, &now->fields[index].type, files);
        else if (retyped_is_recorded(table, field->id) && may_have_values(files, field->id))
            found = field;
        if (found)
            return found;
    }
    return NULL;
}

bool retyped_any(const struct metadata *table, const struct schema *written)
{
    return written != table->schema &&
           find_replaced(table, &written->root, &table->schema->root, NULL);
}

int retyped_check_files(const struct metadata *table, const struct schema *written,
                        const struct file_list *files, struct error *err)
{
    const struct field *field =
        written == table->schema
            ? NULL
            : find_replaced(table, &written->root, &table->schema->root, files);
    if (!field)
        return 0;
    return error_set(
        err, EINVAL,
        "column '%s' has taken another type since, and these rows' values would be lost",
        field->name);
}
