/* Edits, as new versions and as REST requests. */
#include "base/clock.h"
#include "tests/unit/support/edits.h"

#define ID_AS(type) "{'id':1,'name':'id','required':false,'type':'" type "'}"
#define NOTE "{'id':2,'name':'note','required':false,'type':'string'}"
#define BY_ID "{'source-id':1,'field-id':1000,'name':'id','transform':'identity'}"

/* Through its text, as the next reader sees it. */
static const struct metadata *finish_and_reread(const struct edit *edit, const char *base_file,
                                                struct strings *dropped)
{
    AUTO(metadata_unref) const struct metadata *next = edit_finish(edit, base_file, dropped);
    struct buffer text = {0};
    metadata_write(&text, next);
    struct error err;
    const struct metadata *read = metadata_parse(&text, &err);
    assert_ok(read, err);
    return read;
}

/* Snapshots 1 to 3 on main, a tag `v1` on 1, and a branch `audit` on 3. */
static const struct metadata *three_snapshots(void)
{
    AUTO(edit_free) struct edit *edit = edit_of_new_table("u", "/t");
    for (int id = 1; id <= 3; id++)
        edit_append(edit, id, id > 1 ? id - 1 : NO_SNAPSHOT, 100 * id);
    struct error err;
    assert_ok(
        edit_set_ref(edit, &(struct ref){.name = "v1", .type = REF_TAG, .snapshot = 1}, &err) == 0,
        err);
    assert_ok(edit_set_ref(edit, &(struct ref){.name = "audit", .snapshot = 3}, &err) == 0, err);
    edit_set_property(edit, "owner", "ann");
    return finish_and_reread(edit, NULL, NULL);
}

/* Each item as its first value, and its second if that is a string or a number. */
static void assert_outline(const struct json *request, const char *key, const char *expected)
{
    SCOPED(buffer_free) struct buffer outline = {0};
    JSON_EACH (item, json_get(request, key)) {
        buffer_add_text(&outline, outline.size ? " " : "");
        const struct json *second = json_next(json_first(item));
        const char *detail = json_string(second) ? json_string(second) : json_number_text(second);
        buffer_printf(&outline, "%s%s%s", json_string(json_first(item)), detail ? ":" : "",
                      detail ? detail : "");
    }
    assert_string_equal(buffer_text(&outline), expected);
}

static void assert_request(const struct edit *edit, const char *requirements, const char *updates)
{
    AUTO(json_free) struct json *request = edit_to_request(edit, edit_base(edit));
    assert_outline(request, "requirements", requirements);
    assert_outline(request, "updates", updates);
}

static void a_copy_is_independent_and_outlives_its_source(void **state)
{
    (void)state;
    const struct metadata *base = three_snapshots();
    struct edit *edit = edit_begin(base);
    metadata_unref(base);
    edit_set_property(edit, "owner", "ann");
    assert_true(edit_is_empty(edit));
    edit_append(edit, 9, 3, 400);
    edit_set_schema_text(edit, ID_AS("int") "," NOTE);

    AUTO(edit_free) struct edit *copy = edit_copy(edit);
    edit_append(edit, 5, 9, 500);
    edit_remove_property(edit, "owner");
    assert_int_equal(metadata_snapshot(edit_view(edit), 5)->parent_id, 9);
    edit_free(edit);

    assert_false(edit_is_empty(copy));
    AUTO(metadata_unref) const struct metadata *next = finish_and_reread(copy, "f", NULL);
    assert_int_equal(next->current->id, 9);
    assert_null(metadata_snapshot(next, 5));
    assert_int_equal(next->last_column_id, 2);
    assert_string_equal(metadata_property(next, "owner"), "ann");
}

static void identical_schemas_and_specs_keep_their_ids(void **state)
{
    (void)state;
    AUTO(metadata_unref) const struct metadata *base = three_snapshots();
    AUTO(edit_free) struct edit *edit = edit_begin(base);
    const struct metadata *view = edit_view(edit);
    edit_set_spec_text(edit, BY_ID);
    edit_set_schema_text(edit, ID_AS("long") "," NOTE);
    assert_int_equal(view->schema->id, 1);
    assert_int_equal(view->spec->id, 1);
    assert_int_equal(view->spec->fields[0].result_type.kind, TYPE_LONG);

    edit_set_schema_text(edit, ID_AS("int"));
    edit_set_spec_text(edit, "");
    AUTO(metadata_unref) const struct metadata *next = finish_and_reread(edit, "f", NULL);
    assert_int_equal(next->schema->id, 0);
    assert_int_equal(next->spec->id, 0);
    assert_int_equal(next->schemas.count, 2);
    assert_int_equal(next->last_column_id, 2);
    assert_int_equal(next->last_partition_id, 1000);
    assert_string_equal(metadata_find_field(next, 2)->name, "note");
}

static void times_never_go_back(void **state)
{
    (void)state;
    int64_t ahead_ms = clock_now_ms() + (int64_t)3600 * 1000;
    AUTO(edit_free) struct edit *fast = edit_of_new_table("u", "/t");
    edit_append(fast, 1, NO_SNAPSHOT, ahead_ms);
    AUTO(metadata_unref) const struct metadata *base = finish_and_reread(fast, NULL, NULL);
    AUTO(edit_free) struct edit *slow = edit_begin(base);
    edit_append(slow, 2, 1, 5);
    edit_append(slow, 3, 2, 4);
    AUTO(metadata_unref) const struct metadata *next = finish_and_reread(slow, "f", NULL);
    assert_int_equal(next->snapshot_log.count, 3);
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(next->snapshot_log.items[i].timestamp_ms, ahead_ms);
    assert_int_equal(next->last_updated_ms, ahead_ms);
    assert_int_equal(next->metadata_log.items[0].timestamp_ms, ahead_ms);
}

static void the_metadata_log_is_bounded(void **state)
{
    (void)state;
    AUTO(metadata_unref) const struct metadata *metadata = three_snapshots();
    SCOPED(strings_free) struct strings dropped = {0};
    for (char file[] = "a"; file[0] <= 'e'; file[0]++) {
        AUTO(edit_free) struct edit *edit = edit_begin(metadata);
        edit_set_property(edit, PROPERTY_PREVIOUS_VERSIONS, file[0] < 'e' ? "3" : "0");
        metadata_unref(metadata);
        metadata = edit_finish(edit, file, &dropped);
    }
    AUTO(free) char *names = strings_join(&dropped, "");
    assert_string_equal(names, "abcd");
    assert_int_equal(metadata->metadata_log.count, 1);
    assert_string_equal(metadata->metadata_log.items[0].file, "e");
}

static void a_refused_change_changes_nothing(void **state)
{
    (void)state;
    AUTO(metadata_unref) const struct metadata *base = three_snapshots();
    AUTO(edit_free) struct edit *edit = edit_begin(base);
    struct error err;
    assert_error(edit_add_snapshot(edit, base->current, &err) < 0, err, EEXIST, "snapshot 3");
    assert_error(edit_set_ref(edit, &(struct ref){.name = "x", .snapshot = 4}, &err) < 0, err,
                 ENOENT, "snapshot 4");
    assert_error(edit_remove_ref(edit, MAIN_BRANCH, &err) < 0, err, EINVAL, "main");
    assert_error(edit_remove_snapshots(edit, (snapshot_id[]){2, 1}, 2, &err) < 0, err, EBUSY, "v1");
    assert_error(edit_remove_snapshots(edit, (snapshot_id[]){2, 7}, 2, &err) < 0, err, ENOENT, "7");
    assert_true(edit_is_empty(edit));
    assert_int_equal(edit_view(edit)->snapshots.count, 3);
}

static void expiry_trims_the_log_and_the_statistics(void **state)
{
    (void)state;
    AUTO(metadata_unref) const struct metadata *base = three_snapshots();
    json_set((struct json *)base->other, "statistics",
             quoted_json("[{'snapshot-id':2},{'snapshot-id':3}]"));
    AUTO(edit_free) struct edit *edit = edit_begin(base);
    struct error err;
    assert_ok(edit_remove_snapshots(edit, (snapshot_id[]){2}, 1, &err) == 0, err);
    AUTO(metadata_unref) const struct metadata *next = finish_and_reread(edit, "f", NULL);
    assert_non_null(metadata_snapshot(next, 1));
    assert_null(metadata_snapshot_at(next, 250)); /* it was 2 then, not 1 */
    assert_int_equal(metadata_snapshot_at(next, 300)->id, 3);
    assert_int_equal(json_count(json_get(next->other, "statistics")), 1);
    assert_int_equal(json_count(json_get(base->other, "statistics")), 2);
    assert_request(edit,
                   "assert-table-uuid:u assert-ref-snapshot-id:audit assert-ref-snapshot-id:main "
                   "assert-ref-snapshot-id:v1",
                   "remove-snapshots");
}

#define SNAPSHOT_REQUIREMENTS                                                                      \
    "assert-table-uuid:u assert-current-schema-id:0 assert-default-spec-id:0 "                     \
    "assert-ref-snapshot-id:audit assert-ref-snapshot-id:main"

static void requests_assert_what_they_depend_on(void **state)
{
    (void)state;
    AUTO(metadata_unref) const struct metadata *base = three_snapshots();
    AUTO(edit_free) struct edit *plain = edit_begin(base);
    edit_remove_property(plain, "owner");
    assert_request(plain, "assert-table-uuid:u", "remove-properties");
    edit_set_property(plain, "bergfs.journal.x", "5");
    assert_request(plain,
                   "assert-table-uuid:u assert-ref-snapshot-id:audit assert-ref-snapshot-id:main",
                   "set-properties remove-properties");

    AUTO(edit_free) struct edit *shared = edit_begin(base);
    edit_append(shared, 4, 3, 400);
    edit_append(shared, 5, 4, 500);
    assert_request(shared, SNAPSHOT_REQUIREMENTS,
                   "add-snapshot add-snapshot set-snapshot-ref:main");

    AUTO(edit_free) struct edit *rollback = edit_begin(base);
    edit_append(rollback, 4, 2, 400);
    assert_request(rollback, SNAPSHOT_REQUIREMENTS,
                   "set-snapshot-ref:bergfs-probe remove-snapshot-ref:bergfs-probe add-snapshot "
                   "set-snapshot-ref:main");

    AUTO(edit_free) struct edit *evolve = edit_begin(base);
    edit_set_schema_text(evolve, ID_AS("long"));
    edit_set_spec_text(evolve, BY_ID);
    assert_request(evolve,
                   "assert-table-uuid:u assert-last-assigned-field-id:1 assert-current-schema-id:0 "
                   "assert-last-assigned-partition-id:999 assert-default-spec-id:0 "
                   "assert-ref-snapshot-id:audit assert-ref-snapshot-id:main",
                   "add-schema set-current-schema:-1 add-spec set-default-spec:-1");

    AUTO(edit_free) struct edit *create = edit_of_new_table("u", "/t");
    assert_request(
        create, "assert-create",
        "assign-uuid:u upgrade-format-version:2 add-schema set-current-schema:-1 add-spec "
        "set-default-spec:-1 add-sort-order set-default-sort-order:-1 set-location:/t");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_independent_and_outlives_its_source),
        cmocka_unit_test(identical_schemas_and_specs_keep_their_ids),
        cmocka_unit_test(times_never_go_back),
        cmocka_unit_test(the_metadata_log_is_bounded),
        cmocka_unit_test(a_refused_change_changes_nothing),
        cmocka_unit_test(expiry_trims_the_log_and_the_statistics),
        cmocka_unit_test(requests_assert_what_they_depend_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
