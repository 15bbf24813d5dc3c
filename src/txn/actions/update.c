/* update: the matching rows are removed as by delete, and written again with the new values. */
#include "model/lineage.h"
#include "txn/actions/actions.h"
#include "txn/actions/remade_rows.h"

struct update {
    struct row_removal removal;
    struct remade_rows updated;
};

/* What `set` says: one row, of the fields that it names. */
struct assignment {
    struct schema *fields;
    struct column values;
    struct batch_sink out;
    struct update *update;
    struct draft *draft;
};

static void update_free(void *state)
{
    row_removal_free(&((struct update *)state)->removal);
}

static void assignment_free(struct assignment *assignment)
{
    column_free(&assignment->values);
    schema_unref(assignment->fields);
}

static int add_field(struct schema *fields, const struct schema *schema, const char *name,
                     struct error *err)
{
    const struct field *field = argument_column(schema, name, err);
    if (!field)
        return -1;
    for (size_t i = 0; i < fields->root.field_count; i++) {
        const struct field *other = &fields->root.fields[i];
        if (other->id == field->id || type_find_id(&other->type, field->id) ||
            type_find_id(&field->type, other->id))
            return error_set(err, EINVAL, "'%s' and '%s' overlap", other->name, name);
    }
    struct field *copy = &fields->root.fields[fields->root.field_count++];
    *copy = field_copy(field, &fields->arena);
    copy->name = arena_strdup(&fields->arena, name);
    return 0;
}

static int keep_row(void *values, const struct column *batch, struct error *err)
{
    (void)err;
    column_append_range(values, batch, 0, batch->length);
    return 0;
}

/* The values are read as a row of `append` is, so that they are spelled alike. */
static int read_assignment(struct assignment *assignment, const struct schema *schema,
                           const struct json *set, struct error *err)
{
    if (!json_count(set))
        return error_set(err, EINVAL, "it is empty");
    struct schema *fields = assignment->fields = schema_new(NULL);
    fields->root.fields = ARENA_NEW(&fields->arena, struct field, json_count(set));
    JSON_EACH (member, set)
        if (add_field(fields, schema, json_key(member), err) < 0)
            return -1;
    column_init(&assignment->values, &fields->root);
    AUTO(free) char *text = json_to_text(set);
    AUTO(spool_unref) struct spool *spool = spool_new();
    if (spool_write(spool, 0, slice_of(text), err) < 0)
        return -1;
    SCOPED(read_report_free) struct read_report report = {0};
    return ingest_read(&(struct ingest_input){spool, DOCUMENT_ROWS_NAME, {0}}, fields,
                       (struct batch_sink){keep_row, &assignment->values}, &report, err);
}

static bool holds_one_of(const struct field *field, const struct type *named)
{
    for (size_t i = 0; i < named->field_count; i++)
        if (type_find_id(&field->type, named->fields[i].id))
            return true;
    return false;
}

/* A struct that was null is there once a field of it is set. `zeros` has one for each row. */
static int assign(const struct assignment *assignment, struct column *parent, const uint32_t *zeros,
                  struct error *err)
{
    const struct type *named = &assignment->fields->root;
    parent->nulls.size = 0;
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct field *field = &parent->type->fields[i];
        struct column *column = &parent->children[i];
        int index = type_index_of_id(named, field->id);
        if (index >= 0) {
            column_truncate(column, 0);
            column_append_rows(column, &assignment->values.children[index], zeros, parent->length);
        } else if (field->id == LAST_UPDATED_FIELD) {
            column_truncate(column, 0);
            column_append_nulls(column, parent->length);
        } else if (holds_one_of(field, named)) {
            if (assign(assignment, column, zeros, err) < 0)
                return -1;
        } else if (field->required && column->nulls.size &&
                   memchr(column->nulls.data, 1, column->nulls.size)) {
            return error_set(err, EINVAL, "a row has no value in the required field %s; set it too",
                             field->name);
        }
    }
    return 0;
}

static int change_batch(void *context, const struct column *batch, struct error *err)
{
    const struct assignment *assignment = context;
    AUTO(free) uint32_t *zeros = mem_zalloc(batch->length, sizeof *zeros);
    SCOPED(column_free) struct column changed = {0};
    column_init(&changed, batch->type);
    column_append_range(&changed, batch, 0, batch->length);
    if (assign(assignment, &changed, zeros, err) < 0)
        return -1;
    return assignment->out.take(assignment->out.context, &changed, err);
}

static int make_rows(void *context, const struct old_rows *old, struct batch_sink out,
                     struct error *err)
{
    ((struct assignment *)context)->out = out;
    return old_rows_send(old, (struct batch_sink){change_batch, context}, err);
}

static int add_updated(void *context, const struct marked_file *files, size_t count,
                       struct error *err)
{
    struct assignment *assignment = context;
    return count ? remade_rows_add(&assignment->update->updated, assignment->draft, files, count,
                                   make_rows, assignment, err)
                 : 0;
}

int action_update(struct draft *draft, struct step *step, struct error *err)
{
    struct update *update = step_state(step, sizeof *update, update_free);
    SCOPED(assignment_free) struct assignment assignment = {.update = update, .draft = draft};
    if (read_assignment(&assignment, draft_view(draft)->schema, argument(step, "set"), err) < 0)
        return error_wrap(err, "\"set\"");
    struct removal_filter filter = {
        .mode = UPDATE_MODE, .before_removal = add_updated, .context = &assignment};
    int64_t deleted_before = draft->changed.deleted;
    if (remove_rows_where(&update->removal, draft, filter, err) < 0)
        return -1;
    if (step_only_counts(draft, step))
        draft->changed.added += draft->changed.deleted - deleted_before;
    return 0;
}
