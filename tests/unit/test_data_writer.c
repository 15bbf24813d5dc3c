#include "base/file.h"
#include "base/limits.h"
#include "format/parquet/reader.h"
#include "store/open/open.h"
#include "tests/unit/support/batches.h"
#include "tests/unit/support/sandbox.h"
#include "write/data_writer.h"

#define KEY_ID 2

/* A table of ids that rise from 0, the keys that it is partitioned by, and ballast. */
struct fixture {
    struct write_target target;
    struct data_writer *writer;
    struct new_files made;
    int64_t rows;
};

static void fixture_free(struct fixture *fixture)
{
    data_writer_free(fixture->writer);
    new_files_free(&fixture->made);
    spec_unref(fixture->target.spec);
    schema_unref(fixture->target.schema);
    table_io_unref(fixture->target.io);
}

static struct fixture fixture_new(const char *transform, int64_t file_size, struct error *err)
{
    AUTO(store_unref) struct store *store = store_open_local(NULL);
    struct schema *schema = schema_from_outline("id:long! key:long ballast:list<binary>");
    struct spec *spec = spec_new();
    if (transform)
        spec_add_field(spec, KEY_ID, FIRST_PARTITION_FIELD_ID, "p", transform_parse(transform));
    spec_bind(spec, schema);
    struct path_policy policy = {0};
    const char *root = sandbox_path("t");
    struct table_io *io =
        table_io_new(&(struct table_io_options){store, root, root, true, &policy});
    struct fixture fixture = {.target = {io, schema, spec, NULL, file_size}};
    fixture.writer = data_writer_new(&fixture.target, err);
    return fixture;
}

/* Keys go round from `first_key`; a key of 0 is null. */
static void add_rows(struct fixture *fixture, size_t count, int64_t first_key, int64_t key_count,
                     size_t ballast_size)
{
    struct error err;
    AUTO(free) char *ballast = mem_zalloc(ballast_size + 1, 1);
    SCOPED(column_free) struct column batch;
    column_init(&batch, &fixture->target.schema->root);
    for (size_t i = 0; i < count; i++) {
        int64_t id = fixture->rows++, key = first_key + id % key_count;
        column_append_value(&batch.children[0], &(struct value){.integer = id});
        column_append_value(&batch.children[1], &(struct value){.is_null = !key, .integer = key});
        column_append_value(batch.children[2].children,
                            &(struct value){.bytes = {ballast, ballast_size}});
        column_end_nested(&batch.children[2]);
        column_end_nested(&batch);
    }
    assert_ok(data_writer_add(fixture->writer, &batch, &err) == 0, err);
}

static void check_file(const struct fixture *fixture, const struct data_file *entry, bool *seen)
{
    struct error err;
    const struct spec *spec = fixture->target.spec;
    AUTO(object_unref)
    struct object *object = table_io_open(fixture->target.io, entry->path, -1, &err);
    AUTO(parquet_close) struct parquet_file *file = object ? parquet_open(object, &err) : NULL;
    assert_ok(file, err);
    assert_int_equal(object_size(object), entry->file_size);
    assert_int_equal(parquet_row_count(file), entry->record_count);
    AUTO(parquet_reader_free)
    struct parquet_reader *reader = parquet_read(file, NULL, 0, SIZE_MAX, &err);
    struct column *batch;
    int more;
    for (int64_t last_id = -1; (more = parquet_reader_next(reader, &batch, &err)) > 0;) {
        for (size_t row = 0; row < batch->length; row++) {
            int64_t id = column_get(&batch->children[0], row).integer;
            assert_true(id > last_id && !seen[id]);
            seen[last_id = id] = true;
            if (!spec->field_count)
                continue;
            const struct partition_field *field = spec->fields;
            struct value key = column_get(&batch->children[1], row);
            struct value partition = transform_apply(field->transform, &field->source_type, &key);
            assert_int_equal(value_compare(&field->result_type, &partition, entry->partition), 0);
        }
    }
    assert_ok(more == 0, err);
}

/* Every row is there once, in its partition and in order. Returns the count of files. */
static size_t finish_and_check(struct fixture *fixture)
{
    struct error err;
    struct new_files *made = &fixture->made;
    assert_ok(data_writer_finish(fixture->writer, made, &err) == 0, err);
    data_writer_free(TAKE(fixture->writer));
    AUTO(free) bool *seen = mem_zalloc((size_t)fixture->rows + 1, sizeof *seen);
    for (size_t i = 0; i < made->files.count; i++)
        check_file(fixture, made->files.items[i], seen);
    assert_null(memchr(seen, false, (size_t)fixture->rows));
    assert_int_equal(made->rows, fixture->rows);
    assert_int_equal(made->written.count, made->files.count);
    return made->files.count;
}

static size_t count_entries(const char *directory)
{
    struct error err;
    SCOPED(strings_free) struct strings names = {0};
    assert_ok(file_list_dir(directory, &names, &err) == 0, err);
    return names.count;
}

static void rows_land_in_their_partitions(void **state)
{
    (void)state;
    static const struct {
        const char *transform;
        size_t files;
    } cases[] = {{NULL, 1}, {"identity", 20}, {"bucket[2]", 3}, {"truncate[10]", 3}, {"void", 1}};
    struct error err;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED(fixture_free) struct fixture fixture = fixture_new(cases[i].transform, 0, &err);
        SCOPED(fixture_free) struct fixture empty = fixture_new(cases[i].transform, 0, &err);
        add_rows(&fixture, 100, -10, 20, 1);
        assert_int_equal(finish_and_check(&fixture), cases[i].files);
        add_rows(&empty, 0, 0, 1, 0);
        assert_int_equal(finish_and_check(&empty), 0);
    }
}

static void interleaved_partitions_get_a_file_each_and_hold_none_open(void **state)
{
    (void)state;
    struct error err;
    SCOPED(fixture_free) struct fixture fixture = fixture_new("identity", 0, &err);
    size_t descriptors = count_entries("/proc/self/fd");
    for (int i = 0; i < 60; i++)
        add_rows(&fixture, 1000, 0, 300, KIB);
    assert_in_range(count_entries("/proc/self/fd"), descriptors + 1, descriptors + 2);
    assert_int_equal(finish_and_check(&fixture), 300);
}

static void a_dominant_partition_is_written_as_it_comes(void **state)
{
    (void)state;
    struct error err;
    SCOPED(fixture_free) struct fixture fixture = fixture_new("identity", 0, &err);
    for (int i = 0; i < 30; i++) {
        add_rows(&fixture, 10, 0, 5, KIB);
        add_rows(&fixture, 1000, 3, 1, KIB);
    }
    assert_int_equal(count_entries(sandbox_path("t/data")), 1);
    assert_int_equal(finish_and_check(&fixture), 5);
}

static void files_roll_near_the_target_size(void **state)
{
    (void)state;
    struct error err;
    const int64_t target = 32 * KIB;
    SCOPED(fixture_free) struct fixture fixture = fixture_new(NULL, target, &err);
    add_rows(&fixture, 100000, 0, INT64_MAX, 20);
    size_t count = finish_and_check(&fixture);
    assert_true(count > 3);
    for (size_t i = 0; i + 1 < count; i++)
        assert_in_range(fixture.made.files.items[i]->file_size, target * 7 / 8, target * 3 / 2);
}

static void an_abandoned_writer_leaves_no_file(void **state)
{
    (void)state;
    struct error err;
    SCOPED(fixture_free) struct fixture fixture = fixture_new(NULL, 4 * KIB, &err);
    add_rows(&fixture, 10000, 0, INT64_MAX, 0);
    assert_true(count_entries(sandbox_path("t/data")) > 1);
    data_writer_free(TAKE(fixture.writer));
    assert_int_equal(count_entries(sandbox_path("t/data")), 0);
}

static void impossible_partitions_are_refused(void **state)
{
    (void)state;
    struct error err;
    SCOPED(fixture_free) struct fixture unknown = fixture_new("zorder", 0, &err);
    assert_error(!unknown.writer, err, ENOTSUP, "partition transform");
    SCOPED(fixture_free) struct fixture unfit = fixture_new("day", 0, &err);
    assert_error(!unfit.writer, err, EINVAL, "day");

    SCOPED(fixture_free) struct fixture many = fixture_new("identity", 0, &err);
    SCOPED(column_free)
    struct column one_more = batch_from_lines(many.target.schema, "{'id':0,'key':-1}");
    add_rows(&many, LIMIT_NEW_PARTITIONS, 0, INT64_MAX, 0);
    assert_error(data_writer_add(many.writer, &one_more, &err), err, EFBIG, "partitions");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sandbox_test(rows_land_in_their_partitions),
        sandbox_test(interleaved_partitions_get_a_file_each_and_hold_none_open),
        sandbox_test(a_dominant_partition_is_written_as_it_comes),
        sandbox_test(files_roll_near_the_target_size),
        sandbox_test(an_abandoned_writer_leaves_no_file),
        sandbox_test(impossible_partitions_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
