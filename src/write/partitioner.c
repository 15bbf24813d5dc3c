#include "write/partitioner.h"

#include "base/limits.h"

int partitioner_init(struct partitioner *partitioner, const struct spec *spec,
                     const struct schema *schema, struct error *err)
{
    *partitioner = (struct partitioner){.spec = spec};
    SCOPED(column_free) struct column batch = {0};
    if (spec->field_count)
        column_init(&batch, &schema->root);
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct partition_field *field = &spec->fields[i];
        const struct column *source = column_find_id(&batch, field->source_id);
        if (field->transform.kind == TRANSFORM_UNKNOWN)
            return error_set(err, ENOTSUP, "the partition transform %s is not supported",
                             field->transform_text);
        if (field->transform.kind != TRANSFORM_VOID &&
            (!source || !transform_accepts(field->transform, source->type)))
            return error_set(err, EINVAL, "the partition field %s has no column that %s applies to",
                             field->name, field->transform_text);
    }
    return 0;
}

void partitioner_free(struct partitioner *partitioner)
{
    free(partitioner->partitions.items);
    map_free(&partitioner->numbers);
    arena_free(&partitioner->arena);
}

static const uint32_t *add_partition(struct partitioner *partitioner, struct slice key,
                                     const struct value *values)
{
    const struct spec *spec = partitioner->spec;
    struct arena *arena = &partitioner->arena;
    struct value *copy = ARENA_NEW(arena, struct value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        copy[i] = value_copy(&spec->fields[i].result_type, &values[i], arena);
    uint32_t *number = ARENA_NEW(arena, uint32_t, 1);
    *number = (uint32_t)partitioner->partitions.count;
    VECTOR_PUSH(&partitioner->partitions, copy);
    map_put(&partitioner->numbers, (struct slice){arena_copy(arena, key), key.size}, number);
    return number;
}

int partitioner_assign(struct partitioner *partitioner, const struct column *batch,
                       uint32_t *numbers, struct error *err)
{
    const struct spec *spec = partitioner->spec;
    AUTO(free) const struct column **sources = mem_zalloc(spec->field_count, sizeof *sources);
    AUTO(free) struct value *values = mem_zalloc(spec->field_count, sizeof *values);
    SCOPED(buffer_free) struct buffer key = {0};
    for (size_t i = 0; i < spec->field_count; i++)
        if (spec->fields[i].transform.kind != TRANSFORM_VOID)
            sources[i] = column_find_id(batch, spec->fields[i].source_id);
    for (size_t row = 0; row < batch->length; row++) {
        key.size = 0;
        for (size_t i = 0; i < spec->field_count; i++) {
            const struct partition_field *field = &spec->fields[i];
            struct value source = sources[i] ? column_get(sources[i], row) : NULL_VALUE;
            values[i] = source.is_null
                            ? source
                            : transform_apply(field->transform, sources[i]->type, &source);
            value_add_key(&key, &field->result_type, &values[i]);
        }
        const uint32_t *number = map_get(&partitioner->numbers, buffer_slice(&key));
        if (!number && partitioner->partitions.count == LIMIT_NEW_PARTITIONS)
            return error_set(err, EFBIG, "the rows fall into more than %d partitions",
                             LIMIT_NEW_PARTITIONS);
        numbers[row] = number ? *number : *add_partition(partitioner, buffer_slice(&key), values);
    }
    return 0;
}
