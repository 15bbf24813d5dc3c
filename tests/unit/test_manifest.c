/* Avro files, manifests and manifest lists. */
#include <math.h>

#include "format/avro/container.h"
#include "format/manifest/fields.h"
#include "format/manifest/manifest.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/sample_table.h"
#include "tests/unit/support/sample_value.h"

struct written {
    const struct metadata *metadata;
    struct arena arena;
    struct file_list files;
    struct manifest_file listed;
    struct buffer bytes;
};

static void written_free(struct written *written)
{
    metadata_unref(written->metadata);
    arena_free(&written->arena);
    file_list_free(&written->files);
    buffer_free(&written->bytes);
}

static struct data_file *add_file(struct written *written, uint64_t *seed)
{
    const struct spec *spec = metadata_spec(written->metadata, SAMPLE_WIDE_SPEC);
    struct data_file *file = data_file_new(&written->arena);
    struct value *partition = ARENA_NEW(&written->arena, struct value, spec->field_count);
    for (size_t i = 0; i < spec->field_count; i++)
        partition[i] = sample_value(&spec->fields[i].result_type, seed);
    AUTO(free) char *path = mem_printf("/t/data/%zu.parquet", written->files.count);
    file->path = arena_strdup(&written->arena, path);
    file->spec_id = spec->id;
    file->partition = partition;
    file->record_count = (int64_t)(next_random(seed) % 1000);
    file->file_size = (int64_t)(next_random(seed) >> 1);

    struct file_metrics *metrics = ARENA_NEW(&written->arena, struct file_metrics, 1);
    metrics->column_count = next_random(seed) % 20;
    metrics->columns = ARENA_NEW(&written->arena, struct column_metrics, metrics->column_count);
    for (size_t i = 0; i < metrics->column_count; i++)
        metrics->columns[i] = (struct column_metrics){
            .field_id = (int32_t)(i * i * i + 1),
            .size = (int64_t)(next_random(seed) >> (1 + next_random(seed) % 63)),
            .value_count = file->record_count,
            .null_count = (int64_t)(i % 3) - 1,
            .nan_count = -1,
            .lower = i % 2 ? SLICE("") : (struct slice){0},
            .upper = slice_of(file->path)};
    file->metrics = metrics;
    VECTOR_PUSH(&written->files, file);
    return file;
}

static void write_manifest(struct written *written)
{
    struct error err;
    written->listed = (struct manifest_file){
        .path = "/t/metadata/m.avro", .sequence_number = 7, .added_snapshot = 42};
    assert_ok(manifest_write(&written->bytes, written->metadata->schema,
                             metadata_spec(written->metadata, SAMPLE_WIDE_SPEC), &written->files,
                             &written->listed, &written->arena, &err) == 0,
              err);
}

static void write_files(struct written *written, size_t count)
{
    uint64_t seed = count;
    written->metadata = sample_metadata();
    while (written->files.count < count)
        add_file(written, &seed);
    write_manifest(written);
}

static const struct manifest *parse(const struct written *written, enum manifest_detail detail)
{
    struct error err;
    const struct manifest *manifest = manifest_parse(
        buffer_slice(&written->bytes), &written->listed, written->metadata, detail, &err);
    assert_ok(manifest, err);
    return manifest;
}

static void assert_same_metrics(const struct file_metrics *read, const struct file_metrics *given)
{
    assert_int_equal(read->column_count, given->column_count);
    for (size_t i = 0; i < given->column_count; i++) {
        const struct column_metrics *a = &read->columns[i], *b = &given->columns[i];
        assert_int_equal(a->field_id, b->field_id);
        assert_memory_equal(&a->size, &b->size, 4 * sizeof(int64_t));
        assert_int_equal(a->lower.data == NULL, b->lower.data == NULL);
        assert_true(slice_equal(a->upper, b->upper));
    }
}

static void entries_read_back_with_and_without_metrics(void **state)
{
    (void)state;
    const size_t counts[] = {0, 1, 3000};
    for (size_t round = 0; round < 2 * COUNT_OF(counts); round++) {
        SCOPED(written_free) struct written written = {0};
        write_files(&written, counts[round / 2]);
        const struct spec *spec = metadata_spec(written.metadata, SAMPLE_WIDE_SPEC);
        AUTO(manifest_unref) const struct manifest *manifest = parse(&written, round % 2);
        assert_int_equal(manifest->count, written.files.count);
        for (size_t i = 0; i < manifest->count; i++) {
            const struct data_file *read = &manifest->entries[i], *given = written.files.items[i];
            assert_string_equal(read->path, given->path);
            assert_int_equal(read->file_size, given->file_size);
            for (size_t f = 0; f < spec->field_count; f++)
                assert_int_equal(value_compare(&spec->fields[f].result_type, &read->partition[f],
                                               &given->partition[f]),
                                 0);
            if (round % 2 == WITH_METRICS)
                assert_same_metrics(read->metrics, given->metrics);
            else
                assert_null(read->metrics);
        }
    }
}

static void only_missing_numbers_are_inherited(void **state)
{
    (void)state;
    uint64_t seed = 1;
    SCOPED(written_free) struct written written = {.metadata = sample_metadata()};
    add_file(&written, &seed);
    struct data_file *old = add_file(&written, &seed), *gone = add_file(&written, &seed);
    old->status = ENTRY_EXISTING;
    old->snapshot = 5;
    old->sequence_number = 3;
    old->file_sequence_number = 4;
    gone->status = ENTRY_DELETED;
    gone->sequence_number = gone->file_sequence_number = 1;
    write_manifest(&written);
    assert_int_equal(written.listed.min_sequence_number, 3);

    AUTO(manifest_unref) const struct manifest *manifest = parse(&written, WITHOUT_METRICS);
    const int64_t expected[][3] = {{42, 7, 7}, {5, 3, 4}, {42, 1, 1}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(manifest->entries[i].snapshot, expected[i][0]);
        assert_int_equal(manifest->entries[i].sequence_number, expected[i][1]);
        assert_int_equal(manifest->entries[i].file_sequence_number, expected[i][2]);
    }
}

static void a_manifest_cut_anywhere_is_refused(void **state)
{
    (void)state;
    SCOPED(written_free) struct written written = {0};
    write_files(&written, 3);
    for (size_t size = 0; size < written.bytes.size; size++) {
        struct error err;
        assert_error(!manifest_parse((struct slice){written.bytes.data, size}, &written.listed,
                                     written.metadata, WITH_METRICS, &err),
                     err, EIO, size < 4 ? "not an Avro file" : "cut short");
    }
}

static void partition_names_are_made_safe_for_avro(void **state)
{
    (void)state;
    SCOPED(written_free) struct written written = {0};
    write_files(&written, 1);
    SCOPED(avro_reader_free) struct avro_reader reader = {0};
    struct error err;
    assert_ok(
        avro_reader_open(&reader, buffer_slice(&written.bytes), manifest_known_fields, &err) == 0,
        err);
    assert_non_null(strstr(reader.schema->text.data, "\"name\":\"a_x2Eb\""));
    assert_non_null(strstr(reader.schema->text.data, "\"name\":\"_9col\""));
    assert_true(slice_is(avro_reader_key(&reader, "content"), "data"));
}

static void lists_read_back_with_summaries_that_leave_out_nan(void **state)
{
    (void)state;
    SCOPED(written_free) struct written written = {0};
    write_files(&written, 300);
    assert_int_equal(written.listed.partition_count, 0); /* Java orders these UUIDs otherwise */
    for (size_t i = 0; i < written.files.count; i++)
        ((struct value *)written.files.items[i]->partition)[SAMPLE_UUID_PARTITION].is_null = true;
    written.bytes.size = 0;
    write_manifest(&written);
    written.listed.added_snapshot = NO_SNAPSHOT;
    written.listed.sequence_number = NO_SEQUENCE_NUMBER;
    SCOPED(buffer_free) struct buffer bytes = {0};
    struct error err;
    assert_ok(manifest_list_write(&bytes, &written.listed, 1, 9, NO_SNAPSHOT, 4, NO_ROW_ID, &err) ==
                  0,
              err);
    AUTO(manifest_list_unref)
    const struct manifest_list *list = manifest_list_parse(buffer_slice(&bytes), &err);
    assert_ok(list && list->count == 1, err);

    const struct manifest_file *read = list->manifests;
    assert_int_equal(read->added_snapshot, 9);
    assert_int_equal(read->min_sequence_number, 4);
    assert_int_equal(read->files[ENTRY_ADDED], 300);
    assert_int_equal(read->length, written.bytes.size);
    const struct partition_summary *reals = &read->partitions[SAMPLE_DOUBLE_PARTITION];
    assert_true(reals->contains_nan && reals->contains_null);
    assert_memory_equal(reals->lower.data, &(double){-INFINITY}, sizeof(double));
    assert_memory_equal(reals->upper.data, &(double){INFINITY}, sizeof(double));

    assert_error(!manifest_list_parse(buffer_slice(&written.bytes), &err), err, EIO,
                 "not a manifest list");
}

static void schemas_that_could_not_be_decoded_in_bounded_time_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"\"r\"", "not defined"},
        {"{\"type\":\"array\",\"items\":\"null\"}", "hold nothing"},
        {"[\"null\",[\"int\"]]", "holds a union"},
        {"{\"type\":\"fixed\",\"size\":-1}", "no size"},
        {"\"null\"", "not a record with fields"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        AUTO(free)
        char *text = mem_printf("{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"type\":%s}]}",
                                cases[i][0]);
        assert_error(!avro_schema_compile(slice_of(text), manifest_known_fields, &err), err, EIO,
                     cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_read_back_with_and_without_metrics),
        cmocka_unit_test(only_missing_numbers_are_inherited),
        cmocka_unit_test(a_manifest_cut_anywhere_is_refused),
        cmocka_unit_test(partition_names_are_made_safe_for_avro),
        cmocka_unit_test(lists_read_back_with_summaries_that_leave_out_nan),
        cmocka_unit_test(schemas_that_could_not_be_decoded_in_bounded_time_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
