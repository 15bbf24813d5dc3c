/*
 * Evaluates a predicate on a file's partition and bounds. The result for a term is the set of
 * truths that some row might give; it may have too many members, but never too few.
 */
#include <math.h>

#include "model/column_claims.h"
#include "scan/predicate_tree.h"

#define MAY_BE(truth) (1U << (truth))

/* What is known of one column in one file. */
struct evidence {
    const struct term *term;
    const struct data_file *file;
    const struct spec *spec;
    struct column_claims claims;
};

static unsigned orderings_by_bounds(const struct evidence *known, const struct value *literal)
{
    const struct type *type = &known->term->type;
    unsigned possible = ORDER_ANY;
    if (!known->claims.lower.is_null) /* its own ordering, and those after it */
        possible &= ~(predicate_order(type, &known->claims.lower, literal) - 1U);
    if (!known->claims.upper.is_null) /* its own ordering, and those before it */
        possible &= 2U * predicate_order(type, &known->claims.upper, literal) - 1;
    if (known->claims.may_have_nans)
        possible |= predicate_order(type, &(struct value){.real = NAN}, literal);
    return possible;
}

/* Whether the value next to a literal falls in another partition than `partition`. */
static bool is_edge(struct transform transform, const struct type *type, struct value literal,
                    int step, int64_t partition)
{
    if (value_class_of(type) != VALUE_INTEGER ||
        __builtin_add_overflow(literal.integer, step, &literal.integer) ||
        (type_width(type) == sizeof(int32_t) && literal.integer != (int32_t)literal.integer))
        return false;
    return transform_apply(transform, type, &literal).integer != partition;
}

/* For a transform that keeps the order of values. */
static unsigned orderings_in_range(struct transform transform, const struct type *type,
                                   const struct value *partition, const struct value *literal)
{
    struct type result = transform_result_type(transform, type);
    struct value image = transform_apply(transform, type, literal);
    enum ordering order = predicate_order(&result, partition, &image);
    if (order != ORDER_EQUAL)
        return order;
    return ORDER_EQUAL | (is_edge(transform, type, *literal, -1, image.integer) ? 0 : ORDER_LESS) |
           (is_edge(transform, type, *literal, 1, image.integer) ? 0 : ORDER_GREATER);
}

/* Truncating the very lowest integers wraps around to the highest. */
static bool is_near_a_limit(int64_t number, int32_t width)
{
    return number < INT64_MIN + width || number > INT64_MAX - width ||
           (number >= INT32_MIN && number < (int64_t)INT32_MIN + width) ||
           (number <= INT32_MAX && number > (int64_t)INT32_MAX - width);
}

static unsigned orderings_by_partition(struct transform transform, const struct type *type,
                                       const struct value *partition, const struct value *literal)
{
    switch (transform.kind) {
    case TRANSFORM_IDENTITY:
        return predicate_order(type, partition, literal);
    case TRANSFORM_BUCKET:
        return transform_apply(transform, type, literal).integer == partition->integer
                   ? ORDER_ANY
                   : ORDER_LESS | ORDER_GREATER;
    case TRANSFORM_TRUNCATE:
        if (value_class_of(type) == VALUE_INTEGER &&
            (is_near_a_limit(partition->integer, transform.width) ||
             is_near_a_limit(literal->integer, transform.width)))
            return ORDER_ANY;
        return orderings_in_range(transform, type, partition, literal);
    default:
        /* Iceberg up to 0.10 put times before 1970 one partition too late. */
        return orderings_in_range(transform, type, partition, literal) |
               (partition->integer > 0 || partition->integer < INT32_MIN
                    ? 0
                    : orderings_in_range(transform, type,
                                         &(struct value){.integer = partition->integer - 1},
                                         literal));
    }
}

/* How the column's values might lie to the literal. */
static unsigned orderings(const struct evidence *known, const struct value *literal)
{
    unsigned possible = orderings_by_bounds(known, literal);
    for (size_t i = 0; known->claims.partition_holds && i < known->spec->field_count; i++) {
        const struct partition_field *field = &known->spec->fields[i];
        if (partition_field_tells_about(field, known->term->field_id, &known->term->type))
            possible &= orderings_by_partition(field->transform, &known->term->type,
                                               &known->file->partition[i], literal);
    }
    return possible;
}

static unsigned truths_of_values(const struct evidence *known)
{
    const struct term *term = known->term;
    if (term->kind == TERM_IS_NULL)
        return MAY_BE(TRUTH_FALSE);
    if (term->kind == TERM_COMPARE) {
        unsigned possible = orderings(known, term->literals);
        return (possible & term->accepted ? MAY_BE(TRUTH_TRUE) : 0) |
               (possible & ~term->accepted ? MAY_BE(TRUTH_FALSE) : 0);
    }
    unsigned truths = MAY_BE(term->unlisted);
    for (size_t i = 0; i < term->literal_count; i++) {
        unsigned possible = orderings(known, &term->literals[i]);
        if (possible == ORDER_EQUAL)
            return MAY_BE(TRUTH_TRUE);
        if (possible & ORDER_EQUAL)
            truths |= MAY_BE(TRUTH_TRUE);
    }
    return truths;
}

static unsigned truths_of_column(const struct term *term, const struct data_file *file,
                                 const struct spec *spec)
{
    struct evidence known = {.term = term, .file = file, .spec = spec};
    column_claims_read(&known.claims, file, spec, term->field_id, &term->type, term->is_top_level);
    unsigned truths = known.claims.may_have_values ? truths_of_values(&known) : 0;
    if (known.claims.may_have_nulls)
        truths |= MAY_BE(term->kind == TERM_IS_NULL ? TRUTH_TRUE : TRUTH_UNKNOWN);
    /* Statistics that contradict each other prove nothing. */
    return truths ? truths : MAY_BE(TRUTH_FALSE) | MAY_BE(TRUTH_UNKNOWN) | MAY_BE(TRUTH_TRUE);
}

static unsigned combine(enum term_kind kind, unsigned left, unsigned right)
{
    unsigned truths = 0;
    for (int a = TRUTH_FALSE; a <= TRUTH_TRUE; a++)
        for (int b = TRUTH_FALSE; b <= TRUTH_TRUE; b++)
            if (left & MAY_BE(a) && right & MAY_BE(b))
                truths |= MAY_BE(kind == TERM_AND ? MIN(a, b) : MAX(a, b));
    return truths;
}

static unsigned possible_truths(const struct term *term, const struct data_file *file,
                                const struct spec *spec)
{
    if (term->kind == TERM_CONSTANT)
        return MAY_BE(term->constant);
    if (!term->children)
        return truths_of_column(term, file, spec);
    unsigned truths = possible_truths(term->children, file, spec);
    if (term->kind == TERM_NOT)
        return (truths & MAY_BE(TRUTH_UNKNOWN)) |
               (truths & MAY_BE(TRUTH_TRUE) ? MAY_BE(TRUTH_FALSE) : 0) |
               (truths & MAY_BE(TRUTH_FALSE) ? MAY_BE(TRUTH_TRUE) : 0);
    for (const struct term *child = term->children->next; child; child = child->next)
        truths = combine(term->kind, truths, possible_truths(child, file, spec));
    return truths;
}

enum file_match predicate_test_file(const struct predicate *predicate, const struct data_file *file,
                                    const struct spec *spec)
{
    unsigned truths = possible_truths(predicate->root, file, spec);
    if (truths == MAY_BE(TRUTH_TRUE))
        return MATCHES_ALL;
    return truths & MAY_BE(TRUTH_TRUE) ? MATCHES_MAYBE : MATCHES_NONE;
}
