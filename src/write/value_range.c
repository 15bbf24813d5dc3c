#include "write/value_range.h"

#include "base/limits.h"
#include "scan/predicate.h"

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

static struct value_list list_of(const struct value_range *range)
{
    return (struct value_list){range->field, range->values.items, range->values.count,
                               range->ends_only};
}

bool value_range_may_be_in(const struct value_range *range, const struct data_file *file,
                           const struct spec *spec)
{
    const struct value_list list = list_of(range);
    return value_list_may_be_in_file(&list, file, spec);
}

bool value_range_may_be_in_zone(const struct value_range *range, const struct zone *zone)
{
    const struct value_list list = list_of(range);
    return value_list_may_be_in_zone(&list, zone);
}
