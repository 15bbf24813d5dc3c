/* Evaluates a predicate on the rows of a batch. */
#include "scan/predicate_tree.h"

static bool is_listed(const struct term *term, const struct value *value)
{
    for (size_t low = 0, high = term->literal_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        enum ordering order = predicate_order(&term->type, value, &term->literals[middle]);
        if (order == ORDER_EQUAL)
            return true;
        if (order == ORDER_LESS)
            high = middle;
        else
            low = middle + 1;
    }
    return false;
}

static enum truth test_row(const struct term *term, const struct column *column, size_t row)
{
    if (term->kind == TERM_IS_NULL)
        return column_is_null(column, row) ? TRUTH_TRUE : TRUTH_FALSE;
    if (column_is_null(column, row) || !term->literal_count)
        return TRUTH_UNKNOWN;
    struct value value = column_get(column, row);
    if (term->kind == TERM_IN)
        return is_listed(term, &value) ? TRUTH_TRUE : term->unlisted;
    return predicate_order(&term->type, &value, term->literals) & term->accepted ? TRUTH_TRUE
                                                                                 : TRUTH_FALSE;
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
    } else if (term->kind == TERM_AND || term->kind == TERM_OR) {
        AUTO(free) uint8_t *more = mem_alloc(length);
        evaluate(term->children, batch, truths);
        for (const struct term *child = term->children->next; child; child = child->next) {
            evaluate(child, batch, more);
            for (size_t row = 0; row < length; row++)
                truths[row] = term->kind == TERM_AND ? MIN(truths[row], more[row])
                                                     : MAX(truths[row], more[row]);
        }
    } else {
        const struct column *column = column_find_id(batch, term->field_id);
        for (size_t row = 0; row < length; row++)
            truths[row] = test_row(term, column, row);
    }
}

void predicate_test(const struct predicate *predicate, const struct column *batch, bool *matches)
{
    AUTO(free) uint8_t *truths = mem_alloc(batch->length);
    evaluate(predicate->root, batch, truths);
    for (size_t row = 0; row < batch->length; row++)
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

struct row_filter predicate_filter(const struct predicate *predicate)
{
    return (struct row_filter){.context = (void *)predicate,
                               .field_ids = predicate->field_ids.items,
                               .field_count = predicate->field_ids.count,
                               .test_file = filter_file,
                               .test_rows = filter_rows,
                               .schema = predicate->schema};
}
