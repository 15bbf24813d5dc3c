#include "format/parquet/statistics.h"

#include "format/parquet/bounds.h"

#define BOUND_LENGTH 64

/* Whether the writer compared the values as Iceberg does. */
static bool order_is_right(const struct footer *footer, const struct leaf *leaf,
                           enum column_order order, bool is_legacy)
{
    enum physical physical = leaf->element->physical;
    if (physical == PHYSICAL_INT96 || order > ORDER_IEEE_754)
        return false;
    if (physical < PHYSICAL_BYTES && !leaf->element->annotation.is_unsigned)
        return true;
    /* Before it took Arrow's name, this writer compared decimals byte by byte. */
    if (leaf->primitive.type.kind == TYPE_DECIMAL &&
        slice_starts_with(footer->created_by, SLICE("parquet-cpp version")))
        return false;
    return !is_legacy && order != ORDER_UNSTATED &&
           leaf->element->annotation.kind <= LOGICAL_FLOAT16 &&
           leaf->element->annotation.kind != LOGICAL_INTERVAL;
}

static bool decode_bound(struct value *out, const struct primitive *primitive, struct slice stored)
{
    const struct type *type = &primitive->type;
    if (!stored.data || (primitive->stored_width && stored.size != primitive->stored_width))
        return false;
    if (value_class_of(type) == VALUE_BYTES) {
        *out = (struct value){.bytes = stored};
        return true;
    }
    int128 converted;
    struct error ignored;
    if (!stored.size ||
        primitive_convert(primitive, stored.data, stored.size, 1, false, &converted, &ignored))
        return false;
    if (type->kind == TYPE_DECIMAL) {
        *out = (struct value){.decimal = converted};
        return true;
    }
    return value_decode(out, type, (struct slice){(const char *)&converted, type_width(type)}) &&
           !value_is_nan(type, out);
}

bool bounds_decode(const struct footer *footer, const struct layout *layout, size_t leaf,
                   struct stored_bounds stored, struct value *min, struct value *max)
{
    const struct primitive *primitive = &layout->leaves[leaf].primitive;
    enum column_order order =
        footer->orders.count == layout->leaf_count ? footer->orders.items[leaf] : ORDER_UNSTATED;
    if (primitive->type.kind >= TYPE_UNKNOWN ||
        !order_is_right(footer, &layout->leaves[leaf], order, stored.are_legacy) ||
        !decode_bound(min, primitive, stored.min) || !decode_bound(max, primitive, stored.max))
        return false;
    /* In the older order the two zeros are equal, so either may stand for both. */
    if (value_class_of(&primitive->type) == VALUE_REAL &&
        (order != ORDER_IEEE_754 || stored.are_legacy)) {
        min->real = min->real == 0 ? -0.0 : min->real;
        max->real = max->real == 0 ? 0.0 : max->real;
    }
    return value_compare(&primitive->type, min, max) <= 0;
}

/* In the order that the footer states the zeros are equal, and bounds must cover both. */
static struct slice with_zero_signed(struct slice bound, bool is_negative)
{
    static const char zeros[2][8] = {{0}, {[7] = (char)0x80}};
    struct slice positive = {zeros[0], bound.size};
    struct slice negative = {zeros[1] + sizeof zeros[1] - bound.size, bound.size};
    if (!slice_equal(bound, positive) && !slice_equal(bound, negative))
        return bound;
    return is_negative ? negative : positive;
}

struct stored_bounds bounds_to_store(const struct element *element, struct slice min,
                                     struct slice max, struct arena *arena)
{
    bool is_text = element->annotation.kind == LOGICAL_STRING;
    if (element->physical == PHYSICAL_BYTES) {
        min = bound_shorten_lower(min, BOUND_LENGTH, is_text);
        max = bound_shorten_upper(max, BOUND_LENGTH, is_text, arena);
    } else if (min.data &&
               (element->physical == PHYSICAL_FLOAT || element->physical == PHYSICAL_DOUBLE)) {
        min = with_zero_signed(min, true);
        max = with_zero_signed(max, false);
    }
    return (struct stored_bounds){.min = min, .max = max};
}
