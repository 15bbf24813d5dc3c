#include "txn/actions/evolve.h"

#include "txn/draft/evolution.h"
#include "txn/draft/reading.h"
#include "write/schema_growth.h"

struct evolver {
    struct evolve *evolve;
    struct draft *draft;
};

void evolve_free(struct evolve *evolve)
{
    input_survey_free(&evolve->survey);
    column_rewrite_free(&evolve->rewrite);
}

/* A table with no rows has the types that its maker meant. */
static int is_unused(void *context, const struct field *field, struct error *err)
{
    struct evolver *evolver = context;
    struct draft *draft = evolver->draft;
    if (!text_equal(draft->branch, MAIN_BRANCH) || draft_depends_on_field(draft, field->id))
        return 0;
    const struct plan *plan = draft_plan(draft, WITH_METRICS, err);
    if (!plan || (!plan->data.count && !draft->added.count))
        return plan ? 0 : -1;
    const char *branch;
    int is_used = draft_uses_field(&evolver->evolve->rewrite, draft, field->id, err);
    if (!is_used)
        is_used = branches_use_field(&evolver->evolve->rewrite, draft, field->id, &branch, err);
    return is_used < 0 ? -1 : !is_used;
}

static int survey_once(struct evolve *evolve, struct draft *draft, const struct ingest_input *input,
                       const char *left_out, struct error *err)
{
    if (evolve->is_surveyed)
        return 0;
    input_survey_free(&evolve->survey);
    if (draft_may_work(draft, err) < 0 ||
        ingest_survey(&evolve->survey, input, draft_view(draft)->schema, err) < 0)
        return -1;
    struct type *columns = &evolve->survey.columns;
    int index = left_out ? type_match_name(columns, slice_of(left_out), err) : -1;
    if (index >= 0)
        memmove(&columns->fields[index], &columns->fields[index + 1],
                (--columns->field_count - (size_t)index) * sizeof *columns->fields);
    evolve->is_surveyed = true;
    return 0;
}

int draft_evolve(struct evolve *evolve, struct draft *draft, const struct ingest_input *input,
                 const char *left_out, struct error *err)
{
    if (survey_once(evolve, draft, input, left_out, err) < 0)
        return -1;
    const struct metadata *view = draft_view(draft);
    struct evolver evolver = {evolve, draft};
    SCOPED(growth_free)
    struct growth growth = {
        .is_unused = is_unused, .context = &evolver, .last_id = view->last_column_id};
    AUTO(schema_unref)
    struct schema *grown = schema_grow(view->schema, &evolve->survey, &growth, err);
    if (!grown)
        return -1;
    if (schema_same(grown, draft_view(draft)->schema))
        return 0;
    if (!text_equal(draft->branch, MAIN_BRANCH))
        return error_set(err, EINVAL,
                         "the rows need another schema, and evolve changes that only on main");
    reading_add_to_details(&draft->details, &evolve->survey.report);
    return draft_rewrite_columns(&evolve->rewrite, draft, grown, growth.rewritten_ids.items,
                                 growth.rewritten_ids.count, err) < 0
               ? -1
               : 1;
}
