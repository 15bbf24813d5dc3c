/* add-partition and drop-partition. */
#include "model/value_text.h"
#include "txn/actions/actions.h"
#include "txn/actions/row_removal.h"

/* Values for some fields of a spec. */
struct selection {
    const struct spec *spec;
    struct value *values;
    bool *given;
};

static int index_of_name(const struct spec *spec, const char *name)
{
    for (size_t i = 0; i < spec->field_count; i++)
        if (text_equal(spec->fields[i].name, name))
            return (int)i;
    return -1;
}

static int refuse_name(const struct spec *spec, const char *name, struct error *err)
{
    SCOPED(strings_free) struct strings names = {0};
    for (size_t i = 0; i < spec->field_count; i++)
        strings_add(&names, spec->fields[i].name);
    AUTO(free) char *list = strings_join(&names, ", ");
    return error_set(err, EINVAL, "there is no partition field %s; %s%s",
                     excerpt_of(slice_of(name)).text,
                     names.count ? "the spec has " : "the table is not partitioned", list);
}

int partition_from_json(const struct spec *spec, const struct json *object, struct value *values,
                        bool *given, struct arena *arena, struct error *err)
{
    SCOPED(buffer_free) struct buffer scratch = {0};
    for (size_t i = 0; i < spec->field_count; i++)
        values[i] = NULL_VALUE;
    JSON_EACH (member, object) {
        int index = index_of_name(spec, json_key(member));
        if (index < 0)
            return refuse_name(spec, json_key(member), err);
        const struct partition_field *field = &spec->fields[index];
        given[index] = true;
        if (json_kind(member) == JSON_NULL)
            continue;
        if (!scalar_text(member) || field->transform.kind == TRANSFORM_VOID)
            return error_set(err, EINVAL, "partition field '%s' cannot be %s", field->name,
                             json_kind_name(json_kind(member)));
        struct value value;
        if (partition_parse_text(&value, field, slice_of(scalar_text(member)), &scratch, err) < 0)
            return error_wrap(err, "partition field '%s'", field->name);
        if (field->transform.kind == TRANSFORM_BUCKET &&
            (value.integer < 0 || value.integer >= field->transform.width))
            return error_set(err, EINVAL, "partition field '%s' runs from 0 to %d", field->name,
                             field->transform.width - 1);
        values[index] = value_copy(&field->result_type, &value, arena);
    }
    return 0;
}

static int select_partition(struct selection *selection, struct draft *draft,
                            const struct spec *spec, const struct json *object, struct error *err)
{
    *selection = (struct selection){
        .spec = spec,
        .values = ARENA_NEW(&draft->arena, struct value, spec->field_count),
        .given = ARENA_NEW(&draft->arena, bool, spec->field_count),
    };
    if (!json_count(object))
        return error_set(err, EINVAL, "\"partition\" is empty");
    return partition_from_json(spec, object, selection->values, selection->given, &draft->arena,
                               err);
}

static struct json *value_as_declared(const struct selection *selection, size_t index)
{
    if (selection->values[index].is_null)
        return json_new_null();
    SCOPED(buffer_free) struct buffer text = {0};
    partition_write_text(&text, &selection->spec->fields[index], &selection->values[index]);
    return json_new_string(buffer_text(&text));
}

int action_add_partition(struct draft *draft, struct step *step, struct error *err)
{
    const struct spec *spec = draft_view(draft)->spec;
    struct selection selection;
    if (select_partition(&selection, draft, spec, argument(step, "partition"), err) < 0)
        return -1;
    AUTO(json_free) struct json *declared = json_new_object();
    json_set_int(declared, "spec-id", spec->id);
    struct json *values = json_set(declared, "values", json_new_array());
    for (size_t i = 0; i < spec->field_count; i++) {
        if (!selection.given[i] && spec->fields[i].transform.kind != TRANSFORM_VOID)
            return error_set(err, EINVAL, "partition field '%s' is missing", spec->fields[i].name);
        json_push(values, value_as_declared(&selection, i));
    }
    JSON_EACH (other, draft->partitions)
        if (json_equal(other, declared))
            return error_set(err, EEXIST, "that partition has already been added");
    json_push(draft->partitions, TAKE(declared));
    draft->reshaped = true;
    return 0;
}

static bool selects_declared(const struct selection *selection, const struct metadata *view,
                             const struct json *declared)
{
    int32_t spec_id = -1;
    json_int32(json_get(declared, "spec-id"), &spec_id);
    for (size_t i = 0; i < selection->spec->field_count; i++) {
        if (!selection->given[i])
            continue;
        int index = spec_index_of_equal(metadata_spec(view, spec_id), &selection->spec->fields[i]);
        const struct json *value = index < 0 ? NULL : json_first(json_get(declared, "values"));
        while (value && index--)
            value = json_next(value);
        AUTO(json_free) struct json *wanted = value_as_declared(selection, i);
        if (!value || !json_equal(value, wanted))
            return false;
    }
    return true;
}

static bool drop_declared(struct draft *draft, const struct selection *selection)
{
    AUTO(json_free) struct json *old = TAKE(draft->partitions);
    draft->partitions = json_new_array();
    JSON_EACH (declared, old)
        if (!selects_declared(selection, draft_view(draft), declared))
            json_push(draft->partitions, json_copy(declared));
    bool dropped = json_count(old) != json_count(draft->partitions);
    draft->reshaped |= dropped;
    return dropped;
}

static enum file_match test_file(void *context, const struct data_file *file,
                                 const struct spec *spec)
{
    const struct selection *selection = context;
    enum file_match match = MATCHES_ALL;
    for (size_t i = 0; i < selection->spec->field_count; i++) {
        const struct partition_field *field = &selection->spec->fields[i];
        if (!selection->given[i])
            continue;
        int index = spec_index_of_equal(spec, field);
        if (index < 0)
            match = MATCHES_MAYBE;
        else if (value_compare(&field->result_type, &file->partition[index], &selection->values[i]))
            return MATCHES_NONE;
    }
    return match;
}

static void test_rows(void *context, const struct column *batch, bool *matches)
{
    const struct selection *selection = context;
    memset(matches, true, batch->length);
    for (size_t i = 0; i < selection->spec->field_count; i++) {
        const struct partition_field *field = &selection->spec->fields[i];
        const struct column *column =
            selection->given[i] ? column_find_id(batch, field->source_id) : NULL;
        for (size_t row = 0; column && row < batch->length; row++) {
            struct value source = column_get(column, row);
            struct value value = transform_apply(field->transform, column->type, &source);
            matches[row] &= value_compare(&field->result_type, &value, &selection->values[i]) == 0;
        }
    }
}

static bool has_fields(const struct metadata *view, const struct spec *spec,
                       const struct json *object)
{
    JSON_EACH (member, object) {
        int index = index_of_name(spec, json_key(member));
        if (index < 0 || spec->fields[index].transform.kind == TRANSFORM_UNKNOWN ||
            !schema_find_id(view->schema, spec->fields[index].source_id))
            return false;
    }
    return true;
}

/* The present spec if it has the fields, else the newest that does. */
static const struct spec *find_spec(const struct metadata *view, const struct json *object)
{
    if (has_fields(view, view->spec, object))
        return view->spec;
    for (size_t i = view->specs.count; i--;)
        if (has_fields(view, view->specs.items[i], object))
            return view->specs.items[i];
    return NULL;
}

int action_drop_partition(struct draft *draft, struct step *step, struct error *err)
{
    const struct json *object = argument(step, "partition");
    const struct spec *spec = find_spec(draft_view(draft), object);
    struct selection selection;
    if (select_partition(&selection, draft, spec ? spec : draft_view(draft)->spec, object, err) < 0)
        return -1;
    if (!spec)
        return error_set(err, ENOTSUP, "its partition transform is not known");
    int32_t *ids = ARENA_NEW(&draft->arena, int32_t, spec->field_count);
    struct removal_filter filter = {
        .rows = {&selection, ids, 0, .test_file = test_file, .test_rows = test_rows},
        .whole_files_only = true};
    for (size_t i = 0; i < spec->field_count; i++)
        if (selection.given[i])
            ids[filter.rows.field_count++] = spec->fields[i].source_id;
    size_t file_changes = draft->file_changes;
    SCOPED(file_list_free) struct file_list files = {0};
    if (!draft_live_files(draft, WITH_METRICS, &files, err) ||
        row_removal_apply(step_state(step, sizeof(struct row_removal), row_removal_free), draft,
                          &files, &filter, err) < 0)
        return -1;
    if (!drop_declared(draft, &selection) && draft->file_changes == file_changes)
        return error_set(err, ENOENT, "there is no such partition");
    return 0;
}
