/* Evaluates a predicate on the rows of a batch. */
#include <math.h>

#include "scan/predicate_tree.h"

size_t term_rank(const struct term *term, const struct value *value, bool inclusive)
{
    size_t low = 0;
    for (size_t high = term->literal_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        enum ordering order = predicate_order(&term->type, value, &term->literals[middle]);
        if (order == ORDER_GREATER || (inclusive && order == ORDER_EQUAL))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static enum truth test_value(const struct term *term, const struct value *value)
{
    if (term->covered)
        return term->covered[term_place(term, value)] ? TRUTH_TRUE : TRUTH_FALSE;
    if (term->kind == TERM_LIKE)
        return like_matches(term->pattern, value->bytes) ? TRUTH_TRUE : TRUTH_FALSE;
    if (term->kind == TERM_COMPARE)
        return predicate_order(&term->type, value, term->literals) & term->accepted ? TRUTH_TRUE
                                                                                    : TRUTH_FALSE;
    size_t rank = term_rank(term, value, false);
    return rank < term->literal_count &&
                   predicate_order(&term->type, value, &term->literals[rank]) == ORDER_EQUAL
               ? TRUTH_TRUE
               : term->unlisted;
}

/* `outcomes` has the truths for less, equal and greater. NaN comes out as greater. */
#define COMPARE_ALL(values, literal)                                                               \
    for (size_t row = 0; row < length; row++)                                                      \
    truths[row] = outcomes[2 - ((values)[row] < (literal)) - ((values)[row] <= (literal))]

/* The usual comparisons, without a call for each row. False for any other. */
static bool compare_column(const struct term *term, const struct column *column,
                           uint8_t *restrict truths)
{
    const struct value literal = *term->literals;
    const uint8_t outcomes[] = {term->accepted & ORDER_LESS ? TRUTH_TRUE : TRUTH_FALSE,
                                term->accepted & ORDER_EQUAL ? TRUTH_TRUE : TRUTH_FALSE,
                                term->accepted & ORDER_GREATER ? TRUTH_TRUE : TRUTH_FALSE};
    enum value_class class = value_class_of(column->type);
    size_t length = column->length, width = type_width(column->type);
    if (class == VALUE_INTEGER && width == sizeof(int64_t)) {
        COMPARE_ALL(COLUMN_VALUES(column, int64_t), literal.integer);
    } else if (class == VALUE_INTEGER && width == sizeof(int32_t)) {
        COMPARE_ALL(COLUMN_VALUES(column, int32_t), literal.integer);
    } else if (class == VALUE_DECIMAL) {
        COMPARE_ALL(COLUMN_VALUES(column, int128), literal.decimal);
    } else if (column->type->kind == TYPE_DOUBLE && !isnan(literal.real)) {
        COMPARE_ALL(COLUMN_VALUES(column, double), literal.real);
    } else if (class == VALUE_BYTES && !width && outcomes[0] == outcomes[2]) {
        for (size_t row = 0; row < length; row++)
            truths[row] = outcomes[slice_equal(column_slice(column, row), literal.bytes)];
    } else {
        return false;
    }
    return true;
}

void term_test_column(const struct term *term, const struct column *column, uint8_t *truths)
{
    size_t length = column->length;
    bool has_values = term->kind != TERM_IS_NULL && term->literal_count;
    if (!has_values)
        memset(truths, term->kind == TERM_IS_NULL ? TRUTH_FALSE : TRUTH_UNKNOWN, length);
    bool is_done = !has_values || (term->kind == TERM_COMPARE && term_is_of_column(term) &&
                                   compare_column(term, column, truths));
    for (size_t row = 0; !is_done && row < length; row++) {
        struct value value = column_get(column, row);
        if (!term_is_of_column(term))
            value = transform_apply(term->transform, &term->column_type, &value);
        truths[row] = value.is_null ? TRUTH_UNKNOWN : test_value(term, &value);
    }
    const char *nulls = column->nulls.data;
    uint8_t of_null = term->kind == TERM_IS_NULL ? TRUTH_TRUE : TRUTH_UNKNOWN;
    for (size_t row = 0; column->nulls.size && row < length; row++)
        truths[row] = nulls[row] ? of_null : truths[row];
}

static void join(enum term_kind kind, uint8_t *restrict truths, const uint8_t *more, size_t length)
{
    for (size_t row = 0; kind == TERM_AND && row < length; row++)
        truths[row] = MIN(truths[row], more[row]);
    for (size_t row = 0; kind == TERM_OR && row < length; row++)
        truths[row] = MAX(truths[row], more[row]);
}

/* `truths` gets an enum truth for each row. */
static void evaluate(const struct term *term, const struct column *batch, uint8_t *truths)
{
    size_t length = batch->length;
    if (term->kind == TERM_CONSTANT) {
        memset(truths, term->constant, length);
    } else if (term->kind == TERM_NOT) {
        evaluate(term->children, batch, truths);
        for (size_t row = 0; row < length; row++)
            truths[row] = TRUTH_TRUE - truths[row];
    } else if (term->kind == TERM_AND || (term->kind == TERM_OR && !term->covered)) {
        AUTO(free) uint8_t *more = mem_alloc(length);
        evaluate(term->children, batch, truths);
        for (const struct term *child = term->children->next; child; child = child->next) {
            evaluate(child, batch, more);
            join(term->kind, truths, more, length);
        }
    } else {
        term_test_column(term, column_find_id(batch, term->field_id), truths);
    }
}

void predicate_test(const struct predicate *predicate, const struct column *batch, bool *matches)
{
    AUTO(free) uint8_t *truths = mem_alloc(batch->length);
    evaluate(predicate->root, batch, truths);
    for (size_t row = 0, length = batch->length; row < length; row++)
        matches[row] = truths[row] == TRUTH_TRUE;
}

static enum file_match filter_file(void *predicate, const struct data_file *file,
                                   const struct spec *spec)
{
    return predicate_test_file(predicate, file, spec);
}

static void filter_rows(void *predicate, const struct column *batch, bool *matches)
{
    predicate_test(predicate, batch, matches);
}

static bool filter_zone(void *predicate, const struct zone *zone)
{
    return predicate_may_match(predicate, zone);
}

struct row_filter predicate_filter(const struct predicate *predicate)
{
    return (struct row_filter){.context = (void *)predicate,
                               .field_ids = predicate->field_ids.items,
                               .field_count = predicate->field_ids.count,
                               .test_file = filter_file,
                               .test_rows = filter_rows,
                               .may_match = filter_zone,
                               .schema = predicate->schema};
}
