#include "txn/actions/partition_set.h"

#include "base/map.h"
#include "model/column_claims.h"

struct partition_set {
    const struct spec *spec;
    const struct schema *schema;
    VECTOR(const struct partition_field *) fields; /* but for the void ones */
    VECTOR(int32_t) source_ids;                    /* of those */
    struct map keys;
    struct arena arena;
};

void partition_set_free(struct partition_set *set)
{
    if (!set)
        return;
    free(set->fields.items);
    free(set->source_ids.items);
    map_free(&set->keys);
    arena_free(&set->arena);
    free(set);
}

struct partition_set *partition_set_new(const struct spec *spec, const struct schema *schema,
                                        struct error *err)
{
    struct partition_set *set = NEW(struct partition_set);
    *set = (struct partition_set){.spec = spec, .schema = schema};
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        if (field->transform.kind == TRANSFORM_VOID)
            continue;
        if (!schema_find_id(schema, field->source_id)) {
            error_fill(err, EINVAL, "the partition field %s has no column", field->name);
            partition_set_free(set);
            return NULL;
        }
        VECTOR_PUSH(&set->fields, field);
        VECTOR_PUSH(&set->source_ids, field->source_id);
    }
    return set;
}

void partition_set_add(struct partition_set *set, const struct value *partition)
{
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < set->fields.count; i++)
        value_add_key(&key, &set->fields.items[i]->result_type,
                      &partition[set->fields.items[i] - set->spec->fields]);
    map_put(&set->keys, arena_slice(&set->arena, buffer_slice(&key)), set);
}

/* What all rows of the file give for a field, by its partition or else its bounds; false if open.
 */
static bool add_value_of_file(struct buffer *key, const struct partition_set *set,
                              const struct partition_field *field, const struct data_file *file,
                              const struct spec *spec)
{
    const struct type *type = &schema_find_id(set->schema, field->source_id)->type;
    struct column_claims claims;
    column_claims_read(&claims, file, spec, field->source_id, type,
                       type_index_of_id(&set->schema->root, field->source_id) >= 0);
    int index = spec_index_of_equal(spec, field);
    if (index >= 0 && claims.partition_holds) {
        value_add_key(key, &field->result_type, &file->partition[index]);
        return true;
    }
    if (claims.may_have_nulls || claims.may_have_nans || claims.lower.is_null ||
        claims.upper.is_null || field->transform.kind >= TRANSFORM_BUCKET ||
        value_class_of(type) == VALUE_REAL)
        return false;
    struct value lowest = transform_apply(field->transform, type, &claims.lower);
    struct value highest = transform_apply(field->transform, type, &claims.upper);
    value_add_key(key, &field->result_type, &lowest);
    return value_compare(&field->result_type, &lowest, &highest) == 0;
}

static enum file_match test_file(void *context, const struct data_file *file,
                                 const struct spec *spec)
{
    const struct partition_set *set = context;
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; set->keys.count && i < set->fields.count; i++)
        if (!add_value_of_file(&key, set, set->fields.items[i], file, spec))
            return MATCHES_MAYBE;
    return map_get(&set->keys, buffer_slice(&key)) ? MATCHES_ALL : MATCHES_NONE;
}

static void test_rows(void *context, const struct column *batch, bool *matches)
{
    const struct partition_set *set = context;
    AUTO(free) const struct column **sources = mem_zalloc(set->fields.count, sizeof *sources);
    for (size_t i = 0; i < set->fields.count; i++)
        sources[i] = column_find_id(batch, set->source_ids.items[i]);
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t row = 0; row < batch->length; row++) {
        key.size = 0;
        for (size_t i = 0; i < set->fields.count; i++) {
            const struct partition_field *field = set->fields.items[i];
            struct value source = column_get(sources[i], row);
            struct value value = transform_apply(field->transform, sources[i]->type, &source);
            value_add_key(&key, &field->result_type, &value);
        }
        matches[row] = map_get(&set->keys, buffer_slice(&key));
    }
}

struct row_filter partition_set_filter(struct partition_set *set)
{
    return (struct row_filter){.context = set,
                               .field_ids = set->source_ids.items,
                               .field_count = set->source_ids.count,
                               .test_file = test_file,
                               .test_rows = test_rows};
}
