#include "model/zone.h"

struct column_facts column_facts_unknown(int32_t field_id, const struct type *type)
{
    return (struct column_facts){.field_id = field_id,
                                 .type = type,
                                 .may_have_nulls = true,
                                 .may_have_values = true,
                                 .may_have_nans = value_class_of(type) == VALUE_REAL,
                                 .lower = NULL_VALUE,
                                 .upper = NULL_VALUE};
}

/* Whether a `struct value` of the one type means the same as one of the other. */
static bool shares_values(const struct type *stored, const struct type *type)
{
    switch (type->kind) {
    case TYPE_STRING:
    case TYPE_BINARY:
        return stored->kind == TYPE_STRING || stored->kind == TYPE_BINARY;
    case TYPE_UUID:
        return value_class_of(stored) == VALUE_BYTES && type_width(stored) == type_width(type);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return stored->kind == TYPE_TIMESTAMP || stored->kind == TYPE_TIMESTAMPTZ;
    case TYPE_LONG:
        return stored->kind == TYPE_INT || stored->kind == TYPE_LONG;
    case TYPE_DOUBLE:
        return stored->kind == TYPE_FLOAT || stored->kind == TYPE_DOUBLE;
    case TYPE_DECIMAL:
        return stored->kind == TYPE_DECIMAL && stored->scale == type->scale;
    default:
        return type->kind < TYPE_UNKNOWN && stored->kind == type->kind;
    }
}

const struct column_facts *zone_find(const struct zone *zone, int32_t field_id,
                                     const struct type *type)
{
    for (size_t i = 0; i < zone->column_count; i++)
        if (zone->columns[i].field_id == field_id)
            return shares_values(zone->columns[i].type, type) ? &zone->columns[i] : NULL;
    return NULL;
}

void row_ranges_add(struct row_ranges *ranges, struct row_range range)
{
    if (ranges->count && ranges->items[ranges->count - 1].end == range.first)
        ranges->items[ranges->count - 1].end = range.end;
    else if (range.first < range.end)
        VECTOR_PUSH(ranges, range);
}
