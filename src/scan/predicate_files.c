/*
 * Evaluates a predicate on the statistics of a file or a zone. The result for a term is the set of
 * truths that some row might give; it may have too many members, but never too few.
 */
#include <math.h>

#include "model/column_claims.h"
#include "scan/predicate_tree.h"

#define MAY_BE(truth) (1U << (truth))
#define LAST_HOUR_US (INT32_MAX * INT64_C(3600000000))

/* One of `file` and `zone` is set. */
struct statistics {
    const struct data_file *file;
    const struct zone *zone;
    const struct spec *spec; /* or NULL */
};

/* What they say of a term's column. */
struct evidence {
    const struct term *term;
    const struct statistics *from;
    const struct column_facts *facts; /* or NULL */
    struct column_claims claims;
};

/* Values from `lower` to `upper`, and perhaps NaN. An end is null where it is not known. */
struct span {
    struct value lower, upper;
    bool may_have_nans;
};

static unsigned orderings_in_span(const struct type *type, const struct span *span,
                                  const struct value *literal)
{
    unsigned possible = ORDER_ANY;
    if (!span->lower.is_null) /* its own ordering, and those after it */
        possible &= ~(predicate_order(type, &span->lower, literal) - 1U);
    if (!span->upper.is_null) /* its own ordering, and those before it */
        possible &= 2U * predicate_order(type, &span->upper, literal) - 1;
    if (span->may_have_nans)
        possible |= predicate_order(type, &(struct value){.real = NAN}, literal);
    return possible;
}

/* The values that a field of the spec takes, if they are known and follow from the column's. */
static bool find_partition_span(const struct evidence *known, size_t index, struct span *out)
{
    const struct statistics *from = known->from;
    const struct partition_field *field = &from->spec->fields[index];
    if (!partition_field_tells_about(field, known->term->field_id, &known->term->column_type) ||
        (from->file && !known->claims.partition_holds))
        return false;
    if (from->file) {
        *out = (struct span){from->file->partition[index], from->file->partition[index], false};
    } else {
        const struct column_facts *facts = &from->zone->partition[index];
        *out = (struct span){facts->lower, facts->upper, facts->may_have_nans};
    }
    if (out->lower.is_null || out->upper.is_null)
        return false;
    /* Iceberg up to 0.10 put times before 1970 one partition too late. */
    enum transform_kind kind = field->transform.kind;
    if (kind >= TRANSFORM_YEAR && kind <= TRANSFORM_HOUR && out->lower.integer <= 0 &&
        out->lower.integer >= INT32_MIN)
        out->lower.integer--;
    return true;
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

/* Truncating the very lowest integers wraps around to the highest. */
static bool may_wrap(struct transform transform, const struct type *type, const struct value *value)
{
    int64_t number = value->integer, width = transform.width;
    return transform.kind == TRANSFORM_TRUNCATE && value_class_of(type) == VALUE_INTEGER &&
           (number < INT64_MIN + width || number > INT64_MAX - width ||
            (number >= INT32_MIN && number < INT32_MIN + width) ||
            (number <= INT32_MAX && number > INT32_MAX - width));
}

/* How a column's values might lie to the literal, where their transforms lie in the span. */
static unsigned orderings_by_partition(struct transform transform, const struct type *type,
                                       const struct span *span, const struct value *literal)
{
    struct type result = transform_result_type(transform, type);
    struct value image = transform_apply(transform, type, literal);
    unsigned possible = orderings_in_span(&result, span, &image);
    if (transform.kind == TRANSFORM_BUCKET)
        return possible | ORDER_LESS | ORDER_GREATER;
    if (may_wrap(transform, type, &span->lower) || may_wrap(transform, type, &span->upper) ||
        may_wrap(transform, type, literal))
        return ORDER_ANY;
    if (transform.kind == TRANSFORM_IDENTITY || !(possible & ORDER_EQUAL))
        return possible;
    return possible | (is_edge(transform, type, *literal, -1, image.integer) ? 0 : ORDER_LESS) |
           (is_edge(transform, type, *literal, 1, image.integer) ? 0 : ORDER_GREATER);
}

/* What the column's bounds say of the term's subject. */
static struct span subject_span(const struct evidence *known)
{
    const struct term *term = known->term;
    const struct type *type = &term->column_type;
    struct span span = {known->claims.lower, known->claims.upper, known->claims.may_have_nans};
    if (term_is_of_column(term))
        return span;
    /* Hours, too, wrap around: they are counted in 32 bits. */
    bool keeps_order = !span.lower.is_null && !span.upper.is_null &&
                       term->transform.kind != TRANSFORM_BUCKET &&
                       !may_wrap(term->transform, type, &span.lower) &&
                       (term->transform.kind != TRANSFORM_HOUR || type->kind >= TYPE_TIMESTAMP_NS ||
                        (span.lower.integer > -LAST_HOUR_US && span.upper.integer < LAST_HOUR_US));
    if (!keeps_order)
        return (struct span){NULL_VALUE, NULL_VALUE, false};
    return (struct span){transform_apply(term->transform, type, &span.lower),
                         transform_apply(term->transform, type, &span.upper), false};
}

/* How the values of the term's subject, which lie within `bounds`, might lie to the literal. */
static unsigned orderings(const struct evidence *known, const struct span *bounds,
                          const struct value *literal)
{
    const struct term *term = known->term;
    const struct spec *spec = known->from->spec;
    unsigned possible = orderings_in_span(&term->type, bounds, literal);
    struct span span;
    for (size_t i = 0; spec && i < spec->field_count; i++) {
        if (!find_partition_span(known, i, &span))
            continue;
        struct transform transform = spec->fields[i].transform;
        if (term_is_of_column(term))
            possible &= orderings_by_partition(transform, &term->type, &span, literal);
        else if (transform_equal(transform, term->transform))
            possible &= orderings_in_span(&term->type, &span, literal);
    }
    const struct column_facts *facts = known->facts;
    bool asks_for_equal = term->kind == TERM_IN || term->accepted == ORDER_EQUAL;
    if (possible & ORDER_EQUAL && possible != ORDER_EQUAL && asks_for_equal && facts &&
        facts->may_hold && term_is_of_column(term) && !facts->may_hold(facts->context, literal))
        possible &= ~(unsigned)ORDER_EQUAL;
    return possible;
}

static unsigned truths_of_list(const struct evidence *known, const struct span *bounds)
{
    const struct term *term = known->term;
    size_t first = bounds->lower.is_null ? 0 : term_rank(term, &bounds->lower, false);
    size_t end = bounds->upper.is_null || bounds->may_have_nans
                     ? term->literal_count
                     : term_rank(term, &bounds->upper, true);
    for (size_t i = first; i < end; i++) {
        unsigned possible = orderings(known, bounds, &term->literals[i]);
        if (possible & ORDER_EQUAL)
            return MAY_BE(TRUTH_TRUE) | (possible == ORDER_EQUAL ? 0 : MAY_BE(term->unlisted));
    }
    return MAY_BE(term->unlisted);
}

static unsigned truths_by_order(const struct evidence *known)
{
    const struct term *term = known->term;
    const struct span bounds = subject_span(known);
    if (term->kind == TERM_IN)
        return truths_of_list(known, &bounds);
    unsigned possible = orderings(known, &bounds, term->literals);
    if (term->kind == TERM_COMPARE)
        return (possible & term->accepted ? MAY_BE(TRUTH_TRUE) : 0) |
               (possible & ~term->accepted ? MAY_BE(TRUTH_FALSE) : 0);
    unsigned past = orderings(known, &bounds, &term->literals[1]);
    bool all_have_prefix = !(possible & ORDER_LESS) && past == ORDER_LESS;
    return (possible != ORDER_LESS && past & ORDER_LESS ? MAY_BE(TRUTH_TRUE) : 0) |
           (all_have_prefix && term->pattern->is_prefix ? 0 : MAY_BE(TRUTH_FALSE));
}

static unsigned truths_of_values(const struct evidence *known)
{
    if (known->term->kind == TERM_IS_NULL)
        return MAY_BE(TRUTH_FALSE);
    unsigned truths = truths_by_order(known);
    const struct column_facts *facts = known->facts;
    bool is_open = truths & (truths - 1);
    const struct column *values =
        is_open && facts && facts->list_values ? facts->list_values(facts->context) : NULL;
    if (!values)
        return truths;
    AUTO(free) uint8_t *each = mem_alloc(values->length);
    term_test_column(known->term, values, each);
    truths = 0;
    for (size_t i = 0; i < values->length; i++)
        truths |= MAY_BE(each[i]);
    return truths;
}

static void gather_claims(struct evidence *known)
{
    const struct term *term = known->term;
    const struct statistics *from = known->from;
    if (from->file) {
        column_claims_read(&known->claims, from->file, from->spec, term->field_id,
                           &term->column_type, term->is_top_level);
        return;
    }
    known->facts = zone_find(from->zone, term->field_id, &term->column_type);
    column_claims_of_facts(&known->claims, known->facts, &term->column_type);
    for (size_t i = 0; from->spec && i < from->spec->field_count; i++)
        if (partition_field_tells_about(&from->spec->fields[i], term->field_id, &term->column_type))
            known->claims.may_have_nulls &= from->zone->partition[i].may_have_nulls;
}

static unsigned truths_of_column(const struct term *term, const struct statistics *from)
{
    struct evidence known = {.term = term, .from = from};
    gather_claims(&known);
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

static unsigned possible_truths(const struct term *term, const struct statistics *from)
{
    if (term->kind == TERM_CONSTANT)
        return MAY_BE(term->constant);
    if (!term->children)
        return truths_of_column(term, from);
    unsigned truths = possible_truths(term->children, from);
    if (term->kind == TERM_NOT)
        return (truths & MAY_BE(TRUTH_UNKNOWN)) |
               (truths & MAY_BE(TRUTH_TRUE) ? MAY_BE(TRUTH_FALSE) : 0) |
               (truths & MAY_BE(TRUTH_FALSE) ? MAY_BE(TRUTH_TRUE) : 0);
    unsigned settled = MAY_BE(term->kind == TERM_AND ? TRUTH_FALSE : TRUTH_TRUE);
    for (const struct term *child = term->children->next; child && truths != settled;
         child = child->next)
        truths = combine(term->kind, truths, possible_truths(child, from));
    return truths;
}

enum file_match predicate_test_file(const struct predicate *predicate, const struct data_file *file,
                                    const struct spec *spec)
{
    unsigned truths =
        possible_truths(predicate->root, &(struct statistics){.file = file, .spec = spec});
    if (truths == MAY_BE(TRUTH_TRUE))
        return MATCHES_ALL;
    return truths & MAY_BE(TRUTH_TRUE) ? MATCHES_MAYBE : MATCHES_NONE;
}

bool predicate_may_match(const struct predicate *predicate, const struct zone *zone)
{
    const struct statistics from = {.zone = zone, .spec = zone->spec};
    return possible_truths(predicate->root, &from) & MAY_BE(TRUTH_TRUE);
}

static bool list_may_match(const struct value_list *list, const struct statistics *from)
{
    if (!list->count)
        return false;
    struct term term = {.kind = TERM_IN,
                        .field_id = list->field->id,
                        .column_type = list->field->type,
                        .type = list->field->type,
                        .literals = (struct value *)list->values,
                        .literal_count = list->count};
    if (!list->ends_only)
        return truths_of_column(&term, from) & MAY_BE(TRUTH_TRUE);
    term.kind = TERM_COMPARE;
    term.literal_count = 1;
    term.accepted = ORDER_GREATER | ORDER_EQUAL;
    if (!(truths_of_column(&term, from) & MAY_BE(TRUTH_TRUE)))
        return false;
    term.literals += list->count - 1;
    term.accepted = ORDER_LESS | ORDER_EQUAL;
    return truths_of_column(&term, from) & MAY_BE(TRUTH_TRUE);
}

bool value_list_may_be_in_file(const struct value_list *list, const struct data_file *file,
                               const struct spec *spec)
{
    return list_may_match(list, &(struct statistics){.file = file, .spec = spec});
}

bool value_list_may_be_in_zone(const struct value_list *list, const struct zone *zone)
{
    return list_may_match(list, &(struct statistics){.zone = zone, .spec = zone->spec});
}
