/* set-sort-order, and the terms of `sort-by`: `id`, `day(placed) desc nulls first`. */
#include <ctype.h>

#include "model/value_text.h"
#include "txn/actions/actions.h"
#include "txn/actions/transform_term.h"

/* Takes the word off the end of the text, if it is there after a space. */
static bool take_last_word(struct slice *text, const char *word)
{
    size_t size = strlen(word);
    if (text->size <= size || !isspace((unsigned char)text->data[text->size - size - 1]) ||
        !utf8_equal_ignoring_case(slice_after(*text, text->size - size), slice_of(word)))
        return false;
    *text = slice_trim((struct slice){text->data, text->size - size});
    return true;
}

/* Returns the term without them. As in Spark, nulls count as lowest unless it is said otherwise. */
static struct slice take_directions(struct slice text, struct sort_field *out)
{
    struct slice rest = text = slice_trim(text);
    bool first = take_last_word(&rest, "first");
    bool places_nulls = (first || take_last_word(&rest, "last")) && take_last_word(&rest, "nulls");
    if (places_nulls)
        text = rest;
    out->descending = take_last_word(&text, "desc");
    if (!out->descending)
        take_last_word(&text, "asc");
    out->nulls_first = places_nulls ? first : !out->descending;
    return text;
}

static int add_term(struct sort_order *order, const struct schema *schema, const char *text,
                    struct error *err)
{
    struct sort_field field = {.nulls_first = true};
    bool is_name = schema_find_name(schema, text, NULL, err);
    struct slice bare = is_name ? slice_of(text) : take_directions(slice_of(text), &field);
    AUTO(free) char *copy = mem_strndup(bare.data, bare.size);
    struct transform_term term;
    if (transform_term_parse(schema, copy, &term, err) < 0 ||
        transform_term_check(schema, &term, "sort", err) < 0)
        return -1;
    if (term.source->type.kind >= TYPE_UNKNOWN)
        return error_set(err, EINVAL, "values of type %s have no order",
                         type_text(&term.source->type).text);
    field.source_id = term.source->id;
    field.transform = term.transform;
    for (size_t i = 0; i < order->field_count; i++)
        if (order->fields[i].source_id == field.source_id &&
            transform_equal(order->fields[i].transform, field.transform))
            return error_set(err, EINVAL, "it is given twice");
    order->fields[order->field_count++] = field;
    return 0;
}

int action_set_sort_order(struct draft *draft, struct step *step, struct error *err)
{
    const struct json *terms = argument(step, "sort-by");
    if (json_count(terms) > LIMIT_SORT_FIELDS)
        return error_set(err, EFBIG, "more than the limit of %d sort fields", LIMIT_SORT_FIELDS);
    struct sort_order order = {0};
    JSON_EACH (term, terms)
        if (add_term(&order, draft_view(draft)->schema, json_string(term), err) < 0)
            return error_wrap(err, "sort-by %s", excerpt_of(slice_of(json_string(term))).text);
    const struct metadata *view = draft_view(draft);
    struct sort_order present = metadata_default_sort_order(view);
    if (present.id == metadata_sort_order_id(view) && sort_order_same(&order, &present))
        return 0;
    return edit_set_sort_order(draft_edit(draft), &order, err);
}
