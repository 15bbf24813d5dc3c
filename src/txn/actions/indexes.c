/* add-index and drop-index. bergfs only keeps the definitions, for engines to build. */
#include "model/extensions.h"
#include "txn/actions/actions.h"

static struct json *present_indexes(const struct draft *draft)
{
    struct json *indexes = indexes_of_version(draft_view(draft), draft->indexes_version);
    return indexes ? indexes : json_new_array();
}

static void add_version(struct draft *draft, const struct json *indexes)
{
    /* A version that this transaction made is not named by any snapshot yet. */
    const struct edit *before = draft->attempt->edit;
    const struct metadata *settled = before ? edit_view(before) : draft->attempt->head->metadata;
    draft->indexes_version = (settled ? indexes_last_version(settled) : 0) + 1;
    AUTO(free) char *key = mem_printf(PROPERTY_INDEXES_PREFIX "%d", draft->indexes_version);
    AUTO(free) char *text = json_to_text(indexes);
    edit_set_property(draft_edit(draft), key, text);
    draft->reshaped = true;
}

static bool is_named(const struct json *index, const char *name)
{
    return text_equal(json_string(json_get(index, "name")), name);
}

int action_add_index(struct draft *draft, struct step *step, struct error *err)
{
    const struct schema *schema = draft_view(draft)->schema;
    const char *name = argument_string(step, "name");
    if (check_name(name, err) < 0)
        return -1;
    AUTO(json_free) struct json *indexes = present_indexes(draft);
    JSON_EACH (index, indexes)
        if (is_named(index, name))
            return error_set(err, EEXIST, "there is already an index '%s'", name);
    const struct field *field =
        schema_find_name(schema, argument_string(step, "column"), NULL, err);
    if (!field)
        return -1;
    AUTO(free) char *column = schema_name_of(schema, field->id);
    struct json *index = json_push(indexes, json_new_object());
    json_set_string(index, "name", name);
    json_set_string(index, "column", column);
    json_set_int(index, "column-id", field->id);
    if (argument(step, "type"))
        json_set(index, "type", json_copy(argument(step, "type")));
    if (argument(step, "params"))
        json_set(index, "params", json_copy(argument(step, "params")));
    add_version(draft, indexes);
    return 0;
}

int action_drop_index(struct draft *draft, struct step *step, struct error *err)
{
    const char *name = argument_string(step, "name");
    AUTO(json_free) struct json *indexes = present_indexes(draft);
    AUTO(json_free) struct json *others = json_new_array();
    JSON_EACH (index, indexes)
        if (!is_named(index, name))
            json_push(others, json_copy(index));
    if (json_count(others) == json_count(indexes))
        return error_set(err, ENOENT, "there is no index '%.200s'", name);
    add_version(draft, others);
    return 0;
}

void indexes_follow_names(struct draft *draft)
{
    AUTO(json_free) struct json *indexes = present_indexes(draft);
    AUTO(json_free) struct json *renamed = json_new_array();
    JSON_EACH (index, indexes) {
        struct json *copy = json_push(renamed, json_copy(index));
        int32_t id;
        AUTO(free)
        char *column = json_int32(json_get(index, "column-id"), &id)
                           ? schema_name_of(draft_view(draft)->schema, id)
                           : NULL;
        if (column)
            json_set_string(copy, "column", column);
    }
    if (!json_equal(indexes, renamed))
        add_version(draft, renamed);
}
