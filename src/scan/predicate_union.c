/* The `or` of many conditions, in which a row is searched for and not tried against each. */
#include "scan/predicate_tree.h"

/* Fewer are quicker to try one by one, a column at a time. */
#define FEWEST_RANGES 8

static int compare_literals(const void *a, const void *b, void *type)
{
    return value_compare(type, a, b);
}

void term_sort_literals(struct term *term)
{
    qsort_r(term->literals, term->literal_count, sizeof(struct value), compare_literals,
            &term->type);
}

static bool lists_values(const struct term *term)
{
    bool is_equality = term->kind == TERM_COMPARE && term->accepted == ORDER_EQUAL;
    return (is_equality || term->kind == TERM_IN) && term_is_of_column(term);
}

/* Makes one `in` of those that follow `list` and list values of its column. */
static void gather_values(struct term *list, struct arena *arena)
{
    SCOPED(buffer_free) struct buffer values = {0};
    buffer_add(&values, list->literals, list->literal_count * sizeof(struct value));
    for (struct term *before = list, *term; (term = before->next);) {
        if (!lists_values(term) || term->field_id != list->field_id) {
            before = term;
            continue;
        }
        buffer_add(&values, term->literals, term->literal_count * sizeof(struct value));
        list->unlisted = MAX(list->unlisted, term->unlisted);
        before->next = term->next;
    }
    if (values.size == list->literal_count * sizeof(struct value) && list->unlisted == TRUTH_FALSE)
        return;
    list->kind = TERM_IN;
    list->literal_count = values.size / sizeof(struct value);
    list->literals = ARENA_NEW(arena, struct value, list->literal_count);
    memcpy(list->literals, buffer_text(&values), values.size);
    term_sort_literals(list);
}

static bool is_bound(const struct term *term)
{
    return term->kind == TERM_COMPARE && term->accepted != (ORDER_LESS | ORDER_GREATER) &&
           term_is_of_column(term);
}

/* One bound, or two on the same column. */
static bool is_range(const struct term *term)
{
    if (term->kind != TERM_AND)
        return is_bound(term);
    const struct term *first = term->children, *second = first->next;
    return !second->next && is_bound(first) && is_bound(second) &&
           first->field_id == second->field_id;
}

struct range {
    const struct term *bounds[2];
};

static struct range range_of(const struct term *term)
{
    return term->kind == TERM_AND ? (struct range){{term->children, term->children->next}}
                                  : (struct range){{term, term}};
}

static void mark_covered_places(struct term *ranges, struct arena *arena)
{
    size_t places = 2 * ranges->literal_count + 1;
    AUTO(free) size_t *ends = mem_zalloc(places + 1, sizeof(*ends)); /* by where a range starts */
    for (const struct term *term = ranges->children; term; term = term->next) {
        struct range range = range_of(term);
        size_t start = 0, end = places;
        for (size_t i = 0; i < COUNT_OF(range.bounds); i++) {
            unsigned accepted = range.bounds[i]->accepted;
            size_t place = term_place(ranges, range.bounds[i]->literals);
            if (!(accepted & ORDER_LESS))
                start = MAX(start, place + !(accepted & ORDER_EQUAL));
            if (!(accepted & ORDER_GREATER))
                end = MIN(end, place + !!(accepted & ORDER_EQUAL));
        }
        ends[start] = MAX(ends[start], end);
    }
    bool *covered = ARENA_NEW(arena, bool, places);
    for (size_t place = 0, end = 0; place < places; place++) {
        end = MAX(end, ends[place]);
        covered[place] = place < end;
    }
    ranges->covered = covered;
}

/* Puts one `or` in place of the ranges from `*link` on that have the column of the first. */
static void gather_ranges(struct term **link, struct arena *arena)
{
    struct term *ranges = ARENA_NEW(arena, struct term, 1), **last = &ranges->children;
    *ranges = *range_of(*link).bounds[0];
    ranges->kind = TERM_OR;
    size_t count = 0;
    for (struct term **at = link, *term; (term = *at);) {
        if (!is_range(term) || range_of(term).bounds[0]->field_id != ranges->field_id) {
            at = &term->next;
            continue;
        }
        *at = TAKE(term->next);
        *last = term;
        last = &term->next;
        count++;
    }
    ranges->next = *link;
    *link = ranges;
    ranges->literal_count = 0;
    if (count < FEWEST_RANGES)
        return;
    ranges->literals = ARENA_NEW(arena, struct value, 2 * count);
    for (const struct term *term = ranges->children; term; term = term->next) {
        struct range range = range_of(term);
        for (size_t i = 0; i < COUNT_OF(range.bounds); i++)
            ranges->literals[ranges->literal_count++] = *range.bounds[i]->literals;
    }
    term_sort_literals(ranges);
    mark_covered_places(ranges, arena);
}

struct term *terms_unite(struct term *first, struct arena *arena)
{
    struct term *all = ARENA_NEW(arena, struct term, 1);
    *all = (struct term){.kind = TERM_OR, .children = first};
    for (struct term **link = &all->children; *link; link = &(*link)->next)
        if (lists_values(*link))
            gather_values(*link, arena);
    for (struct term **link = &all->children; *link; link = &(*link)->next)
        if (is_range(*link))
            gather_ranges(link, arena);
    return all;
}
