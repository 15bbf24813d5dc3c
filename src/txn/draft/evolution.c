#include "txn/draft/evolution.h"

#include "model/extensions.h"
#include "model/lineage.h"
#include "model/name_mapping.h"
#include "txn/draft/column_properties.h"
#include "txn/draft/retyped.h"

static const struct {
    const char *key, *value;
} default_properties[] = {
    {"write.metadata.delete-after-commit.enabled", "true"},
    {"write.metadata.previous-versions-max", "100"},
    {"write.parquet.compression-codec", "zstd"},
};

static int check_no_nulls(const struct field *field, const struct file_list *files,
                          struct error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        const struct data_file *file = files->items[i];
        const struct column_metrics *metrics =
            file->metrics ? data_file_metrics(file, field->id) : NULL;
        if (file->record_count && (!metrics || metrics->null_count != 0))
            return error_set(err, EINVAL, "column '%s' is required, but %s %s nulls there",
                             field->name, file->path,
                             metrics && metrics->null_count > 0 ? "has" : "may have");
    }
    return 0;
}

static int check_fields(const struct type *written, const struct type *type,
                        const struct file_list *files, struct error *err)
{
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        int index = i < written->field_count && written->fields[i].id == field->id
                        ? (int)i
                        : type_index_of_id(written, field->id);
        if (index < 0 && field->required && !field->initial_default)
            return error_set(err, EINVAL, "column '%s' is required, but the rows lack it",
                             field->name);
        if (index < 0 || (written->fields[index].type.kind == TYPE_UNKNOWN && !field->required))
            continue;
        const struct field *old = &written->fields[index];
        bool nested = type_is_nested(&field->type);
        if (nested ? old->type.kind != field->type.kind
                   : !type_promotes_to(&old->type, &field->type))
            return error_set(err, EINVAL, "column '%s' is %s, but the rows have %s", field->name,
                             type_text(&field->type).text, type_text(&old->type).text);
        if (field->required && !old->required && check_no_nulls(field, files, err) < 0)
            return -1;
        if (nested && check_fields(&old->type, &field->type, files, err) < 0)
            return -1;
    }
    return 0;
}

int evolution_check_files(const struct schema *written, const struct schema *schema,
                          const struct file_list *files, struct error *err)
{
    if (written == schema || !files->count)
        return 0;
    return check_fields(&written->root, &schema->root, files, err);
}

int draft_check_snapshot_fits(struct draft *draft, const struct snapshot *snapshot,
                              struct error *err)
{
    const struct schema *schema = draft_view(draft)->schema;
    const struct schema *written = metadata_schema_of(draft_view(draft), snapshot);
    if (written == schema)
        return 0;
    const struct plan *plan = draft_plan_of(draft, snapshot, WITH_METRICS, err);
    if (!plan)
        return -1;
    if (evolution_check_files(written, schema, &plan->data, err) < 0 ||
        retyped_check_files(draft_view(draft), written, &plan->data, err) < 0)
        return error_wrap(err, "snapshot %s does not fit the table's schema",
                          snapshot_id_text(snapshot->id).text);
    return 0;
}

#define SEE_V3 "; the property format-version raises the table to v3"

static int check_v2_field(const struct metadata *table, const struct field *field,
                          struct error *err)
{
    enum type_kind kind = field->type.kind;
    if (kind == TYPE_TIMESTAMP_NS || kind == TYPE_TIMESTAMPTZ_NS ||
        (kind >= TYPE_UNKNOWN && !type_is_nested(&field->type)))
        return error_set(err, EINVAL, "column '%s': format v2 has no type %s" SEE_V3, field->name,
                         type_text(&field->type).text);
    if (!field->initial_default && !field->write_default)
        return 0;
    /* Some writers put defaults into format v2 all the same. */
    const struct field *old = metadata_find_field(table, field->id);
    if (!old || (!old->initial_default && !old->write_default))
        return error_set(err, EINVAL, "column '%s': format v2 has no default values" SEE_V3,
                         field->name);
    return 0;
}

/* It is left out of data files, and Parquet has no list, map or struct of nothing. */
static int check_unknown(const struct type *parent, const struct field *field, struct error *err)
{
    bool has_others = false;
    for (size_t i = 0; i < parent->field_count && !has_others; i++)
        has_others = parent->fields[i].type.kind != TYPE_UNKNOWN;
    if (field->required || parent->kind != TYPE_STRUCT || !has_others)
        return error_set(err, EINVAL,
                         "column '%s' is unknown, so it must be optional, and stand beside a "
                         "column of another type in a struct or the table",
                         field->name);
    return 0;
}

static int check_types(const struct metadata *table, const struct type *type, struct error *err)
{
    if (type->kind == TYPE_STRUCT && !type->field_count)
        return error_set(err, EINVAL, "a table or a struct needs at least one column");
    for (size_t i = 0; i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        if (!field->name[0])
            return error_set(err, EINVAL, "a column needs a name");
        if ((table->format_version < 3 && check_v2_field(table, field, err) < 0) ||
            (field->type.kind == TYPE_UNKNOWN && check_unknown(type, field, err) < 0) ||
            check_types(table, &field->type, err) < 0)
            return -1;
    }
    return 0;
}

int evolution_check_lineage_names(const struct metadata *table, const struct schema *schema,
                                  struct error *err)
{
    static const char *const reserved[] = {ROW_ID_NAME, LAST_UPDATED_NAME};
    for (size_t i = 0; metadata_has_lineage(table) && i < COUNT_OF(reserved); i++)
        if (type_index_of_name(&schema->root, reserved[i]) >= 0)
            return error_set(err, EINVAL, "format v3 reserves the name of column '%s'",
                             reserved[i]);
    return 0;
}

/* The field, if it is required and lies in required structs only. */
static const struct field *find_never_null(const struct type *type, int32_t id)
{
    for (size_t i = 0; type->kind == TYPE_STRUCT && i < type->field_count; i++) {
        const struct field *field = &type->fields[i];
        const struct field *found = field->id == id ? field : find_never_null(&field->type, id);
        if (found)
            return field->required ? found : NULL;
    }
    return NULL;
}

int evolution_check_primary_key(const struct schema *schema, struct error *err)
{
    for (size_t i = 0; i < schema->identifier_count; i++) {
        int32_t id = schema->identifier_ids[i];
        AUTO(free) char *name = schema_name_of(schema, id);
        const struct field *field = find_never_null(&schema->root, id);
        if (!name)
            return error_set(err, EINVAL, "a column of the primary key cannot be dropped");
        if (!field)
            return error_set(err, EINVAL,
                             "column '%s' is in the primary key, so it must be required, and not "
                             "inside a list, a map or an optional struct",
                             name);
        if (field->type.kind >= TYPE_UNKNOWN || value_class_of(&field->type) == VALUE_REAL)
            return error_set(err, EINVAL, "column '%s' is %s, which a primary key cannot hold",
                             name, type_text(&field->type).text);
    }
    return 0;
}

int evolution_check_schema(const struct metadata *table, const struct schema *schema,
                           struct error *err)
{
    if (evolution_check_primary_key(schema, err) < 0 ||
        check_types(table, &schema->root, err) < 0 ||
        evolution_check_lineage_names(table, schema, err) < 0)
        return -1;
    if (schema_check(schema, err) == 0)
        return 0;
    if (err->code != EFBIG)
        err->code = EINVAL;
    return -1;
}

static int check_still_there(const struct draft *draft, const struct schema *schema, int32_t id,
                             const char *user, const char *user_name, struct error *err)
{
    if (schema_find_id(schema, id))
        return 0;
    const struct field *field = metadata_find_field(draft_view(draft), id);
    return error_set(err, EINVAL, "column '%s' cannot go: %s%s uses it", field ? field->name : "?",
                     user, user_name);
}

bool partition_name_clashes(const struct partition_field *field, const struct schema *schema)
{
    const struct field *column = schema_find_name(schema, field->name, NULL, &(struct error){0});
    AUTO(free) char *name = column ? schema_name_of(schema, column->id) : NULL;
    enum transform_kind kind = field->transform.kind;
    return column && text_equal(name, field->name) &&
           (column->id != field->source_id ||
            (kind != TRANSFORM_IDENTITY && kind != TRANSFORM_VOID));
}

static int check_spec(const struct draft *draft, const struct schema *schema,
                      const struct spec *spec, struct error *err)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (check_still_there(draft, schema, field->source_id, "partition field ", field->name,
                              err) < 0)
            return -1;
        if (partition_name_clashes(field, schema))
            return error_set(err, EINVAL, "'%s' would name both a column and a partition field",
                             field->name);
    }
    return 0;
}

static int check_indexes(const struct draft *draft, const struct schema *schema, struct error *err)
{
    AUTO(json_free)
    struct json *indexes = indexes_of_version(draft_view(draft), draft->indexes_version);
    JSON_EACH (index, indexes) {
        const char *name = json_string(json_get(index, "name"));
        int32_t id;
        if (name && json_int32(json_get(index, "column-id"), &id) &&
            check_still_there(draft, schema, id, "index ", name, err) < 0)
            return -1;
    }
    return 0;
}

static int check_sort_order(const struct draft *draft, const struct schema *schema,
                            struct error *err)
{
    const struct json *other = draft_view(draft)->other;
    JSON_EACH (order, json_get(other, "sort-orders")) {
        if (!json_equal(json_get(order, "order-id"), json_get(other, "default-sort-order-id")))
            continue;
        JSON_EACH (field, json_get(order, "fields")) {
            int32_t id;
            if (json_int32(json_get(field, "source-id"), &id) &&
                check_still_there(draft, schema, id, "the sort order", "", err) < 0)
                return -1;
        }
    }
    return 0;
}

bool draft_depends_on_field(const struct draft *draft, int32_t id)
{
    const struct metadata *view = draft_view(draft);
    AUTO(schema_unref) struct schema *without = schema_copy(view->schema);
    struct field *field = (struct field *)schema_find_id(without, id);
    *field = (struct field){.id = NO_FIELD_ID, .name = field->name};
    for (size_t i = 0; i < view->specs.count; i++) {
        const struct spec *spec = view->specs.items[i];
        for (size_t j = 0; j < spec->field_count; j++)
            if (schema_find_id(view->schema, spec->fields[j].source_id) &&
                !schema_find_id(without, spec->fields[j].source_id))
                return true;
    }
    struct error ignored;
    return check_indexes(draft, without, &ignored) < 0 ||
           check_sort_order(draft, without, &ignored) < 0;
}

/* `*mapping` stays NULL where the table has none. */
static int read_mapping(const struct draft *draft, struct json **mapping, struct error *err)
{
    const char *text = metadata_property(draft_view(draft), PROPERTY_NAME_MAPPING);
    if (text && !(*mapping = json_parse(slice_of(text), err)))
        return error_wrap(err, "the table's " PROPERTY_NAME_MAPPING " is damaged");
    return 0;
}

static void update_mapping(struct draft *draft, const struct json *mapping)
{
    AUTO(json_free) struct json *updated = name_mapping_update(mapping, draft_view(draft)->schema);
    AUTO(free) char *text = json_to_text(updated);
    if (!text_equal(text, metadata_property(draft_view(draft), PROPERTY_NAME_MAPPING)))
        edit_set_property(draft_edit(draft), PROPERTY_NAME_MAPPING, text);
}

int draft_set_shape(struct draft *draft, const struct schema *schema, const struct spec *spec,
                    struct error *err)
{
    const struct metadata *view = draft_view(draft);
    bool new_schema = !view->schema || !schema_same(schema, view->schema);
    bool new_spec = !view->spec || !spec_same(spec, view->spec);
    if (!new_schema && !new_spec)
        return 0;
    AUTO(json_free) struct json *mapping = NULL;
    if (check_spec(draft, schema, spec, err) < 0 || check_indexes(draft, schema, err) < 0 ||
        check_sort_order(draft, schema, err) < 0 || read_mapping(draft, &mapping, err) < 0)
        return -1;
    if (new_schema)
        column_properties_follow(draft, schema);
    if (new_schema && edit_set_schema(draft_edit(draft), schema, err) < 0)
        return -1;
    if (new_spec && edit_set_spec(draft_edit(draft), spec, err) < 0)
        return -1;
    if (mapping)
        update_mapping(draft, mapping);
    draft->reshaped = true;
    return 0;
}

int draft_create_table(struct draft *draft, const struct schema *schema, const struct spec *spec,
                       struct error *err)
{
    AUTO(spec_unref) struct spec *unpartitioned = spec_new();
    if (evolution_check_schema(draft_view(draft), schema, err) < 0 ||
        draft_set_shape(draft, schema, spec ? spec : unpartitioned, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(default_properties); i++)
        edit_set_property(draft_edit(draft), default_properties[i].key,
                          default_properties[i].value);
    return 0;
}

static void clear_ids(struct type *type)
{
    for (size_t i = 0; i < type->field_count; i++) {
        type->fields[i].id = NO_FIELD_ID;
        clear_ids(&type->fields[i].type);
    }
}

int draft_map_names(struct draft *draft, const struct schema *written, struct error *err)
{
    AUTO(json_free) struct json *old = NULL;
    if (read_mapping(draft, &old, err) < 0)
        return -1;
    AUTO(json_free) struct json *mapping = name_mapping_update(old, written);
    struct type mapped = type_copy(&written->root, &draft->arena);
    clear_ids(&mapped);
    name_mapping_apply(mapping, &mapped);
    if (!type_equal(&mapped, &written->root))
        return error_set(err, EINVAL,
                         "a file has no field ids, and one of its column names once belonged to "
                         "another column");
    update_mapping(draft, mapping);
    return 0;
}
