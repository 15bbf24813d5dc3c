/*
 * rollback. The new snapshot's parent is its target, not the head that it replaces: Java's expiry
 * deletes what an ancestor removed, even where a later snapshot has brought it back.
 */
#include "base/moment.h"
#include "txn/actions/actions.h"
#include "txn/draft/evolution.h"

/* The snapshot log is main's, so another branch goes by the heads that it has had. */
static const struct snapshot *head_at(const struct draft *draft, int64_t time_ms)
{
    const struct metadata *view = draft_view(draft);
    if (text_equal(draft->branch, MAIN_BRANCH))
        return metadata_snapshot_at(view, time_ms);
    const struct snapshot *snapshot = draft->head;
    for (size_t left = view->snapshots.count; snapshot && left; left--) {
        if (snapshot->timestamp_ms <= time_ms)
            return snapshot;
        snapshot = metadata_snapshot(view, snapshot->replaced_id);
    }
    return NULL;
}

static const struct snapshot *find_by_time(const struct draft *draft, int64_t time_ms,
                                           struct error *err)
{
    if (metadata_check_clock(draft_view(draft), err) < 0)
        return NULL;
    bool future = time_ms > clock_now_ms();
    const struct snapshot *snapshot = future ? NULL : head_at(draft, time_ms);
    if (!snapshot) {
        SCOPED(buffer_free) struct buffer time = {0};
        time_format(&time, time_ms);
        error_fill(err, future ? EINVAL : ENOENT,
                   future ? "%s is in the future" : "there is no snapshot at or before %s",
                   buffer_text(&time));
    }
    return snapshot;
}

static const struct snapshot *find_target(const struct draft *draft, const struct step *step,
                                          struct error *err)
{
    const char *text = scalar_text(argument(step, "snapshot"));
    int64_t time_ms = 0;
    if (!text == !argument(step, "timestamp")) {
        error_fill(err, EINVAL, "give either \"snapshot\" or \"timestamp\"");
        return NULL;
    }
    if (!text)
        return argument_time(draft->intent, step, "timestamp", &time_ms, err) < 0
                   ? NULL
                   : find_by_time(draft, time_ms, err);
    /* A bare integer is only ever an id, and a ref comes before a time. */
    bool is_time = text[strspn(text, "-0123456789")] || (*text && strchr(text + 1, '-'));
    if (is_time && !metadata_find_ref(draft_view(draft), text) &&
        time_parse(slice_of(text), draft->intent->began_ms, &time_ms, err) == 0)
        return find_by_time(draft, time_ms, err);
    return argument_snapshot(draft, step, "snapshot", err);
}

/* What a branch has of the present schema must survive; what main dropped earlier is gone anyway.
 */
static const struct field *find_loss(const struct type *used, const struct type *present,
                                     const struct type *restored)
{
    for (size_t i = 0; i < used->field_count; i++) {
        const struct field *field = &used->fields[i];
        int before = type_index_of_id(present, field->id);
        int after = type_index_of_id(restored, field->id);
        if (before < 0)
            continue;
        if (after < 0)
            return field;
        const struct field *now = &restored->fields[after];
        if ((now->required && !field->required && !present->fields[before].required) ||
            (!type_is_nested(&field->type) && !type_promotes_to(&field->type, &now->type)))
            return field;
        const struct field *inner =
            find_loss(&field->type, &present->fields[before].type, &now->type);
        if (inner)
            return inner;
    }
    return NULL;
}

static int check_other_branches(const struct metadata *view, const struct schema *schema,
                                struct error *err)
{
    for (size_t i = 0; schema != view->schema && i < view->named_refs.count; i++) {
        const struct ref *ref = &view->named_refs.items[i];
        const struct snapshot *head = metadata_snapshot(view, ref->snapshot);
        if (ref->type != REF_BRANCH || !head || text_equal(ref->name, MAIN_BRANCH))
            continue;
        const struct field *lost =
            find_loss(&metadata_schema_of(view, head)->root, &view->schema->root, &schema->root);
        if (lost)
            return error_set(err, EINVAL,
                             "it would drop or narrow column '%s', which branch '%s' has",
                             lost->name, ref->name);
    }
    return 0;
}

/* Another engine's snapshot names no spec: take that of its newest data, if it has any. */
static const struct spec *find_spec(struct draft *draft, const struct snapshot *target,
                                    struct error *err)
{
    const struct plan *plan = draft_plan(draft, WITHOUT_METRICS, err);
    if (!plan)
        return NULL;
    const struct metadata *view = draft_view(draft);
    int64_t id = view->spec->id;
    if (!snapshot_summary_int(target, SUMMARY_SPEC_ID, &id) && plan->data.count)
        id = plan->data.items[plan->data.count - 1]->spec_id;
    const struct spec *spec = id >= 0 && id <= INT32_MAX ? metadata_spec(view, (int32_t)id) : NULL;
    return spec ? spec : view->spec;
}

/* The schema actions refuse this; a rollback is a way out of trouble, so it only warns. */
static void warn_of_orphaned_specs(struct draft *draft, const struct schema *schema)
{
    const struct metadata *view = draft_view(draft);
    for (size_t i = 0; schema != view->schema && i < view->specs.count; i++) {
        const struct spec *spec = view->specs.items[i];
        for (size_t j = 0; j < spec->field_count; j++) {
            bool has_source = schema_find_id(schema, spec->fields[j].source_id);
            if (has_source && !partition_name_clashes(&spec->fields[j], schema))
                continue;
            AUTO(free)
            char *warning = mem_printf(
                "spec %d %s, which Iceberg's Java library 1.4 cannot cope with", spec->id,
                has_source ? "has a field with the name of a column"
                           : "names a column that the schema no longer has");
            json_set_string(draft->details, "warning", warning);
        }
    }
}

int action_rollback(struct draft *draft, struct step *step, struct error *err)
{
    const struct snapshot *target = find_target(draft, step, err);
    if (!target)
        return -1;
    draft_start_from(draft, target);
    draft->rolled_back = true;
    if (!text_equal(draft->branch, MAIN_BRANCH))
        return 0;
    const struct schema *schema = metadata_schema_of(draft_view(draft), target);
    const struct spec *spec = find_spec(draft, target, err);
    if (!spec || check_other_branches(draft_view(draft), schema, err) < 0)
        return -1;
    warn_of_orphaned_specs(draft, schema);
    return draft_set_shape(draft, schema, spec, err);
}
