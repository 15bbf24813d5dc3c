#include "write/value_range.h"

#include "base/limits.h"
#include "model/column_claims.h"

#define MOST_VALUES 65536
#define MOST_BYTES (16 * MIB)

void value_range_free(struct value_range *range)
{
    free(range->values.items);
    arena_free(&range->arena);
}

static int compare_values(const void *a, const void *b, void *type)
{
    return value_compare(type, a, b);
}

/* Keeps every `stride`th of the sorted values, once each, in a fresh arena. */
static void keep_values(struct value_range *range, size_t stride)
{
    const struct type *type = &range->field->type;
    struct value *values = range->values.items;
    struct arena arena = {0};
    size_t kept = 0;
    for (size_t i = 0; i < range->values.count; i += stride)
        if (!kept || value_compare(type, &values[kept - 1], &values[i]) != 0)
            values[kept++] = value_copy(type, &values[i], &arena);
    range->values.count = kept;
    arena_free(&range->arena);
    range->arena = arena;
}

void value_range_finish(struct value_range *range)
{
    if (!range->values.count)
        return;
    qsort_r(range->values.items, range->values.count, sizeof(struct value), compare_values,
            (void *)&range->field->type);
    keep_values(range, 1);
    range->ends_only |= range->values.count > MOST_VALUES || range->arena.bytes > MOST_BYTES;
    if (range->ends_only)
        keep_values(range, MAX(range->values.count - 1, 1));
}

void value_range_add(struct value_range *range, const struct column *column)
{
    const struct type *type = &range->field->type;
    struct value lowest = NULL_VALUE, highest = NULL_VALUE;
    for (size_t row = 0; row < column->length; row++) {
        struct value value = column_get(column, row);
        if (!range->ends_only)
            VECTOR_PUSH(&range->values, value_copy(type, &value, &range->arena));
        else if (!row)
            lowest = highest = value;
        else if (value_compare(type, &value, &highest) > 0)
            highest = value;
        else if (value_compare(type, &value, &lowest) < 0)
            lowest = value;
    }
    if (range->ends_only && column->length) {
        VECTOR_PUSH(&range->values, value_copy(type, &lowest, &range->arena));
        VECTOR_PUSH(&range->values, value_copy(type, &highest, &range->arena));
    }
    if (range->values.count > 2 * MOST_VALUES || range->arena.bytes > 2 * MOST_BYTES)
        value_range_finish(range);
}

/* How many of the values lie below `bound`, or also at it. */
static size_t rank_of(const struct value_range *range, const struct value *bound, bool inclusive)
{
    size_t low = 0, high = range->values.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = value_compare(&range->field->type, &range->values.items[middle], bound);
        if (order < 0 || (order == 0 && inclusive))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int compare_partition(const struct value_range *range, size_t index,
                             const struct partition_field *field, const struct value *partition)
{
    struct value value =
        transform_apply(field->transform, &range->field->type, &range->values.items[index]);
    return value_compare(&field->result_type, &value, partition);
}

static bool reaches_partition(const struct value_range *range, size_t first, size_t end,
                              const struct partition_field *field, const struct value *partition)
{
    enum transform_kind kind = field->transform.kind;
    /* Iceberg up to 0.10 put times before 1970 one partition too late. */
    bool may_be_late = kind >= TRANSFORM_YEAR && kind <= TRANSFORM_HOUR && !partition->is_null &&
                       partition->integer <= 0 && partition->integer > INT32_MIN;
    const struct value earlier =
        may_be_late ? (struct value){.integer = partition->integer - 1} : *partition;
    /* Truncation wraps around at the lowest integers, so it does not quite keep the order. */
    if (range->ends_only)
        return kind == TRANSFORM_BUCKET || kind == TRANSFORM_TRUNCATE ||
               (compare_partition(range, 0, field, partition) <= 0 &&
                compare_partition(range, range->values.count - 1, field, &earlier) >= 0);
    for (size_t i = first; i < end; i++)
        if (compare_partition(range, i, field, partition) == 0 ||
            (may_be_late && compare_partition(range, i, field, &earlier) == 0))
            return true;
    return false;
}

bool value_range_may_be_in(const struct value_range *range, const struct data_file *file,
                           const struct spec *spec)
{
    const struct type *type = &range->field->type;
    struct column_claims claims;
    column_claims_read(&claims, file, spec, range->field->id, type, false);
    size_t count = range->values.count;
    size_t first = claims.lower.is_null ? 0 : rank_of(range, &claims.lower, false);
    size_t end = claims.upper.is_null ? count : rank_of(range, &claims.upper, true);
    if (range->ends_only ? first == count || end == 0 : first >= end)
        return false;
    for (size_t i = 0; claims.partition_holds && i < spec->field_count; i++)
        if (partition_field_tells_about(&spec->fields[i], range->field->id, type) &&
            !reaches_partition(range, first, end, &spec->fields[i], &file->partition[i]))
            return false;
    return true;
}
