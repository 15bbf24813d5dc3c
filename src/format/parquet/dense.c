#include "format/parquet/dense.h"

#include <math.h>

#include "format/parquet/bits.h"

void dense_free(struct dense *dense)
{
    buffer_free(&dense->own_values);
    buffer_free(&dense->own_offsets);
}

/* Keeps the first `width` of every `stride` bytes, which also narrows a decimal. */
INLINE size_t compact(char *out, const struct column *column, size_t stride, size_t width)
{
    const char *values = column->values.data;
    const char *nulls = column->nulls.size ? column->nulls.data : NULL;
    size_t count = 0;
    for (size_t row = 0, length = column->length; row < length; row++) {
        memcpy(out + count * width, values + row * stride, width);
        count += !nulls || !nulls[row];
    }
    return count;
}

static size_t compact_wide_decimals(char *out, const struct column *column, size_t width)
{
    size_t count = 0;
    for (size_t row = 0; row < column->length; row++)
        if (!column_is_null(column, row))
            decimal_to_bytes(COLUMN_VALUES(column, int128)[row], out + count++ * width, width);
    return count;
}

static void copy_fixed(struct dense *dense, const struct column *column, enum conversion conversion)
{
    size_t stride = type_width(column->type), width = dense->width;
    char *out = buffer_reserve(&dense->own_values, column->length * width);
    dense->values = out;
    if (conversion == CONVERT_BYTES_TO_DECIMAL)
        dense->count = compact_wide_decimals(out, column, width);
    else if (width == 1)
        dense->count = compact(out, column, stride, 1);
    else if (width == 4)
        dense->count = compact(out, column, stride, 4);
    else if (width == 8)
        dense->count = compact(out, column, stride, 8);
    else
        dense->count = compact(out, column, stride, width);
}

/* A null row is empty, so only its offset has to go. */
static void copy_offsets(struct dense *dense, const struct column *column)
{
    const uint32_t *offsets = column_offsets(column);
    uint32_t *out = (void *)buffer_reserve(&dense->own_offsets, column->offsets.size);
    size_t count = 0;
    out[0] = 0;
    for (size_t row = 0; row < column->length; row++) {
        out[count + 1] = offsets[row + 1];
        count += !column->nulls.data[row];
    }
    dense->offsets = out;
    dense->count = count;
}

struct dense dense_of_column(const struct column *column, const struct primitive *primitive)
{
    struct dense dense = {.count = column->length,
                          .width = primitive->stored_width,
                          .values = column->values.data,
                          .offsets = column_offsets(column)};
    if (column->type->kind == TYPE_UNKNOWN)
        dense.count = 0;
    else if (dense.width && (column->nulls.size || primitive->conversion != CONVERT_NOTHING))
        copy_fixed(&dense, column, primitive->conversion);
    else if (column->nulls.size)
        copy_offsets(&dense, column);
    return dense;
}

struct dense dense_part(const struct dense *dense, size_t first, size_t count)
{
    struct dense part = {.count = count, .width = dense->width, .values = dense->values};
    if (count && dense->width)
        part.values += first * dense->width;
    else if (count)
        part.offsets = dense->offsets + first;
    return part;
}

void dense_add(struct dense *dense, struct slice value)
{
    if (!dense->count++)
        buffer_add(&dense->own_offsets, &(uint32_t){0}, sizeof(uint32_t));
    buffer_reserve(&dense->own_values, value.size); /* so that even empty values have an address */
    buffer_add_slice(&dense->own_values, value);
    buffer_add(&dense->own_offsets, &(uint32_t){(uint32_t)dense->own_values.size},
               sizeof(uint32_t));
    dense->values = dense->own_values.data;
    dense->offsets = (const void *)dense->own_offsets.data;
}

size_t dense_plain_size(const struct dense *dense)
{
    return dense->width ? dense->count * dense->width
                        : dense->count * LENGTH_BYTES + dense->offsets[dense->count];
}

void dense_write_plain(struct buffer *out, const struct dense *dense, size_t first, size_t count)
{
    if (!count)
        return;
    if (dense->width) {
        buffer_add(out, dense->values + first * dense->width, count * dense->width);
        return;
    }
    const uint32_t *offsets = dense->offsets + first;
    const char *values = dense->values;
    uint32_t end = offsets[count];
    size_t total = count * LENGTH_BYTES + end - offsets[0];
    char *at = buffer_reserve(out, total + PAGE_PADDING);
    for (size_t i = 0; i < count; i++) {
        uint32_t start = offsets[i], size = offsets[i + 1] - start;
        memcpy(at, &size, LENGTH_BYTES);
        if (end - start >= PAGE_PADDING) /* the values that follow serve as padding */
            copy_padded(at + LENGTH_BYTES, values + start, size);
        else if (size)
            memcpy(at + LENGTH_BYTES, values + start, size);
        at += LENGTH_BYTES + size;
    }
    out->size += total;
}

struct extremes {
    size_t min, max; /* indexes */
    bool found;
};

/* Reals compare as integers once the bits of the negative ones are turned round. */
INLINE struct extremes find_numbers(const struct dense *dense, size_t width, bool is_real)
{
    const int64_t magnitude = width == 4 ? INT32_MAX : INT64_MAX;
    const int64_t infinity = width == 4 ? 0x7f800000 : 0x7ff0000000000000;
    struct extremes result = {0};
    int64_t least = INT64_MAX, greatest = INT64_MIN;
    for (size_t i = 0; i < dense->count; i++) {
        const char *at = dense->values + i * width;
        int64_t key = width == 1   ? (uint8_t)*at
                      : width == 4 ? (int32_t)load_u32(at)
                                   : (int64_t)load_u64(at);
        if (is_real && (key & magnitude) > infinity)
            continue;
        if (is_real && key < 0)
            key ^= magnitude;
        if (key <= least) {
            least = key;
            result.min = i;
        }
        if (key >= greatest) {
            greatest = key;
            result.max = i;
        }
    }
    result.found = least <= greatest;
    return result;
}

/* A byte array, with a number that settles most comparisons. */
struct ranked {
    uint64_t rank;
    struct slice bytes;
};

/* The rank is the first eight bytes, padded with zeros. `flip` makes a decimal's sign sort first.
 */
INLINE struct ranked rank_of(struct slice bytes, uint8_t flip)
{
    uint64_t word = 0;
    if (bytes.size >= sizeof word)
        word = load_u64(bytes.data);
    else
        for (size_t i = 0; i < bytes.size; i++)
            word |= (uint64_t)(uint8_t)bytes.data[i] << 8 * i;
    return (struct ranked){__builtin_bswap64(word ^ flip), bytes};
}

INLINE bool comes_before(struct ranked a, struct ranked b)
{
    return a.rank != b.rank ? a.rank < b.rank : slice_compare(a.bytes, b.bytes) < 0;
}

static struct extremes find_bytes(const struct dense *dense, uint8_t flip)
{
    struct extremes result = {.found = true};
    struct ranked least = rank_of(dense_get(dense, 0), flip), greatest = least;
    for (size_t i = 1; i < dense->count; i++) {
        struct ranked value = rank_of(dense_get(dense, i), flip);
        if (comes_before(greatest, value)) {
            greatest = value;
            result.max = i;
        } else if (comes_before(value, least)) {
            least = value;
            result.min = i;
        }
    }
    return result;
}

static struct extremes find_extremes(const struct dense *dense, const struct leaf *leaf)
{
    switch (leaf->element->physical) {
    case PHYSICAL_BOOLEAN:
        return find_numbers(dense, 1, false);
    case PHYSICAL_INT32:
        return find_numbers(dense, 4, false);
    case PHYSICAL_INT64:
        return find_numbers(dense, 8, false);
    case PHYSICAL_FLOAT:
        return find_numbers(dense, 4, true);
    case PHYSICAL_DOUBLE:
        return find_numbers(dense, 8, true);
    default:
        return find_bytes(dense, leaf->primitive.type.kind == TYPE_DECIMAL ? 0x80 : 0);
    }
}

bool dense_find_extremes(const struct dense *dense, const struct leaf *leaf, struct slice *min,
                         struct slice *max)
{
    if (!dense->count)
        return false;
    struct extremes extremes = find_extremes(dense, leaf);
    *min = dense_get(dense, extremes.min);
    *max = dense_get(dense, extremes.max);
    return extremes.found;
}

int64_t dense_count_nans(const struct dense *dense, const struct leaf *leaf)
{
    if (value_class_of(&leaf->primitive.type) != VALUE_REAL)
        return -1;
    const void *values = dense->values;
    int64_t count = 0;
    for (size_t i = 0; i < dense->count; i++)
        count += dense->width == sizeof(float) ? isnan(((const float *)values)[i]) != 0
                                               : isnan(((const double *)values)[i]) != 0;
    return count;
}
