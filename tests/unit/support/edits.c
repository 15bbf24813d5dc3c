#include "tests/unit/support/edits.h"

#include "base/digest.h"

struct json *quoted_json(const char *text)
{
    AUTO(free) char *copy = mem_strdup(text);
    for (char *at = copy; (at = strchr(at, '\''));)
        *at = '"';
    struct error err;
    struct json *json = json_parse(slice_of(copy), &err);
    assert_ok(json, err);
    return json;
}

void edit_set_schema_text(struct edit *edit, const char *fields)
{
    struct error err;
    AUTO(free) char *text = mem_printf("{'type':'struct','fields':[%s]}", fields);
    AUTO(json_free) struct json *json = quoted_json(text);
    AUTO(schema_unref) struct schema *schema = schema_from_json(json, &err);
    assert_ok(schema && edit_set_schema(edit, schema, &err) == 0, err);
}

void edit_set_spec_text(struct edit *edit, const char *fields)
{
    struct error err;
    AUTO(free) char *text = mem_printf("[%s]", fields);
    AUTO(json_free) struct json *json = quoted_json(text);
    AUTO(spec_unref) struct spec *spec = spec_from_json(json, &err);
    assert_ok(spec && edit_set_spec(edit, spec, &err) == 0, err);
}

struct edit *edit_of_new_table(const char *uuid, const char *location)
{
    struct edit *edit = edit_begin_create(uuid, location);
    edit_set_schema_text(edit, "{'id':1,'name':'id','required':false,'type':'int'}");
    edit_set_spec_text(edit, "");
    return edit;
}

void edit_append(struct edit *edit, snapshot_id id, snapshot_id parent, int64_t time_ms)
{
    AUTO(json_free) struct json *json = quoted_json("{'summary':{'operation':'append'}}");
    json_set(json, "snapshot-id", snapshot_id_to_json(id));
    if (parent != NO_SNAPSHOT)
        json_set(json, "parent-snapshot-id", snapshot_id_to_json(parent));
    json_set_int(json, "sequence-number", edit_view(edit)->last_sequence_number + 1);
    json_set_int(json, "timestamp-ms", time_ms);
    json_set_string(json, "manifest-list", uuid_random().text);
    struct error err;
    AUTO(snapshot_unref) const struct snapshot *snapshot = snapshot_from_json(json, &err);
    assert_ok(snapshot && edit_add_snapshot(edit, snapshot, &err) == 0, err);
    assert_ok(edit_set_ref(edit, &(struct ref){.name = MAIN_BRANCH, .snapshot = id}, &err) == 0,
              err);
}
