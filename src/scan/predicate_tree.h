/* A parsed predicate, as its parser and its two evaluators see it. */
#ifndef BERGFS_SCAN_PREDICATE_TREE_H
#define BERGFS_SCAN_PREDICATE_TREE_H

#include "scan/like.h"
#include "scan/predicate.h"

/* In this order, `and` is the least of its terms, `or` the greatest, and `not` the mirror image. */
enum truth { TRUTH_FALSE, TRUTH_UNKNOWN, TRUTH_TRUE };

/* How a value lies to a literal. A comparison is the set of these that satisfy it. */
enum ordering { ORDER_LESS = 1, ORDER_EQUAL = 2, ORDER_GREATER = 4, ORDER_ANY = 7 };

enum term_kind {
    TERM_CONSTANT,
    TERM_AND,
    TERM_OR,
    TERM_NOT,
    TERM_IS_NULL,
    TERM_COMPARE,
    TERM_IN,
    TERM_LIKE
};

struct term {
    enum term_kind kind;
    struct term *children, *next; /* a list, for and, or and not */
    enum truth constant;

    /* Its subject: a column, or a transform of one where it names a partition field. */
    int32_t field_id;
    bool is_top_level;
    struct type column_type; /* its kind alone if it is nested */
    struct transform transform;
    struct type type;

    unsigned accepted; /* of a comparison: orderings */
    /*
     * None is null. A comparison has one, and `in` has them sorted. `like` has the least text that
     * can match, and one past all that do.
     */
    struct value *literals;
    size_t literal_count;
    enum truth unlisted; /* what `in` gives for other values: unknown if the list had a null */
    const struct like_pattern *pattern;
    /* Of an `or` of many ranges, which then has a subject and their sorted bounds: by term_place.
     */
    const bool *covered;
};

static inline bool term_is_of_column(const struct term *term)
{
    return term->transform.kind == TRANSFORM_IDENTITY;
}

/* How many of its literals lie below the value, or with `inclusive` also at it. */
size_t term_rank(const struct term *term, const struct value *value, bool inclusive);
/* Rises with the value, and is equal for values that compare alike with each of its literals. */
static inline size_t term_place(const struct term *term, const struct value *value)
{
    return term_rank(term, value, false) + term_rank(term, value, true);
}

void term_sort_literals(struct term *term);
/* The `or` of a list of terms, which it takes apart. */
struct term *terms_unite(struct term *first, struct arena *arena);
/* Sets an enum truth for each row, by a term that has a subject. The column may be narrower. */
void term_test_column(const struct term *term, const struct column *column, uint8_t *truths);

struct predicate {
    struct arena arena;
    const struct schema *schema;
    struct term *root;
    VECTOR(int32_t) field_ids;
};

/* As SQL engines order values: -0 equals 0, and NaN equals itself and is above all numbers. */
static inline enum ordering predicate_order(const struct type *type, const struct value *value,
                                            const struct value *literal)
{
    if ((type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) && value->real == literal->real)
        return ORDER_EQUAL;
    int order = value_compare(type, value, literal);
    return order < 0 ? ORDER_LESS : order > 0 ? ORDER_GREATER : ORDER_EQUAL;
}

#endif
